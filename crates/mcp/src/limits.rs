//! Bounds on what a server can make us do. `docs/limits.md` lists them for users.

pub(crate) const MESSAGE_BYTES: usize = 64 << 20;
/// Leaves room under `serde_json`'s 128 levels for the files that a message is stored in.
pub(crate) const MESSAGE_DEPTH: usize = 120;
pub(crate) const PAGES: usize = 10_000;
pub(crate) const LIST_ENTRIES: usize = 1_000_000;
pub(crate) const INPUT_ROUNDS: usize = 16;
pub(crate) const REDIRECTS: usize = 5;
pub(crate) const NOTIFICATIONS: usize = 10_000;
