//! Workbooks.

use super::*;

pub fn text_cell(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// The styles of `xlsx`, from 1 on: Korean Excel's long date, a date with a time, a time, and then these.
const FORMAT_CODES: [&str; 3] = ["0.0%", "00000", "#,##0&quot;원&quot;"];
/// The style whose font is struck through.
pub const STRUCK_STYLE: usize = 7;

/// Each sheet has a name and its cells.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let sheets = Vec::from_iter(
        sheets.iter().map(|(name, cells)| (*name, format!("<sheetData><row>{cells}</row></sheetData>"))),
    );
    xlsx_of(&sheets, &[])
}

/// Each sheet has a name and the content of its part. Each related part has a type and its XML, and goes with the first.
pub fn xlsx_of(sheets: &[(&str, String)], related: &[(&str, &str)]) -> Vec<u8> {
    let codes =
        FORMAT_CODES.iter().zip(164..).map(|(code, id)| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#));
    let formats = [0, 31, 22, 20, 164, 165, 166].map(|id| format!(r#"<xf numFmtId="{id}"/>"#)).concat();
    let styles = format!(
        r#"<styleSheet><numFmts>{}</numFmts><fonts><font/><font><strike/></font></fonts><cellXfs>{formats}<xf fontId="1"/></cellXfs></styleSheet>"#,
        String::from_iter(codes)
    );
    let mut parts = vec![("xl/styles.xml".to_owned(), styles)];
    let (mut list, mut targets) = (String::new(), Vec::new());
    for ((name, content), number) in sheets.iter().zip(1..) {
        list += &format!(r#"<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>"#);
        targets.push(format!("worksheets/sheet{number}.xml"));
        parts.push((format!("xl/worksheets/sheet{number}.xml"), format!("<worksheet>{content}</worksheet>")));
    }
    let mut targets: Vec<_> = targets.iter().map(|target| ("worksheet", target.as_str())).collect();
    targets.push(("styles", "styles.xml"));
    parts.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{list}</sheets></workbook>"#),
    ));
    parts.push(("xl/_rels/workbook.xml.rels".into(), relationships(&targets)));
    let paths = Vec::from_iter(related.iter().map(|(kind, _)| format!("../{kind}.xml")));
    let related_targets = Vec::from_iter(related.iter().zip(&paths).map(|((kind, _), path)| (*kind, path.as_str())));
    parts.push(("xl/worksheets/_rels/sheet1.xml.rels".into(), relationships(&related_targets)));
    parts.extend(related.iter().map(|(kind, xml)| (format!("xl/{kind}.xml"), xml.to_string())));
    office("xl/workbook.xml", &parts)
}

/// The content of a sheet's part, from lines with bars between their cells. A cell is a number if it looks like one, a
/// formula and its value if it is written as `=A1→5`, and else a text, without the `'` that may start it.
pub fn grid(lines: &str, merges: &[&str]) -> String {
    let mut rows = String::new();
    for (line, number) in lines.split('\n').zip(1..) {
        rows += &format!(r#"<row r="{number}">"#);
        for (cell, column) in line.split('|').zip('A'..).filter(|(cell, _)| !cell.is_empty()) {
            let place = format!("{column}{number}");
            rows += &match cell.strip_prefix('=').and_then(|formula| formula.split_once('→')) {
                Some((formula, value)) => format!(r#"<c r="{place}"><f>{formula}</f><v>{value}</v></c>"#),
                None if cell.parse::<f64>().is_ok() => format!(r#"<c r="{place}"><v>{cell}</v></c>"#),
                None => text_cell(&place, cell.trim_start_matches('\'')),
            };
        }
        rows += "</row>";
    }
    let merges = String::from_iter(merges.iter().map(|area| format!(r#"<mergeCell ref="{area}"/>"#)));
    format!("<sheetData>{rows}</sheetData><mergeCells>{merges}</mergeCells>")
}

pub fn ods(manifest: &str, cells: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="표"><table:table-row>{cells}</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let mimetype = "application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", mimetype), ("META-INF/manifest.xml", manifest), ("content.xml", &content)])
}

pub fn xls_record(kind: u16, data: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat()
}

/// BIFF8, with one sheet named S, and the text in its cell B1.
pub fn xls(text: &str) -> Vec<u8> {
    xls_of(&xls_record(0x0204, &[&[0, 0, 1, 0, 0, 0, text.chars().count() as u8, 0, 1][..], &utf16(text)].concat()))
}

/// BIFF8, with one sheet named S that has these records. Style 1 is `0.0%`.
pub fn xls_of(records: &[u8]) -> Vec<u8> {
    let begin = |kind: u8| xls_record(0x0809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let style = |code: u8| xls_record(0x00E0, &[&[0, 0, code][..], &[0; 17]].concat());
    let styles = [xls_record(0x041E, b"\xA4\0\x04\0\x000.0%"), style(0), style(0xA4)].concat();
    let end = xls_record(0x000A, &[]);
    let globals = |sheet_at: u32| {
        let sheet = xls_record(0x0085, &[&sheet_at.to_le_bytes()[..], &[0, 0, 1, 0, b'S']].concat());
        [&begin(0x05)[..], &xls_record(0x0042, &1200u16.to_le_bytes()), &styles, &sheet, &end].concat()
    };
    compound(&[("Workbook", &[&globals(globals(0).len() as u32)[..], &begin(0x10), records, &end].concat())])
}

/// Each argument is the records of that part.
pub fn xlsb(workbook: &[u8], styles: &[u8], sheet: &[u8]) -> Vec<u8> {
    let related = relationships(&[("worksheet", "sheet.bin"), ("styles", "styles.bin")]);
    let xml_parts = office("xl/workbook.bin", &[("xl/_rels/workbook.bin.rels".to_owned(), related)]);
    let mut archive = ZipWriter::new_append(Cursor::new(xml_parts)).unwrap();
    for (name, records) in [("xl/workbook.bin", workbook), ("xl/styles.bin", styles), ("xl/sheet.bin", sheet)] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(records).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
