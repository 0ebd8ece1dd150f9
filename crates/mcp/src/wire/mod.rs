//! Bytes to messages, as leniently as their meaning allows.

mod abbreviate;
mod events;
mod framer;
mod message;
mod repair;
mod text;

pub(crate) use events::{EventParser, ServerEvent};
pub(crate) use message::{Message, MessageReader};
pub(crate) use text::{Transcoder, decode, excerpt};

use crate::{Error, limits};

fn too_large() -> Error {
    let limit = limits::MESSAGE_BYTES >> 20;
    Error::Protocol(format!("the server sent a message over the limit of {limit} MiB"))
}

/// Reads `stream` as stdio and as an event stream, for `fuzz/`. How it is cut into chunks must make no difference.
#[cfg(fuzzing)]
pub fn fuzz_framing(stream: &[u8]) {
    let observer = crate::Options::default().observer;
    let messages = |size| {
        let (mut transcoder, mut reader) = (Transcoder::default(), MessageReader::new(observer.clone()));
        let read = stream.chunks(size).map(|chunk| reader.feed(&transcoder.feed(chunk, &observer)));
        read.collect::<Result<Vec<_>, _>>().ok().map(|all| all.into_iter().flatten().collect::<Vec<_>>())
    };
    assert_eq!(messages(1), messages(4096));
    let mut events = EventParser::default();
    stream.chunks(7).for_each(|chunk| drop(events.feed(chunk)));
}
