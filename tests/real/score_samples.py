"""Holds the calls that `trapline generate` makes for real catalogs against Python's jsonschema.

    score_samples.py TRAPLINE CATALOG.json...

A tool counts if it gets a valid call, every call meant to be valid is, and every call meant to be refused is not.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

TARGET = 0.99


def generated_steps(trapline, tools, folder):
    baseline, suite = folder / "baseline.json", folder / "suite.yaml"
    baseline.write_text(json.dumps({"formatVersion": 1, "toolCatalog": tools}))
    mock = shlex.join([trapline, "mock", "--baseline", str(baseline)])
    allowed = [f"--allow-tool={tool['name']}" for tool in tools]
    subprocess.run([trapline, "generate", "-s", mock, "-o", suite, *allowed], check=True, capture_output=True)
    return [test["steps"][0] for test in yaml.safe_load(suite.read_text())["tests"]]


def verdicts(tool, steps):
    validator = validator_for(tool["inputSchema"], Draft202012Validator)(tool["inputSchema"])
    own = [step for step in steps if step["tool"]["name"] == tool["name"]]
    return [(step["assert"]["status"] != "error", validator.is_valid(step["tool"]["arguments"])) for step in own]


total = sound = calls = 0
with tempfile.TemporaryDirectory() as scratch:
    for catalog in sys.argv[2:]:
        tools = json.loads(Path(catalog).read_text())["tools"]
        steps = generated_steps(sys.argv[1], tools, Path(scratch))
        for tool in tools:
            found = verdicts(tool, steps)
            is_sound = (True, True) in found and all(meant == actual for meant, actual in found)
            total, sound, calls = total + 1, sound + is_sound, calls + len(found)
            if not is_sound:
                print(f"{catalog}: {tool['name']}")
print(f"sound arguments for {sound}/{total} tools, in {calls} calls")
sys.exit(sound < TARGET * total)
