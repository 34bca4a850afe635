//! The text of a file's content, for a diff.

use std::io::Cursor;
use std::time::{Duration, Instant};

use onputer_base::text::{Charset, Container, Text, TextError};
use onputer_documents::DocumentReader;

use crate::tool::Call;

/// A write holds its locks while its diffs are made, and may take a whole folder of documents.
const TIME_IN_A_WRITE: Duration = Duration::from_secs(3);

pub struct DiffText<'a> {
    documents: DocumentReader<'a>,
    charset: Option<Charset>,
}

impl<'a> DiffText<'a> {
    /// `charset` is what the call that wrote the file named, if anything.
    pub fn in_a_read(call: &Call<'a>, charset: Option<Charset>) -> Self {
        Self { documents: call.services.documents.until(call.deadline, None), charset }
    }

    /// `charset` is what the caller named, if anything.
    pub fn in_a_write(call: &Call<'a>, charset: Option<Charset>) -> Self {
        Self { documents: call.services.documents.until(Instant::now() + TIME_IN_A_WRITE, None), charset }
    }

    /// A document gives the text that read_file would. The error says why there is none.
    pub fn text(&self, bytes: &[u8]) -> Result<String, String> {
        let Some(container) = Container::of(bytes) else {
            return match Text::decode(bytes, self.charset) {
                Ok(text) => Ok(text.in_lines().content.into_owned()),
                Err(TextError::InvalidEncoding(charset)) => {
                    Err(format!("the file is not valid {charset}; read_file shows it with its `encoding`"))
                }
                Err(_) => Err("the file is binary".to_owned()),
            };
        };
        match self.documents.document(Cursor::new(bytes), bytes.len() as u64, container) {
            Ok(document) => Ok(document.text),
            Err(error) => Err(format!("the file {}", error.without_advice())),
        }
    }
}
