//! PDF, office files, notebooks and images, to text or to a smaller image; and office files, changed or made. It is
//! given bytes, and knows nothing of paths, of the history or of tools.
//!
//! The server parses none of them. A caught panic would stop no loop and no stack overflow, so each file goes to a
//! reader: a second run of our own binary, with a deadline and a memory cap. All that runs there is in `reader/`.

mod cache;
mod changes;
mod create;
mod disk_cache;
mod edit;
mod format;
mod limits;
mod protocol;
mod reader;
mod refusal;
mod sheet_view;
mod table_query;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::hash::{ContentHash, Hasher};
use onputer_base::platform;
use onputer_base::text::{Charset, Container, Parts};
use onputer_process::{Inherited, Launch, Program};
use onputer_workspace::search::{Extract, Extracted};
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};

use cache::{Cache, Key, Outcome};
use disk_cache::DiskCache;
use limits::{MAX_TEXT_BYTES, TIME_LIMIT};
use protocol::{Answer, Job, READER_FLAG};

pub use changes::{
    CellChange, CellChangeKind, CellContent, DocumentChanges, Feature, Loss, SheetChanges, SheetStatus, WorkbookChanges,
};
pub use create::{CreateReport, InputFile, NewDocument, NewFormat};
pub use edit::{Edit, EditProblem, EditReport};
pub use format::Format;
pub use protocol::{DocumentFacts, PageFacts, PictureFacts};
#[cfg(fuzzing)]
pub use reader::fuzz;
pub use reader::run_if_reader;
pub use refusal::{DocumentError, Refusal};
pub use sheet_view::{SheetRange, SheetView};
pub use table_query::{Field, LeftOutReason, LeftOutRows, QueryAnswer, TableQuery, TableReport};

/// This many readers run at once. The number is small, since each may take its whole memory cap.
const MAX_READERS: usize = 4;
/// A reader's output is its text and one line of JSON, which can be long for a sheet with many gaps.
const MAX_OUTPUT_BYTES: usize = 3 * MAX_TEXT_BYTES;

pub struct Documents {
    cache: Cache,
    readers: Semaphore,
}

pub struct Document {
    /// The hash of the file's bytes.
    pub sha256: ContentHash,
    pub text: String,
    pub facts: Arc<DocumentFacts>,
}

pub struct Picture {
    /// The hash of the file's bytes, which differ from `bytes` if the image was scaled or turned.
    pub sha256: ContentHash,
    pub bytes: Vec<u8>,
    pub facts: PictureFacts,
}

/// One call's use of the readers. Its methods block, on any thread but the runtime's own.
pub struct DocumentReader<'a> {
    documents: &'a Documents,
    runtime: Handle,
    deadline: Instant,
    /// The encoding that the caller named, if any.
    charset: Option<Charset>,
    sheets: SheetView,
}

impl Documents {
    /// Texts are saved in the folder, if there is one. Nobody but the owner may be able to read it.
    pub fn new(cache_folder: Option<PathBuf>) -> Self {
        let disk = cache_folder.and_then(|folder| DiskCache::in_folder(folder).ok());
        Self { cache: Cache::new(disk), readers: Semaphore::new(MAX_READERS) }
    }

    /// Keeps the saved texts within their room, and deletes those that have not been used for `max_age`.
    pub fn tidy(&self, max_age: Duration) {
        self.cache.tidy(max_age);
    }

    /// Must be called on a blocking thread of the runtime. After the deadline, only what is cached is given.
    pub fn until(&self, deadline: Instant, charset: Option<Charset>) -> DocumentReader<'_> {
        DocumentReader { documents: self, runtime: Handle::current(), deadline, charset, sheets: SheetView::default() }
    }
}

