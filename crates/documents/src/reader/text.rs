//! Which reader gives the text of each format.

use onputer_base::text::{Charset, Container};

use super::{Writer, archive, hancom, identify, notebook, office, omissions, pdf, sheets, unless_it_panics};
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
    unless_it_panics(format, || match format {
        Format::Pdf => pdf::write(bytes, &mut writer),
        Format::Docx | Format::Pptx => office::write(bytes, format, &mut writer),
        Format::Xlsx | Format::Xlsb | Format::Xls | Format::Ods => sheets::write(bytes, format, sheets, &mut writer),
        Format::Hwpx | Format::Hwp => hancom::write(bytes, format, &mut writer),
        Format::Zip => archive::write_listing(bytes, names, &mut writer),
        Format::Ipynb => notebook::write(bytes, &mut writer),
    })?;
    if matches!(format, Format::Docx | Format::Pptx) {
        omissions::report(bytes, &mut writer).map_err(|cause| Refusal::damaged(format, cause))?;
    }
    Ok(writer.finish())
}
