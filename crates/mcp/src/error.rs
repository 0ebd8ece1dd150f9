use std::time::Duration;

use serde_json::Value;

/// Why a request gave no result.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The target or the request cannot be used as given.
    #[error("{0}")]
    Invalid(String),

    /// The server answered with a JSON-RPC error. The connection is still usable.
    #[error(transparent)]
    Rpc(RpcError),

    #[error("the server {status}{}", last_lines(.stderr))]
    #[non_exhaustive]
    Exited { status: String, stderr: Vec<String> },

    #[error("no reply to {method} within {after:?}{}", last_lines(.stderr))]
    #[non_exhaustive]
    Timeout { method: String, after: Duration, stderr: Vec<String> },

    #[error("the server answered HTTP {status}{}{detail}", if .detail.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    Http {
        status: u16,
        detail: String,
        /// Its `WWW-Authenticate` header.
        challenge: Option<String>,
    },

    #[doc(hidden)]
    #[error("{cause}")]
    NoToken { cause: String, next_step: Option<String> },

    /// The server could not be started or reached, or the connection broke.
    #[error("{0}")]
    Unreachable(String),

    /// What the server sent cannot be understood, or is past a limit.
    #[error("{0}")]
    Protocol(String),
}

fn last_lines(stderr: &[String]) -> String {
    if stderr.is_empty() {
        return String::new();
    }
    format!("\nits last lines on stderr:\n  {}", stderr.join("\n  "))
}

/// The `error` member of a JSON-RPC response.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message} (JSON-RPC error {code})")]
#[non_exhaustive]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl RpcError {
    pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
    pub(crate) const HEADER_MISMATCH: i64 = -32020;
    pub(crate) const MISSING_CAPABILITY: i64 = -32021;
    pub(crate) const UNSUPPORTED_REVISION: i64 = -32022;

    /// Reads whatever stands in `error`, even a bare string.
    pub(crate) fn read(error: &Value) -> Self {
        let code = &error["code"];
        let message = error["message"].as_str().or(error.as_str());
        Self {
            code: code.as_i64().or_else(|| code.as_str()?.parse().ok()).unwrap_or(0),
            message: message.map_or_else(|| error.to_string(), str::to_owned),
            data: error.get("data").cloned(),
        }
    }

    /// Only a server of revision 2026-07-28 or later uses these codes.
    pub(crate) fn is_modern(&self) -> bool {
        matches!(self.code, Self::HEADER_MISMATCH | Self::MISSING_CAPABILITY | Self::UNSUPPORTED_REVISION)
    }
}
