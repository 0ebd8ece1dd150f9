//! What the conformance suite leaves out: storage, refresh, masking and advice. One peer is server and issuer.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use url::Url;

use crate::support::http_peer::{HttpPeer, Request, response};
use crate::support::{BASELINE, Run, Sandbox, TRAPLINE, ask_over_http, text};

struct Issuer {
    peer: HttpPeer,
    /// Tokens are numbered, and those before this one have expired.
    oldest_valid: Arc<AtomicUsize>,
}

impl Issuer {
    fn start() -> Self {
        let oldest_valid = Arc::new(AtomicUsize::new(0));
        let oldest = Arc::clone(&oldest_valid);
        let peer = HttpPeer::start(move |request, earlier, _| answer(request, earlier, oldest.load(Ordering::SeqCst)));
        Self { peer, oldest_valid }
    }

    fn project(&self, oauth: &str) -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.write("trapline.toml", format!("[server]\nurl = '{}'\noauth = {{ {oauth} }}", self.peer.url));
        // Opens nothing.
        sandbox.env.push(("BROWSER", "true".into()));
        sandbox
    }

    fn grants(&self) -> Vec<String> {
        let requests = self.peer.received("POST").into_iter();
        requests.filter_map(|request| Some(request.body["grant_type"].as_str()?.to_owned())).collect()
    }
}

fn answer(request: &Request, earlier: &[Request], oldest_valid: usize) -> Option<String> {
    let origin = format!("http://{}", request.headers["host"]);
    let json = |status, body| Some(response(status, "Content-Type: application/json\r\n", body));
    let challenge = |status, more| Some(response(status, &format!("WWW-Authenticate: Bearer {more}\r\n"), ""));
    let issued = earlier.iter().filter(|request| request.path == "/token").count();
    let token = request.headers.get("authorization").and_then(|header| header.strip_prefix("Bearer access-token-"));
    match request.path.as_str() {
        "/about" => json(200, json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]})),
        "/.well-known/oauth-authorization-server" => {
            let [page, token, register] = ["page", "token", "register"].map(|path| format!("{origin}/{path}"));
            json(
                200,
                json!({"issuer": origin, "authorization_endpoint": page, "token_endpoint": token, "registration_endpoint": register}),
            )
        }
        "/register" => json(201, json!({"client_id": "registered", "redirect_uris": request.body["redirect_uris"]})),
        "/token" if request.body["client_secret"] == "wrong-secret" => json(401, json!({"error": "invalid_client"})),
        // A refresh token works once.
        "/token"
            if request
                .body
                .get("refresh_token")
                .is_some_and(|token| *token != format!("refresh-token-{}", issued - 1)) =>
        {
            json(400, json!({"error": "invalid_grant"}))
        }
        "/token" => {
            let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{issued}"));
            json(200, json!({"token_type": "Bearer", "access_token": access, "refresh_token": refresh}))
        }
        _ if token.is_none_or(|number| number.parse::<usize>().unwrap() < oldest_valid) => {
            challenge(401, format!("resource_metadata=\"{origin}/about\""))
        }
        _ if request.body["params"]["arguments"]["admin"] == true => {
            challenge(403, "error=\"insufficient_scope\", scope=\"admin; id\"".to_owned())
        }
        _ if request.is("tools/call") => json(200, request.reply(text(&request.headers["authorization"]))),
        _ => None,
    }
}

