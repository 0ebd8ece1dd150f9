//! Shows a [`Writer`] what goes by. That works on a thread of its own, and the traffic never waits for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use axum::http::HeaderMap;
use trapline_schema::Selector;

use super::writer::{Note, Warn, Writer};
use crate::project::Secrets;

const BACKLOG: usize = 4_096;
/// The wait at the end for what is still to be written.
const FAREWELL: Duration = Duration::from_secs(2);

pub(crate) struct Tap {
    notes: Notes,
    conversations: AtomicU64,
    finished: std::sync::Mutex<Receiver<()>>,
}

#[derive(Clone)]
struct Notes {
    sender: SyncSender<(u64, Note)>,
    has_overflowed: Arc<AtomicBool>,
    warn: Warn,
}

/// Messages among which an id names one request.
pub(super) struct Conversation(u64, Notes);

impl Tap {
    pub(crate) fn start(path: PathBuf, secrets: Secrets, redactions: Vec<Selector>, warn: Warn) -> Self {
        let ((sender, notes), (finish, finished)) = (sync_channel(BACKLOG), sync_channel(1));
        let mut writer = Writer::new(path, secrets, redactions, Arc::clone(&warn));
        std::thread::spawn(move || {
            writer.run(&notes);
            let _ = finish.send(());
        });
        Self {
            notes: Notes { sender, has_overflowed: Arc::default(), warn },
            conversations: AtomicU64::new(0),
            finished: finished.into(),
        }
    }

    pub(super) fn conversation(&self) -> Conversation {
        Conversation(self.conversations.fetch_add(1, Ordering::Relaxed), self.notes.clone())
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.notes.send(0, Note::Stop);
        let _ = self.finished.get_mut().map(|finished| finished.recv_timeout(FAREWELL));
    }
}

impl Notes {
    fn send(&self, conversation: u64, note: Note) {
        let is_full = matches!(self.sender.try_send((conversation, note)), Err(TrySendError::Full(_)));
        if is_full && !self.has_overflowed.swap(true, Ordering::Relaxed) {
            (self.warn)("calls come faster than they can be written, so some are left out");
        }
    }
}

impl Conversation {
    /// Any credential among the headers is masked in what follows.
    pub(super) fn client_sent(&self, headers: &HeaderMap) {
        self.1.send(self.0, Note::Headers(headers.clone()));
    }

    /// A message ends with a line break, and may come in pieces.
    pub(super) fn client_said(&self, bytes: &[u8]) {
        self.1.send(self.0, Note::Client(bytes.to_vec()));
    }

    pub(super) fn server_said(&self, bytes: &[u8]) {
        self.1.send(self.0, Note::Server(bytes.to_vec()));
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.1.send(self.0, Note::End);
    }
}
