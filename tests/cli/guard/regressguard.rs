use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{App, json, results};
use crate::support::Sandbox;

const THEIR_SNAPSHOT: &str = ".regressguard/snapshot.json";

fn inherited(app: &App, mut record: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = json!({
        "version": 1,
        "testCommand": "",
        "serverUrl": app.peer.origin,
        "auth": {"mode": "bearer", "testToken": "test-token", "headerName": "X-Key", "prefix": "Key"},
        "ignoreFields": ["traceId"],
        "routes": [{"method": "GET", "path": "/users"}, {"method": "GET", "path": "/admin", "skip": true}],
    });
    sandbox.write(".regressguard/config.json", config.to_string());
    record["status"] = json!(200);
    record["schemaHash"] = json!(format!("{:x}", Sha256::digest(r#"{users:[{role:"string",seen:"date"}]}"#)));
    let tests = json!({"passed": 0, "failed": 0, "skipped": 0, "durationMs": 0});
    sandbox.write(THEIR_SNAPSHOT, json!({"version": 1, "tests": tests, "routes": {"GET /users": record}}).to_string());
    sandbox
}

fn app() -> App {
    App::serving(&[(
        "/users",
        json!({"traceId": 1, "users": [{"id": 1, "seen": "2024-05-01", "role": "a"}, {"b": 1}]}),
    )])
}

#[test]
fn its_files_work_in_place_with_or_without_a_stored_shape() {
    for (record, message) in [
        (
            json!({"normalizedSchema": {"users": [{"role": "string", "seen": "date"}]}}),
            ": - users[].role (string, removed)",
        ),
        (json!({}), ""),
    ] {
        let app = app();
        let sandbox = inherited(&app, record);
        assert_eq!(results(&sandbox, 0), [""; 0]);
        assert_eq!(app.peer.received("GET")[0].headers["x-key"], "Key test-token");
        app.answer("/users", json(200, json!({"users": [{"seen": "2024-05-01"}]})));
        assert_eq!(results(&sandbox, 1), [format!("CRITICAL GET /users response schema changed{message}")]);
    }
}

#[test]
fn a_new_snapshot_stays_in_its_place_and_guards_what_it_could_not() {
    let app = app();
    let sandbox = inherited(&app, json!({}));
    sandbox.run("snapshot").exits(0).prints(THEIR_SNAPSHOT);
    app.answer("/users", json(200, json!({"users": [{"seen": "2024-05-01", "role": "a"}, {"b": 1}]})));
    sandbox.run("check").prints("users[].id");
}
