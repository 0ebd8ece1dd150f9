"""The client that the conformance suite starts. It only writes settings and runs Trapline's commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))


def write_settings():
    oauth = {
        "client_id": CONTEXT.get("client_id"),
        "client_secret": CONTEXT.get("client_secret"),
        "private_key": CONTEXT.get("private_key_pem"),
        "algorithm": CONTEXT.get("signing_algorithm"),
        "client_metadata_url": "https://conformance-test.local/client-metadata.json",
    }
    lines = [
        "[server]",
        f"url = {json.dumps(sys.argv[-1])}",
        "answers = { elicitation = { action = 'accept' }, roots = [], sampling = { text = 'Yes' } }",
        *(f"oauth.{key} = {json.dumps(value)}" for key, value in oauth.items() if value),
    ]
    Path("trapline.toml").write_text("\n".join(lines))


def steps(listing):
    """One call to each tool, and one request for each resource and prompt."""
    schemas = {tool["name"]: tool.get("inputSchema") for tool in listing["tools"]}
    arguments = {
        "add_numbers": {"a": 2, "b": 3},
        "json_schema_echo": {"schema": schemas.get("json_schema_2020_12_tool")},
    }
    calls = CONTEXT.get("toolCalls") or [{"name": name, "arguments": arguments.get(name, {})} for name in schemas]
    return [
        *(("tools/call", call) for call in calls),
        *(("resources/read", {"uri": resource["uri"]}) for resource in listing.get("resources") or []),
        *(("prompts/get", {"name": prompt["name"]}) for prompt in listing.get("prompts") or []),
    ]


def trapline(*arguments):
    login = [] if "client-credentials" in SCENARIO else ["--login"]
    run = subprocess.run(["trapline", *arguments, *login], stdout=subprocess.PIPE, text=True, check=False)
    print(run.stdout, file=sys.stderr)
    return run


write_settings()
connected = trapline("connect", "--json")
if connected.returncode:
    sys.exit(connected.returncode)
tests = [
    {"name": f"{method} {index}", "steps": [{"request": {"method": method, "params": params}}]}
    for index, (method, params) in enumerate(steps(json.loads(connected.stdout)))
]
# These scenarios' servers answer nothing but the lists.
if tests and SCENARIO != "json-schema-ref-no-deref":
    Path("suite.json").write_text(json.dumps({"tests": tests}))
    sys.exit(trapline("test", "suite.json").returncode)
