//! Server-sent events. The data stays bytes, so that it gets the same leniency as stdio.

use std::time::Duration;

use super::text::decode;
use crate::{Error, limits};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ServerEvent {
    pub(crate) name: String,
    pub(crate) data: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct EventParser {
    /// Where a broken stream resumes, and how long to wait first.
    pub(crate) last_id: Option<String>,
    pub(crate) retry: Option<Duration>,
    line: Vec<u8>,
    after_carriage_return: bool,
    event: ServerEvent,
}

impl EventParser {
    pub(crate) fn feed(&mut self, mut chunk: &[u8]) -> Result<Vec<ServerEvent>, Error> {
        let mut events = Vec::new();
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', chunk);
            self.line.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if self.line.len() + self.event.data.len() > limits::MESSAGE_BYTES {
                return Err(super::too_large());
            }
            let Some(end) = end else { break };
            self.after_carriage_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            events.extend(self.end_line());
        }
        Ok(events)
    }

    /// The last event, if the stream ended without the blank line that should follow it.
    pub(crate) fn finish(&mut self) -> Option<ServerEvent> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<ServerEvent> {
        let line = std::mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() {
            let event = std::mem::take(&mut self.event);
            return (!event.data.trim_ascii().is_empty()).then_some(event);
        }
        let (field, value) = match memchr::memchr(b':', line) {
            Some(colon) => (&line[..colon], &line[colon + 1..]),
            None => (line, &[][..]),
        };
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => {
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"event" => self.event.name = decode(value).trim().to_owned(),
            b"id" => self.last_id = Some(decode(value).into_owned()).filter(|id| !id.is_empty()),
            b"retry" => self.retry = decode(value).parse().ok().map(Duration::from_millis).or(self.retry),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_gives_the_same_events() {
        for end in ["\n", "\r\n", "\r"] {
            let stream = "\u{feff}id: 7\nretry: 50\ndata:\n\n: note\nevent: message\ndata: a\ndata:b\n\ndata: last";
            let mut parser = EventParser::default();
            let mut events: Vec<_> =
                stream.replace('\n', end).bytes().flat_map(|byte| parser.feed(&[byte]).unwrap()).collect();
            events.extend(parser.finish());
            let expected = [
                ServerEvent { name: "message".into(), data: b"a\nb\n".into() },
                ServerEvent { name: String::new(), data: b"last\n".into() },
            ];
            assert_eq!(events, expected);
            assert_eq!((parser.last_id.as_deref(), parser.retry), (Some("7"), Some(Duration::from_millis(50))));
        }
    }
}
