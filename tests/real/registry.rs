//! The registry on SeaweedFS, which speaks S3.

use serde_json::json;

use crate::peer;
use crate::support::ports::free_address;
use crate::support::registry::{self, baseline, s3_environment};
use crate::support::{BASELINE, Background, Sandbox, tool};

#[test]
#[ignore = "needs scripts/test-real"]
fn the_registry_works_on_s3() {
    let store = Sandbox::new();
    let credentials = json!([{"accessKey": "dummy-id", "secretKey": "dummy-secret"}]);
    let identity = json!({"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]});
    store.write("s3.json", json!({ "identities": [identity] }).to_string());
    let free_port = || free_address().port();
    let (port, parts) = (free_port(), ["master", "volume", "filer"].map(|part| (part, free_port(), free_port())));
    let ports: String =
        parts.iter().map(|(part, http, grpc)| format!(" -{part}.port={http} -{part}.port.grpc={grpc}")).collect();
    // By default it refuses writes on a disk that has under 1% free, however much that is.
    let flags = format!(
        "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 {ports} \
         -volume.minFreeSpace=1MiB -s3 -s3.config=s3.json -s3.port={port} -s3.port.grpc={} -s3.port.iceberg=0",
        free_port()
    );
    let project = |prefix: &str| {
        let mut sandbox = Sandbox::new();
        sandbox.env.extend(s3_environment(&format!("http://127.0.0.1:{port}"), &format!("s3://contracts/{prefix}")));
        sandbox
    };

    // It makes the bucket at the first write.
    let mut first = project("first");
    first.write(BASELINE, baseline(json!([tool("t", json!({}))])));
    let takes_a_write = || first.run("registry publish s@1.0.0").code == Some(0);
    let server = Background::ready(store.command(&peer("seaweedfs/bin/weed"), &flags), takes_a_write);

    registry::versions_never_change_and_come_back_byte_for_byte(&project("team/versions/"));
    registry::one_of_sixteen_racing_publishers_wins(&project("race"));
    registry::only_a_break_that_a_consumer_would_meet_stops_a_deployment(&project("deploy"));

    first.env.push(("AWS_SECRET_ACCESS_KEY", "another-dummy".into()));
    first.run("registry list").exits(2).logs("403").never_shows("another-dummy");
    drop(server);
    first.run("registry list").exits(2).logs("Connection refused");
}
