//! `watch`: for a project's files, or for live servers.

mod alerts;
pub(crate) mod files;
mod incidents;
mod metrics;
mod poll;
mod server;
mod webhook;

use self::incidents::Event;
pub(crate) use self::poll::{News, Watcher};
pub(crate) use self::webhook::Webhook;
