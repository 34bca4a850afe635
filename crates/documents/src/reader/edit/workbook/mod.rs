//! Edits of workbooks.

use crate::protocol::Answer;
use crate::{Edit, EditReport, Format, Refusal};

pub fn apply(_: &[u8], _: &[Edit]) -> Answer<EditReport> {
    Err(Refusal::NotEditable { format: Format::Xlsx, instead: "CSV".to_owned() })
}
