//! The client on both HTTP transports.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use serde_json::json;

use crate::support::http_peer::{HttpPeer, Request, events, response};
use crate::support::{Background, Run, Sandbox, TRAPLINE, text, tool};

fn call(peer: &HttpPeer, flags: &str) -> Run {
    Sandbox::new().run(&format!("call --tool t --server {} {flags}", peer.url))
}

/// A server that answers the first `tools/call` in its own way.
fn first_call(answer: impl Fn(&Request) -> String + Send + Sync + 'static) -> HttpPeer {
    HttpPeer::start(move |request, earlier, _| {
        (request.is("tools/call") && !earlier.iter().any(|earlier| earlier.is("tools/call"))).then(|| answer(request))
    })
}

#[test]
fn the_sample_server_is_recorded_and_checked_in_both_eras() {
    let sandbox = Sandbox::new();
    let mut server = Background(sandbox.command(TRAPLINE, "demo serve --http").spawn().unwrap());
    let url = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    for revision in ["2025-06-18", "2026-07-28"] {
        sandbox
            .run(&format!(
                r#"record --server {url} --out {revision} --protocol {revision} --call 'fetch={{"id":"1"}}'"#
            ))
            .exits(0);
        assert_eq!(sandbox.read_json(revision)["protocolVersion"], revision);
        sandbox
            .run(&format!("check --server {url} --snapshot {revision}"))
            .exits(0)
            .prints("1 passed")
            .never_shows("warning");
    }
}

#[test]
fn a_session_is_echoed_renewed_and_ended() {
    let peer = first_call(|_| response(404, "", ""));
    call(&peer, "--header 'X-Team: blue'").exits(0).prints("ok").logs("ended its session early");
    assert!(peer.received("initialize").iter().all(|request| !request.headers.contains_key("mcp-session-id")));
    for request in [&peer.received("tools/call")[1], &peer.received("DELETE")[0]] {
        let headers = ["mcp-session-id", "mcp-protocol-version", "x-team"].map(|name| request.headers[name].as_str());
        assert_eq!(headers, ["s1", "2025-06-18", "blue"]);
    }
}

#[test]
fn a_modern_request_repeats_its_parts_in_headers() {
    let peer = HttpPeer::start(|request, _, _| {
        let result = match request.body["method"].as_str()? {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            "tools/list" => {
                json!({"tools": [tool("t", json!({"region": {"type": "string", "x-mcp-header": "Region"}}))]})
            }
            _ => return None,
        };
        Some(response(200, "Content-Type: application/json\r\n", request.reply(result)))
    });
    call(&peer, r#"--args '{"region":"eu"}'"#).exits(0);
    let sent = &peer.received("tools/call")[0].headers;
    let headers =
        ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"].map(|name| sent[name].as_str());
    assert_eq!(headers, ["2026-07-28", "tools/call", "t", "eu"]);
    assert!(peer.received("GET").is_empty() && peer.received("DELETE").is_empty());
}

#[test]
fn a_reply_is_read_whatever_its_label_or_framing() {
    let forms: [fn(String) -> String; 5] = [
        |reply| response(200, "Content-Type: text/plain\r\n", format!("\u{feff}{reply}")),
        |reply| response(200, "Content-Type: application/json\r\n", format!("data: {reply}\n\n")),
        |reply| response(200, "", format!("[{reply}]")),
        |reply| events(format!("event: ping\rdata: 1\r\rdata: {reply}")),
        events,
    ];
    for form in forms {
        call(&first_call(move |request| form(request.reply(text("found")).to_string())), "").exits(0).prints("found");
    }
}

#[test]
fn a_stream_that_closes_early_is_resumed_and_the_call_is_not_repeated() {
    let peer = HttpPeer::start(|request, earlier, _| match request.headers.get("last-event-id") {
        Some(id) => Some(events(format!(
            "data: {}\n\n",
            earlier.iter().find(|earlier| earlier.is("tools/call"))?.reply(text(id))
        ))),
        None => request.is("tools/call").then(|| events("id: e1\nretry: 10\ndata:\n\n")),
    });
    call(&peer, "").exits(0).prints("e1");
    assert_eq!(peer.received("tools/call").len(), 1);
}

#[test]
fn only_a_call_that_was_turned_away_is_sent_again() {
    call(&first_call(|_| response(429, "Retry-After: 0\r\n", "")), "").exits(0);
    for (answer, cause) in [
        (response(429, "Retry-After: 3600\r\n", ""), "HTTP 429"),
        (response(503, "Retry-After: 0\r\n", "<title>Down</title>"), "HTTP 503: a web page titled \"Down\""),
        (response(401, "WWW-Authenticate: Bearer\r\n", ""), "--header 'Authorization"),
        (response(202, "", ""), "HTTP 202 and no reply"),
        (events(": working\n\n"), "ended without the reply"),
        (response(200, "", r#"{"jsonrpc":"2.0","id":99,"result":{}}"#), "ended without the reply"),
        (String::new(), "the connection broke"),
    ] {
        let peer = first_call(move |_| answer.clone());
        call(&peer, "").exits(2).logs(cause);
        assert_eq!(peer.received("tools/call").len(), 1, "{cause}");
    }
}

#[test]
fn a_redirect_is_followed_within_the_origin_alone() {
    let moved =
        HttpPeer::start(|request, _, _| (request.path == "/mcp").then(|| response(307, "Location: /mcp/\r\n", "")));
    call(&moved, "--header 'X-Api-Key: key-123'").exits(0);
    assert_eq!(moved.received("tools/call")[1].headers["x-api-key"], "key-123");

    let location = format!("Location: {}\r\n", moved.url);
    let before = moved.received("POST").len();
    let elsewhere = HttpPeer::start(move |_, _, _| Some(response(307, &location, "")));
    call(&elsewhere, "--header 'X-Api-Key: key-123'").exits(2).logs("another origin");
    assert_eq!(moved.received("POST").len(), before);

    call(&HttpPeer::start(|_, _, _| Some(response(307, "Location: /mcp\r\n", ""))), "")
        .exits(2)
        .logs("more than 5 times");
}

fn old_transport(endpoint: String) -> HttpPeer {
    let stream: Mutex<Option<TcpStream>> = Mutex::default();
    HttpPeer::start(move |request, _, connection| {
        let mut stream = stream.lock().unwrap();
        if request.is("GET") {
            let opening = events(format!("event: endpoint\ndata: {endpoint}\n\n"));
            stream.insert(connection.try_clone().unwrap()).write_all(opening.as_bytes()).unwrap();
            return Some(String::new());
        }
        if request.path == "/mcp" {
            return Some(response(405, "", ""));
        }
        if let Some(reply) = request.ordinary_reply() {
            write!(stream.as_mut()?, "event: message\ndata: {reply}\n\n").unwrap();
        }
        Some(response(202, "", ""))
    })
}

#[test]
fn the_older_transport_is_found_and_held_to_its_origin() {
    let peer = old_transport("/messages?session=1".into());
    Sandbox::new().run(&format!("connect --server {}", peer.url)).exits(0).prints("over HTTP+SSE");
    call(&peer, "").exits(0).prints("ok");
    call(&old_transport(peer.url.clone()), "").exits(2).logs("another origin");
}
