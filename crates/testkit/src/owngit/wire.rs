//! HTTP/1.1 at the level of bytes, so that a test can break a connection wherever it likes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub target: String,
    /// By lowercase name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    /// Whole lines.
    pub headers: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        let body = format!("{body}\n").replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        Self {
            status,
            headers: "Content-Type: application/json; charset=utf-8\r\nCache-Control: no-store\r\n".into(),
            body: body.into(),
        }
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::json(status, &json!({"ok": false, "error": {"code": code, "message": code.replace('_', " ")}}))
    }

    pub fn detailed(status: u16, code: &str, details: Value) -> Self {
        Self::json(
            status,
            &json!({"ok": false, "error": {"code": code, "message": code.replace('_', " "), "details": details}}),
        )
    }
}

/// One exchange. With no response, the connection is just closed.
pub fn converse(stream: impl Read + Write, answer: impl FnOnce(Request) -> Option<Response>) -> Option<()> {
    let (mut stream, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_until(b'\n', &mut head).ok().filter(|count| *count > 0)?;
    }
    let mut slots = [httparse::EMPTY_HEADER; 40];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).ok()?;
    let headers = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()));
    let mut request = Request {
        method: parsed.method?.into(),
        target: parsed.path?.into(),
        headers: headers.collect(),
        body: Vec::new(),
    };
    request.body = vec![0; request.header("content-length").parse().unwrap_or_default()];
    stream.read_exact(&mut request.body).ok()?;
    let Response { status, headers, body } = answer(request)?;
    let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    stream.get_mut().write_all(&[head.as_bytes(), &body].concat()).and_then(|()| stream.get_mut().flush()).ok()
}

/// Serves on loopback until the process ends, and returns the address.
pub fn listen(answer: impl Fn(Request) -> Option<Response> + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (stream, answer) in listener.incoming().flatten().zip(std::iter::repeat(answer)) {
            std::thread::spawn(move || converse(stream, &*answer));
        }
    });
    address
}
