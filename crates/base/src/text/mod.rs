//! Pure functions on text: encodings, line endings, matching and diffs. Touches no file.

pub mod damage;
pub mod diff;
pub mod edit;
mod encoding;
mod line_endings;
mod lines;
pub mod nearest;
mod parts;
mod sequence;
mod shorten;
mod signature;
mod terminal;
mod words;

pub use encoding::{Charset, DecodingReader, SAMPLE_BYTES, Text, TextError, looks_binary, lossy_text};
pub use line_endings::{EndingCounter, LineEnding, split_ending};
pub use lines::Lines;
pub use parts::{Part, PartKind, Parts, RowRun};
pub use sequence::occurrences;
pub use shorten::{abridge, brief_list, first_chars, last_bytes};
pub use signature::{Container, binary_type, is_document_extension, is_picture};
pub use terminal::{printable, visible};
pub use words::{is_word, words};
