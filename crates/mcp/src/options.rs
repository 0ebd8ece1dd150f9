use std::sync::Arc;
use std::time::Duration;

use crate::observer::Observer;
use crate::{Answers, Event, Revision, Tokens};

/// How to talk to a server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The wait for each reply.
    pub timeout: Duration,
    /// The wait for a command's first reply, which may follow a build or a download.
    pub startup_timeout: Duration,
    /// The revision to open with. The server may still choose another.
    pub revision: Option<Revision>,
    /// What to say when the server asks for roots, a completion or user input.
    pub answers: Answers,
    /// Whether notifications are kept for [`Client::notification`](crate::Client::notification).
    pub keeps_notifications: bool,
    #[doc(hidden)]
    pub tokens: Option<Arc<dyn Tokens>>,
    pub(crate) observer: Observer,
}

impl Options {
    /// Calls `listener` with everything that happens on the wire.
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Observer::new(Arc::new(listener));
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            startup_timeout: Duration::from_secs(120),
            revision: None,
            answers: Answers::default(),
            keeps_notifications: false,
            tokens: None,
            observer: Observer::new(Arc::new(|_| {})),
        }
    }
}
