//! The protocol's frames: headers as in HTTP, and then JSON. `lsp-server` has them too, but it allocates whatever
//! length a header names, and its reads cannot be interrupted.

use std::ops::Range;

use serde_json::Value;

/// A million references take about this much.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
const MAX_HEADER_BYTES: usize = 4096;
const MAX_HEADERS: usize = 8;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FrameError {
    #[error("its output is not the language server protocol")]
    NotAFrame,
    #[error("it sent a message above {} MiB", MAX_MESSAGE_BYTES >> 20)]
    TooLarge,
}

pub fn frame(message: &Value) -> Vec<u8> {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// Gathers output until it holds whole messages.
#[derive(Default)]
pub struct Frames {
    buffer: Vec<u8>,
}

impl Frames {
    pub fn feed(&mut self, bytes: &[u8], mut deliver: impl FnMut(&[u8])) -> Result<(), FrameError> {
        self.buffer.extend_from_slice(bytes);
        let mut used = 0;
        while let Some(range) = find_body(&self.buffer[used..])? {
            let Some(body) = self.buffer.get(used + range.start..used + range.end) else { break };
            deliver(body);
            used += range.end;
        }
        if used > 0 {
            self.buffer = self.buffer.split_off(used);
        }
        Ok(())
    }
}

/// Says where the first message's body lies, once its headers are whole. The body itself may not have arrived yet.
fn find_body(bytes: &[u8]) -> Result<Option<Range<usize>>, FrameError> {
    let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let head = &bytes[..bytes.len().min(MAX_HEADER_BYTES)];
    let (start, headers) = match httparse::parse_headers(head, &mut room) {
        Ok(httparse::Status::Complete(parsed)) => parsed,
        Ok(httparse::Status::Partial) if head.len() < MAX_HEADER_BYTES => return Ok(None),
        _ => return Err(FrameError::NotAFrame),
    };
    let header = headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = header.and_then(|header| str::from_utf8(header.value).ok()?.parse::<usize>().ok());
    match length {
        Some(length) if length <= MAX_MESSAGE_BYTES => Ok(Some(start..start + length)),
        Some(_) => Err(FrameError::TooLarge),
        None => Err(FrameError::NotAFrame),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn messages_come_whole_wherever_the_output_is_cut() {
        let messages = [json!({"a": "한글"}), json!([]), json!({"b": "\r\n\r\n"})];
        let output: Vec<_> = messages.iter().flat_map(frame).collect();
        for size in 1..=output.len() {
            let (mut frames, mut seen) = (Frames::default(), Vec::<Value>::new());
            for piece in output.chunks(size) {
                frames.feed(piece, |body| seen.push(serde_json::from_slice(body).unwrap())).unwrap();
            }
            assert_eq!(seen, messages);
        }
    }

    #[test]
    fn other_output_is_refused_at_once() {
        let refusal = |bytes: &[u8]| Frames::default().feed(bytes, |_| panic!("a message")).unwrap_err();
        assert_eq!(refusal(b"error TS5023: Unknown compiler option\n"), FrameError::NotAFrame);
        assert_eq!(refusal(b"Content-Type: x\r\n\r\n{}"), FrameError::NotAFrame);
        assert_eq!(refusal(&[b'a'; MAX_HEADER_BYTES]), FrameError::NotAFrame);
        assert_eq!(refusal(b"Content-Length: 99999999999\r\n\r\n"), FrameError::TooLarge);
    }
}
