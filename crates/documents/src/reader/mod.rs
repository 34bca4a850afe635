//! What runs in a reader. Nothing here opens a connection or runs a macro, and the only files that are opened are the
//! system's fonts.

mod archive;
mod charts;
mod compare;
mod create;
mod doc;
mod drawings;
mod edit;
mod equations;
#[cfg(fuzzing)]
pub mod fuzz;
mod hancom;
mod identify;
mod little_endian;
mod marks;
mod model;
mod notebook;
mod numerals;
mod office_parts;
mod package;
mod pdf;
mod picture;
mod ppt;
mod query;
mod render;
mod sheets;
mod slides;
mod source;
mod splice;
mod symbols;
mod text;
mod traced_text;
mod word;
mod workbook;
mod writer;

use std::fmt::Display;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::{env, thread};

use onputer_base::platform;

use crate::limits::MAX_MEMORY_BYTES;
use crate::protocol::{self, Job, READER_FLAG};
use crate::{Edit, Format, Refusal, SheetView};
use writer::Writer;

/// The parsers recurse, so they get a thread with this much stack. The main thread has only 1 MiB on Windows.
const STACK_BYTES: usize = 16 * 1024 * 1024;

/// Does a reader's work and gives its exit code, or gives `None` if this process was not started as a reader.
pub fn run_if_reader() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    if arguments.next()? != READER_FLAG {
        return None;
    }
    let job = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| serve(job));
    let is_served = worker.is_ok_and(|worker| matches!(worker.join(), Ok(Ok(()))));
    Some(if is_served { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn serve(job: Job) -> io::Result<()> {
    platform::limit_own_memory(MAX_MEMORY_BYTES)?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    let stdout = io::stdout().lock();
    match job {
        Job::Document { container, names, sheets } => {
            let names = names.and_then(|label| label.try_into().ok());
            protocol::write(text::of_document(&bytes, container, names, &sheets), stdout)
        }
        Job::Query(query) => {
            let answer = unless_it_panics("table", || query::answer(&bytes, &query));
            protocol::write(answer.map(|answer| (answer, Vec::new())), stdout)
        }
        Job::Edit { container } => {
            let (edits, bytes): (Vec<Edit>, _) = protocol::split_input(&bytes)?;
            protocol::write(edit::apply(bytes, container, &edits), stdout)
        }
        Job::PictureNames => protocol::write(create::picture_names(&String::from_utf8_lossy(&bytes)), stdout),
        Job::Create => {
            let (request, files) = protocol::split_input(&bytes)?;
            protocol::write(create::create(&request, files), stdout)
        }
        Job::Notebook => protocol::write(text::of_format(&bytes, Format::Ipynb, None, &SheetView::default()), stdout),
        Job::Compare { old_bytes, max_changes } => {
            let (old, new) = bytes.split_at_checked(old_bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
            protocol::write(unless_it_panics("document", || compare::answer([old, new], max_changes)), stdout)
        }
        Job::Image { max_bytes } => {
            protocol::write(unless_it_panics("image", || picture::fit(bytes, max_bytes)), stdout)
        }
        Job::PageImage { number, max_bytes } => {
            protocol::write(unless_it_panics(Format::Pdf, || pdf::render(&bytes, number, max_bytes)), stdout)
        }
    }
}

fn unless_it_panics<T>(format: impl Display, work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => Err(Refusal::damaged(format, "its parser broke down")),
    }
}
