//! Carries another client's messages to a URL, as they are. It is for the proxy of the `trapline` binary alone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::endpoint::{Endpoint, header, header_map, unreachable};
use super::streamable::SESSION;
use crate::request_headers::{self, REVISION};
use crate::tokens::Renewals;
use crate::wire::EventParser;
use crate::{Error, Options, Target, limits};

/// A Streamable HTTP server, with the user's headers and tokens.
#[derive(Clone)]
pub struct Upstream {
    endpoint: Endpoint,
    options: Options,
}

impl Upstream {
    pub fn new(target: &Target, options: &Options) -> Result<Self, Error> {
        Ok(Self { endpoint: Endpoint::new(target, options)?, options: options.clone() })
    }

    pub async fn send(&self, method: Method, headers: &HeaderMap, body: &[u8]) -> Result<Response, Error> {
        let mut renewals = Renewals::default();
        loop {
            let response = self.endpoint.follow(method.clone(), self.endpoint.url.clone(), headers, body).await?;
            let challenge = header(&response, WWW_AUTHENTICATE.as_str()).map(str::to_owned);
            let outcome = Error::Http { status: response.status().as_u16(), detail: String::new(), challenge };
            // A token that the client brought is the client's to renew.
            if headers.contains_key(AUTHORIZATION) || !renewals.cure(Some(&outcome), &self.options).await? {
                return Ok(response);
            }
        }
    }
}

/// Takes the messages out of a body, be it JSON or an event stream. Each comes as one line.
pub struct BodyLines {
    events: Option<EventParser>,
    json: Vec<u8>,
}

impl BodyLines {
    pub fn new(headers: &HeaderMap) -> Self {
        let is_stream = headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        Self { events: is_stream.then(EventParser::default), json: Vec::new() }
    }

    /// A message past the client's limit is left out.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let Some(parser) = &mut self.events else {
            self.json.extend(chunk.iter().take(limits::MESSAGE_BYTES - self.json.len()));
            return Vec::new();
        };
        parser.feed(chunk).unwrap_or_default().iter().map(|event| one_line(&event.data)).collect()
    }

    pub fn finish(&mut self) -> Option<Vec<u8>> {
        let rest = self
            .events
            .as_mut()
            .and_then(EventParser::finish)
            .map_or(std::mem::take(&mut self.json), |event| event.data);
        (!rest.trim_ascii().is_empty()).then(|| one_line(&rest))
    }
}

/// In JSON a line break can only be white space.
pub fn one_line(message: &[u8]) -> Vec<u8> {
    message
        .trim_ascii()
        .iter()
        .map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte })
        .chain(*b"\n")
        .collect()
}

/// Plays the HTTP side for a client that speaks stdio.
pub struct Bridge {
    shared: Arc<Shared>,
    requests: JoinSet<()>,
    /// Streams that never end by themselves.
    listeners: JoinSet<()>,
    /// Modern requests, which are cancelled by hanging up.
    open: HashMap<String, AbortHandle>,
}

struct Shared {
    upstream: Upstream,
    replies: mpsc::Sender<Vec<u8>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<String>,
    revision: Option<String>,
    /// Their schemas say which arguments go into headers.
    tools: HashMap<String, Value>,
}

impl Bridge {
    pub fn new(upstream: Upstream, replies: mpsc::Sender<Vec<u8>>) -> Self {
        let shared = Arc::new(Shared { upstream, replies, state: Mutex::default() });
        Self { shared, requests: JoinSet::new(), listeners: JoinSet::new(), open: HashMap::new() }
    }

    pub async fn send(&mut self, line: Vec<u8>) {
        while self.requests.try_join_next().is_some() {}
        self.open.retain(|_, request| !request.is_finished());
        let message: Value = serde_json::from_slice(&line).unwrap_or_default();
        let (shared, method) = (Arc::clone(&self.shared), message["method"].as_str().unwrap_or_default().to_owned());
        if method == "notifications/cancelled"
            && let Some(request) = self.open.remove(&message["params"]["requestId"].to_string())
        {
            request.abort();
        } else if method.is_empty() || method == "initialize" || message.get("id").is_none() {
            // What follows may depend on these.
            shared.post(&line, &message).await;
            if method == "notifications/initialized" {
                self.listeners.spawn(async move { shared.listen().await });
            }
        } else {
            let id = modern_revision(&message).map(|_| message["id"].to_string());
            let tasks = if method == "subscriptions/listen" { &mut self.listeners } else { &mut self.requests };
            let request = tasks.spawn(async move { shared.post(&line, &message).await });
            self.open.extend(id.map(|id| (id, request)));
        }
    }

