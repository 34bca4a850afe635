//! The text of a PDF.

use super::*;

#[test]
fn a_pdf_is_paged_like_any_file_and_knows_its_pages() {
    let server = Server::with(json!({"allowCommands": false, "readOnly": true}));
    let file = pdf(&["계약 기간", "위약금 조항", "서명"]);
    let whole = "--- page 1 ---\n계약 기간\n--- page 2 ---\n위약금 조항\n--- page 3 ---\n서명\n";
    assert_eq!(text_of(&server, "계약.pdf", &file, "pdf"), whole);
    assert_eq!(text_of(&server, "misnamed.txt", &[b"\r\n", &file[..]].concat(), "pdf"), whole);

    let (reader, _) = server.connect("read");
    let read = |more: Value| {
        let result = reader.call("read_file", with(json!({"path": "계약.pdf", "max_lines": 2}), more));
        pick(&result, &["content", "location", "total_pages"])
    };
    assert_eq!(read(json!({"page": 2})), json!(["3: --- page 2 ---\n4: 위약금 조항", null, 3]));
    assert_eq!(read(json!({"page": 2, "start_line": 4})), json!(["4: 위약금 조항\n5: --- page 3 ---", "page 2", 3]));
    assert_eq!(read(json!({"tail_lines": 1, "encoding": "utf-16le"})), json!(["6: 서명", "page 3", 3]));
    assert_has(&reader.refuses("read_file", json!({"path": "계약.pdf", "page": 4}), "invalid_argument"), &["3 pages"]);
    assert_eq!(
        reader.text("read_file", json!({"paths": ["계약.pdf:4-4"]})),
        format!(
            "# 계약.pdf, PDF, 3 pages, 6 lines, sha256 {}\nin page 2\n4: 위약금 조항\n> more from start_line 5",
            &sha256(&file)[..12]
        )
    );
}

#[test]
fn a_pdf_keeps_its_markers_its_narrow_spaces_and_the_numbers_at_its_edge() {
    let lines = ["데비안을_쓸_수_있습니다", "① 첫째 항", "② 첫째 항", "- 500", "03. 15. 회의"];
    let page = String::from_iter(lines.iter().zip(0..).map(|(line, index)| pdf_line(700 - 60 * index, line)));
    let file = pdf_of(&[&(page + &pdf_line(20, "5000") + &pdf_line(780, "2024"))], &[0], "");
    let expected = format!("--- page 1 ---\n2024\n{}\n5000\n", lines.join("\n").replace('_', " "));
    let server = Server::start();
    assert_eq!(text_of(&server, "a.pdf", &file, "pdf"), expected);
    let file = pdf_of(&[&(pdf_line(700, "+ 500") + &pdf_line(686, "입금") + &pdf_line(600, "- 500"))], &[0], "");
    assert_eq!(text_of(&server, "a.pdf", &file, "pdf"), "--- page 1 ---\n+ 500 입금\n- 500\n");
}
