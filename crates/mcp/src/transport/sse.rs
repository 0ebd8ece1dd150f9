//! HTTP+SSE, from revision 2024-11-05: one GET stream carries every reply.

use tokio::time::timeout;
use url::Url;

use super::body::{Body, refusal};
use super::endpoint::Endpoint;
use super::{Inbox, Incoming, Outgoing, Task};
use crate::Error;

pub(crate) struct Sse {
    endpoint: Endpoint,
    post_url: Url,
    inbox: Inbox,
    _stream: Task,
    /// The POST of the last request, which some servers hold open until they have replied.
    _request: Option<Task>,
}

impl Sse {
    pub(super) async fn open(endpoint: Endpoint, inbox: Inbox) -> Result<Self, Error> {
        let no_address = || Error::Protocol("the server sent no endpoint event".into());
        let opening = async {
            let response = endpoint.get(&[]).await?;
            if !response.status().is_success() {
                return Err(refusal(response, None).await);
            }
            let stream_url = response.url().clone();
            let mut body = Body::new(response, &endpoint.observer);
            while body.next().await?.is_some() {
                if let Some(address) = &body.endpoint {
                    return Ok((endpoint.resolve(&stream_url, address), body));
                }
            }
            Err(no_address())
        };
        let (post_url, body) = timeout(endpoint.timeout, opening).await.map_err(|_| no_address())??;
        // The transport was found, so this failure is the one to report.
        let post_url = post_url.map_err(|error| Error::Invalid(error.to_string()))?;
        let stream = Task::spawn(read_stream(body, inbox.clone()));
        Ok(Self { endpoint, post_url, inbox, _stream: stream, _request: None })
    }

    pub(super) async fn send(&mut self, outgoing: Outgoing) {
        let (endpoint, url, inbox, id) =
            (self.endpoint.clone(), self.post_url.clone(), self.inbox.clone(), outgoing.id);
        let post = async move {
            let failure = match endpoint.post(&url, &outgoing).await {
                Ok(response) if response.status().is_success() => return,
                Ok(response) => refusal(response, id).await,
                Err(error) => error,
            };
            if let Some(id) = id {
                inbox.put(Incoming::Failed(id, failure)).await;
            }
        };
        match id {
            Some(_) => self._request = Some(Task::spawn(post)),
            None => post.await,
        }
    }
}

async fn read_stream(mut body: Body, inbox: Inbox) {
    let failure = loop {
        match body.next().await {
            Ok(Some(messages)) => inbox.put_all(messages).await,
            Ok(None) => break Error::Unreachable("the server closed its event stream".into()),
            Err(error) => break error,
        }
    };
    inbox.put(Incoming::Closed(failure)).await;
}
