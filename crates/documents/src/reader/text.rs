//! Which reader gives the text of each format.

use onputer_base::text::{Charset, Container};

use super::hancom::{hwp, hwpx};
use super::{Writer, archive, doc, identify, notebook, pdf, ppt, render, sheets, slides, unless_it_panics, word};
use crate::protocol::Answer;
use crate::{DocumentFacts, Format, Refusal, SheetView};

pub fn of_document(
    bytes: &[u8],
    container: Container,
    names: Option<Charset>,
    sheets: &SheetView,
) -> Answer<DocumentFacts> {
    let format = unless_it_panics("Office, Hancom or ZIP", || identify::format(bytes, container))?;
    of_format(bytes, format, names, sheets)
}

pub fn of_format(bytes: &[u8], format: Format, names: Option<Charset>, sheets: &SheetView) -> Answer<DocumentFacts> {
    let mut writer = Writer::new(format);
    let damaged = |cause| Refusal::damaged(format, cause);
    unless_it_panics(format, || match format {
        Format::Pdf => pdf::write(bytes, &mut writer),
        Format::Docx => word::read(bytes).map_err(damaged).map(|document| render::write(document, &mut writer)),
        Format::Pptx => slides::read(bytes).map_err(damaged).map(|document| render::write(document, &mut writer)),
        Format::Hwpx => hwpx::read(bytes).map_err(damaged).map(|document| render::write(document, &mut writer)),
        Format::Hwp => hwp::read(bytes).map(|document| render::write(document, &mut writer)),
        Format::Doc => doc::read(bytes).map(|document| render::write(document, &mut writer)),
        Format::Ppt => ppt::read(bytes).map(|document| render::write(document, &mut writer)),
        Format::Xlsx | Format::Xlsb | Format::Xls | Format::Ods => sheets::write(bytes, format, sheets, &mut writer),
        Format::Zip => archive::write_listing(bytes, names, &mut writer),
        Format::Ipynb => notebook::write(bytes, &mut writer),
    })?;
    Ok(writer.finish())
}
