//! Runs a command from the settings to its end, within a deadline.

use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use trapline_mcp::{ProcessTree, Target};

use crate::error::{Error, Result};

/// Of each stream, this much of the end is kept.
const MAX_OUTPUT: usize = 64 << 20;
/// Something that the command left running may hold its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(250);

pub(crate) struct Output {
    /// `None` if the deadline passed.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Whatever the command started ends with it.
pub(crate) async fn run(command: &Target, deadline: Duration) -> Result<Output> {
    let (mut process, pipes) = ProcessTree::spawn(command)
        .map_err(|cause| Error::new(format!("it cannot be started: {cause}")))?;
    drop(pipes.stdin);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = {
        let reading = futures_util::future::maybe_done(async {
            tokio::join!(read_tail(pipes.stdout, &mut stdout), read_tail(pipes.stderr, &mut stderr))
        });
        tokio::pin!(reading);
        let read_for_ever = async {
            (&mut reading).await;
            std::future::pending().await
        };
        let status = tokio::select! {
            status = tokio::time::timeout(deadline, process.exited()) => status.ok().and_then(std::result::Result::ok),
            never = read_for_ever => never,
        };
        let _ = tokio::time::timeout(LAST_WORDS, reading).await;
        status
    };
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Output { status, stdout, stderr })
}

async fn read_tail(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    while stream.read_buf(kept).await.is_ok_and(|count| count > 0) {
        if kept.len() > 2 * MAX_OUTPUT {
            kept.drain(..MAX_OUTPUT);
        }
    }
}

impl Output {
    /// How it ended and its last lines, as in `exited with status 1: …`.
    pub(crate) fn ending(&self) -> String {
        const LINES: usize = 12;
        let how = match self.status.map(|status| (status.code(), status)) {
            None => "did not end in time".to_owned(),
            Some((Some(code), _)) => format!("exited with status {code}"),
            Some((None, status)) => format!("ended with {status}"),
        };
        let lines: Vec<_> = self.stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(LINES)..];
        if last.is_empty() {
            how
        } else {
            format!("{how}; its last lines:\n  {}", last.join("\n  "))
        }
    }
}