    /// Waits for the replies that are due, and ends the session.
    pub async fn close(mut self) {
        let patience = self.shared.upstream.options.timeout;
        let _ = tokio::time::timeout(patience, async {
            while self.requests.join_next().await.is_some() {}
            if self.shared.state().session.is_some() {
                let _ = self.shared.upstream.send(Method::DELETE, &self.shared.headers(&Value::Null), b"").await;
            }
        })
        .await;
    }
}

fn modern_revision(message: &Value) -> Option<&str> {
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn headers(&self, message: &Value) -> HeaderMap {
        let (state, params, method) =
            (self.state(), &message["params"], message["method"].as_str().unwrap_or_default());
        let pairs = match modern_revision(message) {
            Some(revision) => {
                let tool =
                    params["name"].as_str().filter(|_| method == "tools/call").and_then(|name| state.tools.get(name));
                let arguments = tool.and_then(|tool| request_headers::for_arguments(tool, &params["arguments"]).ok());
                let revision = vec![(REVISION.to_owned(), revision.to_owned())];
                [revision, request_headers::for_method(method, params), arguments.unwrap_or_default()].concat()
            }
            None => {
                let known = [(SESSION, &state.session), (REVISION, &state.revision)]
                    .into_iter()
                    .filter(|_| method != "initialize");
                known.filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect()
            }
        };
        let mut headers = header_map(&pairs).unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers
    }

    /// A request always gets a reply, since stdio has no other way to say that it failed.
    async fn post(&self, line: &[u8], request: &Value) {
        let outcome = match self.upstream.send(Method::POST, &self.headers(request), line).await {
            Ok(response) => self.pass_on(response, request).await,
            Err(error) => Err(error),
        };
        if let (Err(error), Some(id), true) = (outcome, request.get("id"), request["method"].is_string()) {
            let error = json!({ "code": -32000, "message": format!("Trapline's proxy: {error}") });
            let _ = self
                .replies
                .send(one_line(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().as_bytes()))
                .await;
        }
    }

    /// The stream is optional, so its refusal or its end is no failure.
    async fn listen(&self) {
        let response = self.upstream.send(Method::GET, &self.headers(&Value::Null), b"").await;
        if let Some(response) = response.ok().filter(|response| response.status().is_success()) {
            let _ = self.pass_on(response, &Value::Null).await;
        }
    }

    async fn pass_on(&self, mut response: Response, request: &Value) -> Result<(), Error> {
        if request["method"] == "initialize" {
            self.state().session = header(&response, SESSION).map(str::to_owned);
        }
        let (status, mut body, mut detail) =
            (response.status(), BodyLines::new(response.headers()), "no reply".to_owned());
        loop {
            let chunk = response.chunk().await.map_err(unreachable)?;
            for line in chunk.as_ref().map(|chunk| body.feed(chunk)).unwrap_or_else(|| Vec::from_iter(body.finish())) {
                let message: Value = serde_json::from_slice(&line).unwrap_or_default();
                let is_reply =
                    message.get("method").is_none() && message.get("id").is_some_and(|id| *id == request["id"]);
                if is_reply {
                    self.learn(&message["result"], request);
                } else if !status.is_success() {
                    detail = message["error"]["message"].as_str().map_or(detail, str::to_owned);
                    continue;
                }
                let _ = self.replies.send(line).await;
                if is_reply || message.is_array() {
                    return Ok(());
                }
            }
            if chunk.is_none() {
                return Err(Error::Http { status: status.as_u16(), detail, challenge: None });
            }
        }
    }

    fn learn(&self, result: &Value, request: &Value) {
        let mut state = self.state();
        if request["method"] == "initialize" {
            state.revision = result["protocolVersion"].as_str().map(str::to_owned);
        }
        let tools = result["tools"].as_array().into_iter().flatten().filter(|_| request["method"] == "tools/list");
        state.tools.extend(tools.filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool.clone()))));
    }
}
