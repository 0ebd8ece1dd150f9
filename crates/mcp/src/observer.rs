use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::lists::Abbreviate;

/// Something that happened on a connection. Text from the server is passed on unescaped.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The server broke the protocol in a way that could be worked around. Each kind comes once.
    Quirk(&'a str),
    Sent(&'a Value),
    Received(&'a Value),
    /// A line that the server's process wrote to stderr.
    Stderr(&'a str),
}

type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Observer {
    listener: Listener,
    told: Arc<Mutex<HashSet<&'static str>>>,
    /// How one connection's readers are to shorten the tool list that is on its way.
    abbreviate: Arc<Mutex<Option<Abbreviate>>>,
}

impl Observer {
    pub(crate) fn new(listener: Listener) -> Self {
        Self { listener, told: Arc::default(), abbreviate: Arc::default() }
    }

    pub(crate) fn for_new_connection(&self) -> Self {
        Self { abbreviate: Arc::default(), ..self.clone() }
    }

    pub(crate) fn abbreviate(&self) -> MutexGuard<'_, Option<Abbreviate>> {
        self.abbreviate.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn emit(&self, event: Event<'_>) {
        (self.listener)(event);
    }

    /// Reports a fault of the server. `fault` completes the sentence "the server …".
    pub(crate) fn quirk(&self, fault: &'static str) {
        if self.is_news(fault) {
            self.emit(Event::Quirk(&format!("the server {fault}")));
        }
    }

    /// Reports a fault with the first example of it.
    pub(crate) fn quirk_with(&self, fault: &'static str, example: &str) {
        if self.is_news(fault) {
            let example = crate::wire::excerpt(example);
            self.emit(Event::Quirk(&format!("the server {fault}: {example}")));
        }
    }

    fn is_news(&self, fault: &'static str) -> bool {
        self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(fault)
    }
}

#[cfg(test)]
impl Observer {
    /// An observer and the quirks that it has been told of.
    pub(crate) fn collecting() -> (Self, Arc<Mutex<Vec<String>>>) {
        let quirks = Arc::<Mutex<Vec<String>>>::default();
        let sink = Arc::clone(&quirks);
        let observer = Self::new(Arc::new(move |event| {
            if let Event::Quirk(text) = event {
                sink.lock().unwrap().push(text.to_owned());
            }
        }));
        (observer, quirks)
    }
}