impl DocumentReader<'_> {
    pub fn with_sheets(self, sheets: SheetView) -> Self {
        Self { sheets, ..self }
    }

    /// Reads the document that is in the first `bytes` bytes of a file.
    pub fn document(
        &self,
        mut file: impl Read + Seek,
        bytes: u64,
        container: Container,
    ) -> Result<Document, DocumentError> {
        // A PDF has no sheets, so its reads and its searches share one text.
        let sheets = if container == Container::Pdf { SheetView::default() } else { self.sheets.clone() };
        let document = self.text(&mut file, bytes, Job::Document { container, names: None, sheets: sheets.clone() })?;
        // A ZIP's names that are not UTF-8 are in the code page of the computer that made the archive, which is most
        // likely this one's.
        let charset = self.charset.unwrap_or_else(onputer_process::system_charset);
        if document.facts.needs_encoding && charset != Charset::default() {
            return self.text(file, bytes, Job::Document { container, names: Some(charset.to_string()), sheets });
        }
        Ok(document)
    }

    pub fn notebook(&self, file: impl Read + Seek, bytes: u64) -> Result<Document, DocumentError> {
        self.text(file, bytes, Job::Notebook)
    }

    /// Compares two versions of a document. About `max_changes` of a workbook's changed cells are listed.
    pub fn compare(&self, old: &[u8], new: &[u8], max_changes: usize) -> Result<DocumentChanges, DocumentError> {
        let both = [old, new].concat();
        let job = Job::Compare { old_bytes: old.len(), max_changes };
        let answer = self.text(io::Cursor::new(&both), both.len() as u64, job)?;
        Ok(serde_json::from_str(&answer.text).map_err(io::Error::from)?)
    }

    /// Gives an image in fewer than `max_bytes`, which must be enough for a thumbnail.
    pub fn picture(&self, file: impl Read + Seek, bytes: u64, max_bytes: usize) -> Result<Picture, DocumentError> {
        self.image(file, bytes, &Job::Image { max_bytes })
    }

    /// Gives a PDF's page as `picture` gives an image. `number` is counted from 1.
    pub fn page_image(
        &self,
        file: impl Read + Seek,
        bytes: u64,
        number: usize,
        max_bytes: usize,
    ) -> Result<Picture, DocumentError> {
        self.image(file, bytes, &Job::PageImage { number, max_bytes })
    }

    fn image(&self, file: impl Read + Seek, bytes: u64, job: &Job) -> Result<Picture, DocumentError> {
        let _turn = self.wait_for_turn()?;
        let input = read_whole(file, bytes)?;
        let sha256 = ContentHash::of(&input);
        let (facts, bytes) = self.ask(job, input)??;
        Ok(Picture { sha256, bytes, facts })
    }

    /// Answers a query about a workbook, a CSV or a TSV.
    pub fn query(&self, file: impl Read + Seek, bytes: u64, query: TableQuery) -> Result<QueryAnswer, DocumentError> {
        let _turn = self.wait_for_turn()?;
        let (answer, _) = self.ask(&Job::Query(query), read_whole(file, bytes)?)??;
        Ok(answer)
    }

    /// Gives a document's bytes after the edits. They are the same bytes if the edits change nothing.
    pub fn edit(
        &self,
        bytes: &[u8],
        container: Container,
        edits: &[Edit],
    ) -> Result<(EditReport, Vec<u8>), DocumentError> {
        let _turn = self.wait_for_turn()?;
        Ok(self.ask(&Job::Edit { container }, protocol::join_input(&edits, bytes).map_err(io::Error::from)?)??)
    }

    /// The names of the pictures that Markdown shows, each once.
    pub fn picture_names(&self, markdown: &str) -> Result<Vec<String>, DocumentError> {
        if !markdown.contains("![") {
            return Ok(Vec::new());
        }
        let _turn = self.wait_for_turn()?;
        let (names, _) = self.ask(&Job::PictureNames, markdown.into())??;
        Ok(names)
    }

    pub fn create(&self, document: NewDocument) -> Result<(CreateReport, Vec<u8>), DocumentError> {
        let _turn = self.wait_for_turn()?;
        Ok(self.ask(&Job::Create, document.into_input().map_err(io::Error::from)?)??)
    }

    fn text(&self, mut file: impl Read + Seek, bytes: u64, job: Job) -> Result<Document, DocumentError> {
        let mut hasher = Hasher::default();
        file.rewind()?;
        io::copy(&mut file.by_ref().take(bytes), &mut hasher)?;
        let mut key = Key { content: hasher.finish(), job };
        let outcome = match self.documents.cache.get(&key) {
            Some(outcome) => outcome,
            None => self.extract(file, bytes, &mut key)?,
        };
        let (facts, text) = outcome?;
        Ok(Document { sha256: key.content, text, facts })
    }

    /// The file may have changed since it was hashed, so the key is made anew from the bytes that the reader gets.
    fn extract(&self, file: impl Read + Seek, bytes: u64, key: &mut Key) -> Result<Outcome, DocumentError> {
        let _turn = self.wait_for_turn()?;
        if let Some(outcome) = self.documents.cache.get(key) {
            return Ok(outcome);
        }
        let input = read_whole(file, bytes)?;
        key.content = ContentHash::of(&input);
        let outcome = cache::outcome_of(self.ask(&key.job, input)?)?;
        self.documents.cache.insert(key.clone(), &outcome)?;
        Ok(outcome)
    }

    fn wait_for_turn(&self) -> Result<SemaphorePermit<'_>, DocumentError> {
        let turn = async { tokio::time::timeout_at(self.deadline.into(), self.documents.readers.acquire()).await };
        match self.runtime.block_on(turn) {
            Ok(Ok(permit)) if Instant::now() < self.deadline => Ok(permit),
            _ => Err(DocumentError::OutOfTime),
        }
    }

    fn ask<F: DeserializeOwned>(&self, job: &Job, input: Vec<u8>) -> Result<Answer<F>, DocumentError> {
        let _in_runtime = self.runtime.enter();
        let own_deadline = Instant::now() + TIME_LIMIT;
        match onputer_process::capture_with_input(
            &reader_for(job)?,
            input,
            own_deadline.min(self.deadline),
            MAX_OUTPUT_BYTES,
        ) {
            Ok(output) if output.status.success() => Ok(protocol::decode(output.stdout).map_err(io::Error::from)?),
            // Rust aborts when memory or stack runs out.
            Ok(_) => Ok(Err(Refusal::TooCostly)),
            Err(error) => match error.kind() {
                io::ErrorKind::FileTooLarge => Ok(Err(Refusal::TooCostly)),
                io::ErrorKind::TimedOut if own_deadline <= self.deadline => Ok(Err(Refusal::TooSlow)),
                io::ErrorKind::TimedOut => Err(DocumentError::OutOfTime),
                _ => Err(io::Error::other(format!("its reader did not start: {error}")).into()),
            },
        }
    }
}

