//! Changing a document. The XML of a part is changed by splicing ranges of its bytes, and every other part is copied as
//! it is, so that nothing is lost for not being understood. The result is read back before it is given.

mod text_change;
mod texts;
mod workbook;

use std::io;

use onputer_base::text::Container;

use super::package::Package;
use super::{identify, unless_it_panics};
use crate::protocol::Answer;
use crate::{Edit, EditProblem, EditReport, Format, Refusal};

/// Why the work on an edit stopped.
#[derive(Debug, thiserror::Error)]
pub enum EditFailure {
    #[error(transparent)]
    Refused(#[from] EditProblem),
    #[error(transparent)]
    Damaged(#[from] io::Error),
}

impl EditFailure {
    /// `index` is that of the edit among those of its call.
    fn into_refusal(self, format: Format, index: usize) -> Refusal {
        match self {
            Self::Refused(problem) => Refusal::Edit { index, problem },
            Self::Damaged(cause) => Refusal::damaged(format, cause),
        }
    }
}

pub fn apply(bytes: &[u8], container: Container, edits: &[Edit]) -> Answer<EditReport> {
    let format = unless_it_panics("Office, Hancom or ZIP", || identify::format(bytes, container))?;
    let save_as = |instead: &str| Err(Refusal::NotEditable { format, instead: instead.to_owned() });
    unless_it_panics(format, || match format {
        Format::Xlsx => workbook::apply(bytes, edits),
        Format::Docx | Format::Hwpx | Format::Pptx => texts::apply(bytes, format, edits),
        Format::Hwp => save_as("HWPX"),
        Format::Doc => save_as("DOCX"),
        Format::Pdf => save_as("DOCX or HWPX, from the program that made it"),
        Format::Xls | Format::Xlsb | Format::Ods => save_as("XLSX"),
        Format::Ppt => save_as("PPTX"),
        Format::Zip | Format::Ipynb => Err(Refusal::Argument("is a ZIP archive, and no document".to_owned())),
    })
}

/// Refuses an Office file that is signed, since any change breaks the signature.
fn check_unsigned(package: &Package<'_>) -> Result<(), EditFailure> {
    if package.relationships("")?.iter().any(|related| related.kind == "origin") {
        let message =
            "the document has a digital signature, which any change breaks; ask the user for an unsigned copy";
        return Err(EditProblem::Unsafe(message.to_owned()).into());
    }
    Ok(())
}
