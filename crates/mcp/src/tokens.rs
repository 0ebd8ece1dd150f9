//! Bearer tokens that can change while a connection is open.

use std::pin::Pin;

use crate::{Error, Options};

/// Enough to refresh a token and then widen it, and no loop with a server that is never content.
const RENEWALS: usize = 2;

/// Like [`ProcessTree`](crate::ProcessTree), it is for the `trapline` binary alone.
pub trait Tokens: Send + Sync {
    fn current(&self) -> Option<String>;

    /// Gets a token in place of the one that was refused with this `WWW-Authenticate` header.
    /// `false` if there is no way to.
    fn renew<'a>(&'a self, status: u16, challenge: Option<&'a str>) -> Renewal<'a>;
}

pub type Renewal<'a> = Pin<Box<dyn Future<Output = Result<bool, Error>> + Send + 'a>>;

/// Counts the renewals for one request.
#[derive(Default)]
pub(crate) struct Renewals(usize);

impl Renewals {
    /// Whether `error` is a refusal for which there is now another token. The server did nothing, so
    /// any request can be sent again. No deadline runs meanwhile, since a person may be signing in.
    pub(crate) async fn cure(&mut self, error: Option<&Error>, options: &Options) -> Result<bool, Error> {
        match (error, &options.tokens) {
            (Some(Error::Http { status: status @ (401 | 403), challenge, .. }), Some(tokens)) if self.0 < RENEWALS => {
                self.0 += 1;
                tokens.renew(*status, challenge.as_deref()).await
            }
            _ => Ok(false),
        }
    }
}