/// Runs `login`, and comes back from its page with these parameters.
fn sign_in(sandbox: &Sandbox, answer: &str) -> Run {
    let mut login = sandbox.command(TRAPLINE, "login").spawn().unwrap();
    let mut logged = BufReader::new(login.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let page = logged.find_map(|line| Url::parse(&line).ok()).unwrap();
    let query: HashMap<_, _> = page.query_pairs().collect();
    assert_eq!(query["code_challenge_method"], "S256");
    let address = Url::parse(&query["redirect_uri"]).unwrap().socket_addrs(|| None).unwrap();
    for (state, status) in [("another", "400"), (&query["state"], "200")] {
        let page = ask_over_http(&*address, &format!("GET /callback?state={state}&{answer}"), "", "");
        assert_eq!(page.split(' ').nth(1), Some(status));
    }
    Run::of(login)
}

fn stored(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    glob::glob(sandbox.path(".state/trapline/tokens/*.json").to_str().unwrap()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_sign_in_lasts_until_logout_and_its_token_is_never_shown() {
    let issuer = Issuer::start();
    let sandbox = issuer.project("");
    sandbox.run("connect").exits(2).logs(&format!("trapline login --server {}", issuer.peer.url));
    assert!(issuer.peer.received("GET").is_empty());

    sign_in(&sandbox, "code=1").exits(0).prints(&format!("Signed in at {}", issuer.peer.origin));
    sandbox.run("record -v --call t={}").exits(0).never_shows("access-token");
    assert!(sandbox.read(BASELINE).contains("Bearer [redacted:token]"));
    sandbox.run("token").exits(0).prints("access-token-0\n");
    sandbox.run(r#"call -t t -a '{"admin":true}'"#).exits(2).logs("--scope 'admin; id'");

    #[cfg(unix)]
    for (path, mode) in [(stored(&sandbox).remove(0), 0o600), (sandbox.path(".state/trapline/tokens"), 0o700)] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, mode);
    }
    sandbox.run("logout").exits(0).prints("Signed out");
    sandbox.run("connect").exits(2).logs("trapline login");
}

#[test]
fn runs_side_by_side_refresh_an_expired_token_once() {
    let issuer = Issuer::start();
    let sandbox = issuer.project("");
    sign_in(&sandbox, "code=1").exits(0);
    issuer.oldest_valid.store(1, Ordering::SeqCst);
    let runs = [(); 4].map(|()| sandbox.command(TRAPLINE, "call -t t").spawn().unwrap());
    for run in runs {
        Run::of(run).exits(0).never_shows("access-token");
    }
    assert_eq!(issuer.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_sign_in_that_is_refused_revoked_or_damaged_says_what_to_do() {
    let issuer = Issuer::start();
    let sandbox = issuer.project("");
    sign_in(&sandbox, "error=access_denied").exits(2).logs("refused with access_denied");
    assert!(stored(&sandbox).is_empty());

    sign_in(&sandbox, "code=1").exits(0);
    issuer.oldest_valid.store(1, Ordering::SeqCst);
    let file = stored(&sandbox).remove(0);
    let original = std::fs::read_to_string(&file).unwrap();
    let elsewhere = original.replace("\"issuer\": \"http://", "\"issuer\": \"http://another.");
    for text in [elsewhere, original[..original.len() - 5].to_owned(), original.replace("refresh-token-0", "revoked")] {
        std::fs::write(&file, text).unwrap();
        sandbox.run("connect").exits(2).logs("trapline login").never_shows("-token-0");
    }
    assert_eq!(issuer.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn client_credentials_need_no_person_and_leave_no_file() {
    let issuer = Issuer::start();
    let mut sandbox = issuer.project("client_id = 'ci', client_secret = '${TEST_SECRET}', scope = 'read'");
    sandbox.env.push(("TEST_SECRET", "right-secret".into()));
    sandbox.run("call -v -t t").exits(0).never_shows("access-token").never_shows("right-secret");
    let asked = issuer.peer.received("POST").into_iter().find(|request| request.path == "/token").unwrap().body;
    assert_eq!(
        [&asked["grant_type"], &asked["scope"], &asked["resource"]],
        ["client_credentials", "read", &issuer.peer.url]
    );
    assert!(stored(&sandbox).is_empty());

    let suite = format!(
        "Server: {}\nServer options:\n  OAuth:\n    clientId: ci\n    clientSecret: ${{env.TEST_SECRET}}\nTest: \"a\"\n  Call tool \"t\"",
        issuer.peer.url
    );
    sandbox.write("a.mcpr", suite);
    sandbox.run("test a.mcpr").exits(0);
    sandbox.env.push(("TEST_SECRET", "wrong-secret".into()));
    for command in ["connect", "test a.mcpr"] {
        sandbox.run(command).exits(2).logs("invalid_client").never_shows("wrong-secret");
    }
}

#[test]
fn credentials_go_to_no_other_server_or_issuer() {
    let (own, other) = (Issuer::start(), Issuer::start());
    let credentials = "client_id = 'ci', client_secret = 'right-secret'";
    own.project(credentials).run(&format!("connect --server {}", other.peer.url)).exits(2).logs("401");
    other.project(&format!("{credentials}, issuer = '{}'", own.peer.origin)).run("connect").exits(2).logs("issuer");
    assert_eq!(other.grants(), [""; 0]);
}

#[test]
fn a_server_without_oauth_has_nowhere_to_sign_in() {
    let peer = HttpPeer::start(|request, _, _| request.is("GET").then(|| response(404, "", "")));
    Sandbox::new().run(&format!("login --server {}", peer.url)).exits(2).logs("nowhere to sign in");
    Sandbox::with_server(json!({})).run("login").exits(2).logs("OAuth is for a URL");
}

#[test]
fn a_person_needs_no_ci_secret_and_is_never_lent_it() {
    let issuer = Issuer::start();
    let mut sandbox = issuer.project("");
    sign_in(&sandbox, "code=1").exits(0);
    let settings =
        sandbox.read("trapline.toml").replace("{  }", "{ client_id = 'ci', client_secret = '${TEST_SECRET}' }");
    sandbox.write("trapline.toml", &settings);
    sandbox.run("token").exits(0).prints("access-token-0");

    issuer.oldest_valid.store(1, Ordering::SeqCst);
    sandbox.env.push(("TEST_SECRET", "right-secret".into()));
    sandbox.run("token").exits(0).prints("access-token-1");
    assert!(
        issuer
            .peer
            .received("POST")
            .iter()
            .all(|request| request.path != "/token" || !request.headers.contains_key("authorization"))
    );

    sandbox.write("trapline.toml", settings.replace(" }", ", issuer = 'http://another.localhost' }"));
    sandbox.run("token").exits(2).never_shows("access-token");
    sandbox.env.push(("TEST_SECRET", String::new()));
    sandbox.run("token").exits(2).logs("is empty");
}
