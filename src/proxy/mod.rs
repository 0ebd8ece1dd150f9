//! `proxy`: stands between a real client and a server, and shows a [`Tap`] what goes by.
//!
//! | The client speaks | The server is a command | The server is a URL |
//! |---|---|---|
//! | stdio | Bytes are copied | [`Bridge`] posts each line |
//! | HTTP | [`sessions`] runs a process for each session | [`forward`] passes each request on |

mod forward;
mod sessions;
mod tap;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, stdin, stdout,
};
use tokio::sync::mpsc;
use trapline_mcp::{Bridge, Pipes, ProcessTree, Upstream};

pub(crate) use self::tap::Tap;
use crate::error::{Error, Result};
use crate::listen::Listener;
use crate::project::Server;

const MAX_LINE: u64 = 64 << 20;
const LAST_WORDS: Duration = Duration::from_millis(250);

pub(crate) async fn serve_stdio(server: &Server, tap: &Tap) -> Result<()> {
    if server.target.is_url() { bridge(server, tap).await } else { copy_bytes(server, tap).await }
}

pub(crate) async fn serve_http(server: Server, tap: Tap, listener: Listener) -> Result<()> {
    let routes = if server.target.is_url() {
        forward::routes(upstream(&server)?, Arc::new(tap))
    } else {
        sessions::routes(server, tap)
    };
    listener.serve(routes).await
}

fn upstream(server: &Server) -> Result<Upstream> {
    Upstream::new(&server.target, &server.options).map_err(|error| server.explain(&error))
}

fn start(server: &Server) -> Result<(ProcessTree, Pipes)> {
    ProcessTree::spawn(&server.target)
        .map_err(|cause| Error::new(format!("`{}` cannot be started: {cause}", server.label())))
}

/// It lasts as long as the server would have: the client's hanging up is passed on, and no more.
async fn copy_bytes(server: &Server, tap: &Tap) -> Result<()> {
    let ((mut process, pipes), conversation) = (start(server)?, tap.conversation());
    let requests = async {
        copy(stdin(), pipes.stdin, |bytes| conversation.client_said(bytes)).await;
        std::future::pending().await
    };
    let replies = async {
        let log = tokio::spawn(copy(pipes.stderr, tokio::io::stderr(), |_| {}));
        let ((), status) =
            tokio::join!(copy(pipes.stdout, stdout(), |bytes| conversation.server_said(bytes)), process.exited());
        // Something that the server started may hold its stderr open for good.
        let _ = tokio::time::timeout(LAST_WORDS, log).await;
        status
    };
    let status = tokio::select! { status = replies => status, never = requests => never };
    match status {
        Ok(status) if !status.success() => {
            Err(Error::new(format!("the server ended with {status}\nserver: {}", server.label())))
        }
        _ => Ok(()),
    }
}

/// The tap is shown a request first, so that it never meets a reply that it knows nothing of.
async fn copy(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, show: impl Fn(&[u8])) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from.read(&mut chunk).await {
        show(&chunk[..count]);
        if write(&mut to, &chunk[..count]).await.is_err() {
            break;
        }
    }
}

pub(crate) async fn write(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

/// `None` at the end. A line past the limit comes in pieces, which are no JSON.
pub(crate) async fn next_line(from: &mut (impl AsyncBufRead + Unpin)) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        from.take(MAX_LINE).read_until(b'\n', &mut line).await.ok().filter(|count| *count > 0)?;
    }
    Some(line)
}

async fn bridge(server: &Server, tap: &Tap) -> Result<()> {
    let ((sender, mut replies), conversation) = (mpsc::channel(64), tap.conversation());
    let mut bridge = Bridge::new(upstream(server)?, sender);
    let requests = async {
        let mut client = BufReader::new(stdin());
        while let Some(line) = next_line(&mut client).await {
            conversation.client_said(&line);
            bridge.send(line).await;
        }
        bridge.close().await;
    };
    let replies = async {
        let mut client = stdout();
        while let Some(line) = replies.recv().await {
            conversation.server_said(&line);
            let _ = write(&mut client, &line).await;
        }
    };
    tokio::join!(requests, replies);
    Ok(())
}