impl Extract for DocumentReader<'_> {
    fn extract(&self, file: &File, bytes: u64, container: Container) -> Result<Extracted, ErrorCode> {
        let Document { sha256, text, facts } = self.document(file, bytes, container).map_err(|error| error.code())?;
        let gap = if facts.needs_encoding {
            Some(ErrorCode::InvalidEncoding)
        } else if facts.format == Format::Zip {
            Some(ErrorCode::NamesOnly)
        } else if facts.gaps.is_empty() {
            None
        } else {
            Some(ErrorCode::PartlyRead)
        };
        Ok(Extracted { sha256, text, gap, parts: facts })
    }
}

impl AsRef<Parts> for DocumentFacts {
    fn as_ref(&self) -> &Parts {
        &self.parts
    }
}

/// The launch of a reader, which is told no path and gets none of the owner's variables.
fn reader_for(job: &Job) -> io::Result<Launch> {
    let binary = platform::own_binary()?;
    let top_folder = binary.ancestors().last().unwrap_or(&binary).to_owned();
    let program = Program::at(binary).ok_or(io::ErrorKind::NotFound)?;
    let mut launch = Launch::new(program, &top_folder)
        .with_arguments([READER_FLAG.to_owned(), serde_json::to_string(job)?])
        // A library might start a thread for each processor, and their stacks count towards the memory cap.
        .with_variable("RAYON_NUM_THREADS", "1");
    launch.inherited = Inherited::Only(&["SystemRoot", "LD_LIBRARY_PATH"]);
    Ok(launch)
}

fn read_whole(mut file: impl Read + Seek, bytes: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::with_capacity(usize::try_from(bytes).unwrap_or_default());
    file.rewind()?;
    file.take(bytes).read_to_end(&mut content)?;
    Ok(content)
}
