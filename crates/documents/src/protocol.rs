//! What the server and a reader say to each other. The job is an argument, and the file's bytes are the input. What
//! may be too long for an argument comes before them, as one line of JSON. The output is one line of JSON, followed by
//! the text, the image or the new file.

use std::io::{self, Write};

use onputer_base::text::{Container, Parts};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Format, Refusal, SheetView, TableQuery};

pub const READER_FLAG: &str = "--read-document";
/// The name of a PDF's page that has little or no text, and has to be looked at.
pub const PICTURE_PAGE: &str = "picture";
pub const UNREAD_PICTURES: &str = "It has pictures, which are not read.";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Job {
    /// `names` is the encoding of those names in a ZIP that are not UTF-8.
    Document {
        container: Container,
        names: Option<String>,
        sheets: SheetView,
    },
    Query(TableQuery),
    /// The input starts with the edits.
    Edit {
        container: Container,
    },
    /// The input is Markdown.
    PictureNames,
    /// The input starts with a `CreateRequest`.
    Create,
    Notebook,
    /// The input is two versions of a document, of which the first has `old_bytes`.
    Compare {
        old_bytes: usize,
        max_changes: usize,
    },
    /// The image that is sent has fewer than `max_bytes`.
    Image {
        max_bytes: usize,
    },
    /// A PDF's page as an image. `number` is counted from 1.
    PageImage {
        number: usize,
        max_bytes: usize,
    },
}

/// What is known of a document, apart from its text.
#[derive(Debug, Serialize, Deserialize)]
pub struct DocumentFacts {
    pub format: Format,
    pub parts: Parts,
    /// Sentences that say what the text lacks.
    pub gaps: Vec<String>,
    /// Whether there are pictures beside the text. That is no gap, or a search would name each file with a logo.
    pub has_pictures: bool,
    /// Whether the reader stopped for lack of time. Another try, when the computer is less busy, may get further.
    pub ran_out_of_time: bool,
    /// Whether the file is a ZIP with names that did not decode.
    pub needs_encoding: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PictureFacts {
    pub mime_type: String,
    /// The width and the height of the file's own image, once it is upright.
    pub original_size: (u32, u32),
    pub size: (u32, u32),
    pub page: Option<PageFacts>,
}

/// Which page of a PDF an image shows.
#[derive(Debug, Serialize, Deserialize)]
pub struct PageFacts {
    pub number: usize,
    pub total_pages: usize,
    /// Sentences that say what the image lacks.
    pub gaps: Vec<String>,
}

impl DocumentFacts {
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            parts: Parts::default(),
            gaps: Vec::new(),
            has_pictures: false,
            ran_out_of_time: false,
            needs_encoding: false,
        }
    }

    /// Sentences that say what the text lacks, for whoever reads it.
    pub fn warnings(&self) -> Vec<String> {
        self.gaps.iter().cloned().chain(self.has_pictures.then(|| UNREAD_PICTURES.to_owned())).collect()
    }

    /// The number of the page that starts at a line, if that page has to be looked at.
    pub fn picture_page_at(&self, line: usize) -> Option<usize> {
        let part = self.parts.part_at(line).filter(|part| part.line == line)?;
        (self.format == Format::Pdf && part.name.as_deref() == Some(PICTURE_PAGE)).then_some(part.number)
    }
}

pub type Answer<F> = Result<(F, Vec<u8>), Refusal>;

pub fn join_input(request: &impl Serialize, bytes: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut input = serde_json::to_vec(request)?;
    input.push(b'\n');
    input.extend_from_slice(bytes);
    Ok(input)
}

pub fn split_input<R: DeserializeOwned>(input: &[u8]) -> serde_json::Result<(R, &[u8])> {
    let (request, bytes) = input.split_at(memchr::memchr(b'\n', input).map_or(0, |end| end + 1));
    Ok((serde_json::from_slice(request)?, bytes))
}

pub fn write<F: Serialize>(answer: Answer<F>, mut output: impl Write) -> io::Result<()> {
    let (head, body) = match answer {
        Ok((facts, body)) => (Ok(facts), body),
        Err(refusal) => (Err(refusal), Vec::new()),
    };
    writeln!(output, "{}", serde_json::to_string(&head)?)?;
    output.write_all(&body)?;
    output.flush()
}

pub fn decode<F: DeserializeOwned>(mut output: Vec<u8>) -> serde_json::Result<Answer<F>> {
    let body_start = memchr::memchr(b'\n', &output).map_or(0, |end| end + 1);
    let head: Result<F, Refusal> = serde_json::from_slice(&output[..body_start])?;
    output.drain(..body_start);
    Ok(head.map(|facts| (facts, output)))
}
