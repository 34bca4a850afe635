//! Making documents from Markdown.

use std::io::{Cursor, Read};

use super::samples::*;
use super::*;

const REPORT: &str = "# 실적 보고\n\n## 개요\n\n**매출(잠정)**은 10~20% 늘었고 3~4월에 몰렸다.\n\n\
    1. 하나\n   1. 둘\n2. 셋\n\n| 품목 | 금액 |\n|---|---|\n| 사과<br>배 | 1,200 |\n| 감 | 300 |\n| 합계 | 1,500 |\n";

#[track_caller]
fn create(server: &Server, path: &str, content: &str) -> String {
    server.text("create_document", json!({"path": path, "content": content}))
}

#[track_caller]
fn read(server: &Server, path: &str) -> String {
    text_of(server, path, &server.files.bytes(path), path.rsplit('.').next().unwrap())
}

/// The name and the content of each entry of a file.
fn unpacked(server: &Server, path: &str) -> String {
    let mut archive = ::zip::ZipArchive::new(Cursor::new(server.files.bytes(path))).unwrap();
    let mut all = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).unwrap();
        all.extend(entry.name_raw());
        entry.read_to_end(&mut all).unwrap();
    }
    String::from_utf8_lossy(&all).into_owned()
}

#[test]
fn a_report_reads_back_in_each_format() {
    let server = Server::start();
    for path in ["a.docx", "a.hwpx", "a.xlsx"] {
        assert_has(&create(&server, path, REPORT), &[&format!("created {path}")]);
        let expected =
            ["실적 보고", "매출(잠정)은 10~20% 늘었고 3~4월에 몰렸다.", "1. 하나", "가. 둘", "2. 셋", "| 감 | 300 |"];
        assert_has(&read(&server, path), &expected);
    }
}

#[test]
fn an_hwpx_starts_with_its_stored_type() {
    let server = Server::start();
    create(&server, "a.hwpx", "가\t나");
    assert!(server.files.bytes("a.hwpx")[30..].starts_with(b"mimetypeapplication/hwp+zip"));
    assert_has(&unpacked(&server, "a.hwpx"), &["<hp:t>가<hp:tab "]);
}

