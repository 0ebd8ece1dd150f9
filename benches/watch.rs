//! 200 servers watched for ten minutes, with seeded drifts and a restart: `cargo bench --bench watch`. Linux only.
//! `WATCH_SECONDS` sets another length.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

#[path = "../tests/support/mod.rs"]
mod support;

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() {
    use std::collections::BTreeMap;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::{Duration, Instant};

    use serde_json::{Value, json};
    use support::http_peer::{HttpPeer, response};
    use support::{Sandbox, TRAPLINE, tool};

    const SERVERS: usize = 200;
    const INTERVAL: u64 = 5;
    /// In the environment of all that the watcher starts.
    const MARK: &str = "STARTED_BY_THE_WATCH_BENCHMARK";

    let seconds: u64 = std::env::var("WATCH_SECONDS").map_or(600, |seconds| seconds.parse().unwrap());
    let mut sandbox = Sandbox::new();
    sandbox.env.push((MARK, "1".into()));
    let tools = |has_drifted: bool| -> Value {
        let properties = json!({"q": {"type": "string"}, "limit": {"maximum": if has_drifted { 10 } else { 100 }}});
        (0..20).map(|number| tool(&format!("t{number}"), properties.clone())).collect()
    };
    let capabilities = |number: usize| json!({"tools": {"listChanged": number.is_multiple_of(2)}});
    let baseline = |number, has_drifted| json!({"formatVersion": 1, "protocolVersion": "2025-11-25", "capabilities": capabilities(number), "toolCatalog": tools(has_drifted)});

    // A fifth are commands. Half of each kind announce changes, and so are listened to between polls.
    let hook = HttpPeer::start(|_, _, _| Some(response(200, "", "")));
    let mut settings = format!("[watch]\ninterval = '{INTERVAL}s'\nwebhook = '{}'\n", hook.url);
    let drifts: Vec<Arc<AtomicBool>> = (0..SERVERS).map(|_| Arc::default()).collect();
    for (number, has_drifted) in drifts.iter().cloned().enumerate() {
        for file in [format!("contracts/s{number}.trapline.json"), format!("s{number}.json")] {
            sandbox.write(&file, baseline(number, false).to_string());
        }
        let answer = move |request: &support::http_peer::Request, _: &[_], mut stream: &std::net::TcpStream| {
            let result = match request.body["method"].as_str() {
                Some("initialize") => json!({"protocolVersion": "2025-11-25", "capabilities": capabilities(number)}),
                Some("tools/list") => json!({"tools": tools(has_drifted.load(Ordering::SeqCst))}),
                _ if request.is("GET") => {
                    std::io::Write::write_all(&mut stream, support::http_peer::events("").as_bytes()).ok()?;
                    return std::io::copy(&mut stream, &mut std::io::sink()).ok().map(|_| String::new());
                }
                _ => return None,
            };
            Some(response(200, "Content-Type: application/json\r\n", request.reply(result)))
        };
        settings += &match number.is_multiple_of(5) {
            true => {
                format!("[servers.s{number}]\ncommand = \"'{TRAPLINE}' mock --config /dev/null -b s{number}.json\"\n")
            }
            false => format!("[servers.s{number}]\nurl = '{}'\n", HttpPeer::start(answer).url),
        };
    }
    sandbox.write("trapline.toml", settings);

    // Every third server drifts, at times that are spread over the run; the restart falls among them.
    let last_drift = seconds - 3 * INTERVAL;
    let seeded: Vec<_> = (0..SERVERS)
        .step_by(3)
        .map(|number| (number, 2 * INTERVAL + number as u64 * 7_919 % (last_drift - 2 * INTERVAL)))
        .collect();
    let count = |pattern: String, keep: &dyn Fn(&std::path::Path) -> bool| {
        glob::glob(&pattern).unwrap().flatten().filter(|path| keep(path)).count()
    };
    let processes = || {
        count("/proc/[0-9]*/environ".into(), &|path| {
            String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(MARK)
        })
    };

    let (mut watch, started) = (sandbox.start("watch"), Instant::now());
    let mut peaks = [0; 3];
    println!("second  memory  descriptors  processes  (the most since the line above)");
    for second in 1..=seconds {
        std::thread::sleep((started + Duration::from_secs(second)).saturating_duration_since(Instant::now()));
        for &(number, _) in seeded.iter().filter(|(_, at)| *at == second) {
            drifts[number].store(true, Ordering::SeqCst);
            sandbox.write("next.json", baseline(number, true).to_string());
            std::fs::rename(sandbox.path("next.json"), sandbox.path(&format!("s{number}.json"))).unwrap();
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", watch.0.id())).unwrap();
        let kilobytes = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
        let now = [kilobytes, count(format!("/proc/{}/fd/*", watch.0.id()), &|_| true), processes()];
        peaks = std::array::from_fn(|index| peaks[index].max(now[index]));
        if second.is_multiple_of(seconds / 10) {
            let [kilobytes, descriptors, processes] = std::mem::take(&mut peaks);
            println!("{second:>6}  {:>3} MB  {descriptors:>11}  {processes:>9}", kilobytes / 1_000);
        }
        if second == seconds * 7 / 10 {
            watch.terminate();
            println!("restart, with {} processes left", processes());
            watch = sandbox.start("watch");
        }
    }
    watch.terminate();

    let mut received = BTreeMap::<_, Vec<_>>::new();
    for alert in hook.received("POST").iter().map(|request| &request.body["alert"]) {
        received.entry(alert["server"].as_str().unwrap().to_owned()).or_default().push(alert["event"].clone());
    }
    let expected: BTreeMap<_, _> =
        seeded.iter().map(|(number, _)| (format!("s{number}"), vec![json!("drift_began")])).collect();
    println!("{} drifts, {} alerts, {} processes left", seeded.len(), hook.received("POST").len(), processes());
    assert_eq!((received, processes()), (expected, 0));
}
