use serde_json::json;

use crate::support::{Run, Sandbox};
use crate::{SERVERS, peer};

/// The client holds each result against the tool's output schema.
#[test]
#[ignore = "needs scripts/test-real"]
fn the_official_python_clients_drive_mcp_serve() {
    for sdk in ["python-1.30", "python-2"] {
        let sandbox = Sandbox::new();
        sandbox.write("trapline.toml", "[tests]\ncommand = 'test -f fine'\n[mcp]\nallow_snapshot = true");
        sandbox.write("fine", "");
        let client = sandbox.command(&peer(&format!("{sdk}/bin/python")), &format!("{SERVERS}/agent.py")).spawn();
        assert_eq!(Run::of(client.unwrap()).exits(0).json(), json!(["error", "recorded", "ready", "pass", "critical"]));
    }
}
