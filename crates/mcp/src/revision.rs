use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A revision of the protocol, named by its date.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(&'static str);

impl Revision {
    pub(crate) const LATEST: Self = Self("2026-07-28");
    /// The newest revision that opens with `initialize`.
    pub(crate) const LATEST_LEGACY: Self = Self("2025-11-25");
    const ALL: [Self; 5] =
        [Self("2024-11-05"), Self("2025-03-26"), Self("2025-06-18"), Self::LATEST_LEGACY, Self::LATEST];

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Modern revisions have no handshake and no sessions: each request stands alone.
    pub fn is_modern(self) -> bool {
        self > Self::LATEST_LEGACY
    }

    pub(crate) fn known() -> String {
        Self::ALL.map(Self::as_str).join(", ")
    }
}

impl FromStr for Revision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|revision| revision.0 == text)
            .ok_or_else(|| Error::Invalid(format!("'{text}' is not a protocol revision; use one of {}", Self::known())))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}
