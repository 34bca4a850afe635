//! Edits of texts and presentations.

use crate::protocol::Answer;
use crate::{Edit, EditReport, Format, Refusal};

pub fn apply(_: &[u8], format: Format, _: &[Edit]) -> Answer<EditReport> {
    Err(Refusal::NotEditable { format, instead: "text".to_owned() })
}
