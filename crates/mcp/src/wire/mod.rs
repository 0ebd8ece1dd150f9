//! Bytes to messages, as leniently as their meaning allows.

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
