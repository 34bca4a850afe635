//! Pure functions on text: encodings, line endings, matching and diffs. Touches no file.

pub mod diff;
pub mod edit;
mod encoding;
mod endings;
mod json_size;
pub mod nearest;
mod sequence;
mod shorten;
mod terminal;

pub use encoding::{Charset, DecodingReader, Text, TextError};
pub use endings::{EndingCounter, LineEnding, split_ending};
pub use json_size::{fit_json, json_chars, page, serialized_chars, take_json};
pub use sequence::occurrences;
pub use shorten::{brief_list, first_chars, last_bytes};
pub use terminal::printable;