#[test]
fn a_table_is_typed_on_a_sheet_named_by_its_heading() {
    let server = Server::start();
    let content = "## 1/4분기\n|a|b|c|d|\n|-|-|-|-|\n|007|2024-03-15|7.5%|=1+1|\n\n## 1/4분기\n|a|\n|-|\n|1|";
    let made = create(&server, "a.xlsx", content);
    assert_has(&made, &["sheet 1 4분기, table A3:D4", "sheet 1 4분기 (2), table A3:A4", "1 4분기!D4"]);
    let xml = unpacked(&server, "a.xlsx");
    assert_has(&xml, &[">007</t>", "<v>45366</v>", "<v>0.075</v>", ">=1+1</t>", r#"<pane ySplit="3""#]);
    assert!(!xml.contains("<f>"));
}

#[test]
fn a_workbook_takes_a_line_of_spaces_and_a_heading_that_looks_like_an_escape() {
    let server = Server::start();
    create(&server, "a.xlsx", "# a_x0041_b\n\n```\nc\n \nd\n```");
    assert_has(&read(&server, "a.xlsx"), &["(a x0041 b)", "| a_x0041_b |", "| c |", "| d |"]);
}

#[test]
fn only_a_total_that_adds_up_becomes_a_formula() {
    let server = Server::start();
    let content =
        "|x|a|b|Total|\n|-|-|-|-|\n|p|0.1|1|1.1|\n|q|0.2|2|2.2|\n|Subtotal|0.3|3|3.3|\n|r|1|4|5|\n|Total|1.3|9|10.3|";
    let made = create(&server, "a.xlsx", content);
    assert_has(&warnings(&made), &["Sheet1!C6 stays 9, but the numbers above it add up to 7."]);
    let xml = unpacked(&server, "a.xlsx");
    assert_has(&xml, &["<f>SUM(B2:B3)</f><v>0.3</v>", "<f>SUM(B4,B5:B5)</f><v>1.3</v>", "<f>SUM(B2:C2)</f>"]);
    assert!(!xml.contains("</f><v>9</v>"));
}

#[test]
fn a_name_that_starts_with_total_is_no_total() {
    let server = Server::start();
    let made = create(&server, "a.xlsx", "|x|a|\n|-|-|\n|p|1|\n|Total Wine|2|\n|Total sales|3|");
    assert_has(&made, &["totals as SUM formulas: 1"]);
    assert_has(&unpacked(&server, "a.xlsx"), &["<f>SUM(B2:B3)</f><v>3</v>"]);
}

#[test]
fn a_picture_is_found_from_the_workspace_or_from_the_document() {
    let server = Server::start();
    server.files.write("보고/현장 사진.png", png(40));
    for (path, part) in [
        ("보고/a.docx", "word/media/image1.png"),
        ("보고/a.hwpx", "BinData/image1.png"),
        ("보고/a.xlsx", "xl/media/image1.png"),
    ] {
        create(&server, path, "![현장](현장 사진.png)\n\n![](보고/현장%20사진.png)");
        assert_has(&unpacked(&server, path), &[part]);
    }
}

#[test]
fn a_picture_or_a_template_that_cannot_be_used_makes_no_file() {
    let server = Server::start();
    server.files.write_all(&[("a.png", "text"), (".env", "SECRET=1")]);
    server.files.write("t.hwpx", hwpx(""));
    let denied = server.attempt("read_file", json!({"path": ".env"})).unwrap();
    let cases = [
        (json!({"content": "![](a.png)"}), "invalid_argument"),
        (json!({"content": "![](https://example.invalid/a.png)"}), "invalid_argument"),
        (json!({"content": "![](missing.png)"}), "not_found"),
        (json!({"content": "![](.env)"}), text(&denied["error"]["code"])),
        (json!({"content": "a", "template": ".env"}), text(&denied["error"]["code"])),
        (json!({"content": "a", "template": "t.hwpx"}), "invalid_argument"),
        (json!({"content": "a\u{7}"}), "invalid_argument"),
        (json!({"content": "a", "path": "a.pdf"}), "unsupported_format"),
    ];
    for (arguments, code) in cases {
        server.refuses("create_document", with(json!({"path": "a.docx"}), arguments), code);
    }
    assert!(!server.files.exists("a.docx"));
}

#[test]
fn a_template_gives_its_page_but_not_its_body() {
    let server = Server::start();
    let cases = [
        ("docx", r#"w:top="1304""#, r#"w:top="2222""#),
        ("hwpx", r#"sideChar="-""#, r#"sideChar="~""#),
        ("xlsx", "<oddFooter>", "<oddFooter>대외비"),
    ];
    for (format, old, new) in cases {
        let (template, path) = (format!("t.{format}"), format!("a.{format}"));
        create(&server, &template, "# 옛제목\n\n[옛글](https://example.invalid/old)[^1]\n\n[^1]: 옛각주");
        server.files.write(&template, with_replaced(&server.files.bytes(&template), old, new));
        server.text("create_document", json!({"path": path, "content": REPORT, "template": template}));
        let xml = unpacked(&server, &path);
        assert_has(&xml, &[new]);
        assert!(!xml.contains('옛') && !xml.contains("example.invalid"), "{format}");
    }
}

#[test]
fn a_file_is_replaced_only_with_its_hash_while_it_is_closed() {
    let server = Server::start();
    let hash = server.files.write("a.docx", docx(""));
    let arguments = json!({"path": "a.docx", "content": "새 글"});
    server.refuses("create_document", arguments.clone(), "hash_required");
    server.refuses("create_document", with(arguments.clone(), json!({"expected_hash": sha256("")})), "stale_hash");
    server.files.write("~$a.docx", "");
    server.refuses("create_document", with(arguments, json!({"expected_hash": hash})), "file_in_use");
}

#[test]
fn a_replaced_file_comes_back_with_an_undo() {
    let server = Server::start();
    let hash = server.files.write("a.docx", docx(""));
    let written = server.text("create_document", json!({"path": "a.docx", "content": "새 글", "expected_hash": hash}));
    assert_has(&written, &["wrote a.docx"]);
    server.chat_undo(&written);
    assert_eq!(server.files.bytes("a.docx"), docx(""));
}

#[test]
fn a_total_is_not_called_wrong_for_counting_an_amount_that_is_a_text() {
    let server = Server::start();
    let content = "|월|손익|\n|-|-|\n|7월|8,000|\n|8월|△1,200|\n|합계|6,800|";
    assert_eq!(warnings(&server.text("create_document", json!({"path": "a.xlsx", "content": content}))), "");
}
