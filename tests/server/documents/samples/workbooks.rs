//! Workbooks.

use super::*;

pub fn text_cell(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// Each sheet has a name and its cells. Style 1 is Korean Excel's long date, 2 a date with a time, and 3 a time.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let formats = [0, 31, 22, 20].map(|id| format!(r#"<xf numFmtId="{id}"/>"#)).concat();
    let mut parts =
        vec![("xl/styles.xml".to_owned(), format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>"))];
    let (mut list, mut targets) = (String::new(), Vec::new());
    for ((name, cells), number) in sheets.iter().zip(1..) {
        list += &format!(r#"<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>"#);
        targets.push(format!("worksheets/sheet{number}.xml"));
        let sheet = format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>");
        parts.push((format!("xl/worksheets/sheet{number}.xml"), sheet));
    }
    let targets: Vec<_> = targets.iter().map(|target| ("worksheet", target.as_str())).collect();
    parts.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{list}</sheets></workbook>"#),
    ));
    parts.push(("xl/_rels/workbook.xml.rels".into(), relationships(&targets)));
    office("xl/workbook.xml", &parts)
}

pub fn ods(manifest: &str, cells: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="표"><table:table-row>{cells}</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let mimetype = "application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", mimetype), ("META-INF/manifest.xml", manifest), ("content.xml", &content)])
}

/// BIFF8, with one sheet named S, and the text in its cell B1.
pub fn xls(text: &str) -> Vec<u8> {
    let record = |kind: u16, data: &[u8]| [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat();
    let begin = |kind: u8| record(0x0809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let globals = |sheet_at: u32| {
        let sheet = [&sheet_at.to_le_bytes()[..], &[0, 0, 1, 0, b'S']].concat();
        [begin(0x05), record(0x0042, &1200u16.to_le_bytes()), record(0x0085, &sheet), record(0x000A, &[])].concat()
    };
    let label = [&[0, 0, 1, 0, 0, 0, text.chars().count() as u8, 0, 1][..], &utf16(text)].concat();
    let book = [globals(globals(0).len() as u32), begin(0x10), record(0x0204, &label), record(0x000A, &[])];
    compound(&[("Workbook", &book.concat())])
}
