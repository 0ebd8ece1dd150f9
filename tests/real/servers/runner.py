"""Runs the steps of a composite action as a GitHub runner does, and prints its outputs last.

    runner.py ACTION_FOLDER INPUTS_AS_JSON
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

folder, given = Path(sys.argv[1]), json.loads(sys.argv[2])
action = yaml.safe_load((folder / "action.yml").read_text())
context = {"github.token": "the-token", "github.job": "gate", "github.action_repository": "owner/trapline"}
CONDITIONS = {
    None: lambda code: code == 0,
    "${{ !cancelled() && inputs.comment == 'true' }}": lambda _: context["inputs.comment"] == "true",
}


def expand(text):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context.get(found[1], ""), text)


def run(step):
    assert "${{" not in step["run"], "an expression in a script is shell text"
    with tempfile.NamedTemporaryFile("r") as outputs, tempfile.NamedTemporaryFile("r") as paths:
        variables = {name: expand(value) for name, value in step.get("env", {}).items()}
        variables |= {"GITHUB_ACTION_PATH": str(folder), "GITHUB_OUTPUT": outputs.name, "GITHUB_PATH": paths.name}
        command, cwd = ["bash", "-eo", "pipefail", "-c", step["run"]], expand(step.get("working-directory", "."))
        code = subprocess.run(command, cwd=cwd, env=os.environ | variables, check=False).returncode
        for name, value in (line.split("=", 1) for line in outputs.read().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
        os.environ["PATH"] = os.pathsep.join([*paths.read().splitlines(), os.environ["PATH"]])
    return code


context |= {f"inputs.{name}": given.get(name, expand(spec["default"])) for name, spec in action["inputs"].items()}
code = 0
for step in action["runs"]["steps"]:
    if CONDITIONS[step.get("if")](code):
        code = run(step) or code
print(json.dumps({name: expand(spec["value"]) for name, spec in action["outputs"].items()}))
sys.exit(code)
