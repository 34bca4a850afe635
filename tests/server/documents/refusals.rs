//! What cannot be read says what it is, and harms nothing.

use super::samples::*;
use super::*;

#[track_caller]
pub fn check(server: &Server, name: &str, bytes: &[u8], code: &str, words: &str) {
    server.files.write(name, bytes);
    let message = server.refuses("read_file", json!({"path": name}), code);
    assert!(message.starts_with(name) && message.contains(words) && !message.contains("utf-16"), "{words}: {message}");
}

#[test]
fn a_password_and_an_unread_format_are_named() {
    let server = Server::start();
    check(&server, "a.xlsx", &compound(&[("EncryptedPackage", b"x")]), "password_protected", "XLSX");
    check(&server, "a.ods", &ods("<manifest:encryption-data/>", ""), "password_protected", "ODS");
    check(&server, "a.hwp", &hwp(2, "x"), "password_protected", "HWP");
    check(&server, "b.hwp", &hwp(4, "x"), "password_protected", "배포용");
    let encrypted = [("PowerPoint Document", &b"x"[..]), ("Current User", &words(&[0, 0, 0, 0xF3D1_C4DF]))];
    check(&server, "a.ppt", &compound(&encrypted), "password_protected", "PPT");
    let old = compound(&[("PowerPoint Document", b"x"), ("PersistentStorage Directory", b"x")]);
    check(&server, "b.ppt", &old, "unsupported_format", "PowerPoint 95");
    check(&server, "a.docx", &compound(&[("WordDocument", b"x")]), "damaged_file", "DOC file");
    check(
        &server,
        "a.odt",
        &zip(&[("mimetype", "application/vnd.oasis.opendocument.text")]),
        "unsupported_format",
        "ODT",
    );
    check(&server, "c.hwp", b"HWP Document File V3.00 \x1A\x01\x02\x03\x04\x05", "unsupported_format", "HWP 3");
    check(&server, "a.xls", b"\x09\x04\x06\0\0\0\x10\0", "unsupported_format", "Excel 4");
    check(&server, "a.doc", b"\xDB\xA5\x2D\0\x31\x40\x09\x04", "unsupported_format", "Word 2");
    check(&server, "a.7z", b"7z\xBC\xAF\x27\x1C\0\x04\0\0\0\0", "binary_file", "7z");
    check(&server, "b.docx", b"\x9B\0\0\x01\x02\x03\xFF", "damaged_file", "DRM");

    let wrapped = [b"Protected document. ".repeat(500), vec![0xFF; 9]].concat();
    server.files.write("c.docx", wrapped);
    assert_has(&server.refuses("read_file", json!({"path": "c.docx"}), "invalid_encoding"), &["DRM"]);
    // Web sites hand out such files, and Excel opens them.
    server.files.write("table.xls", "<table>");
    assert_eq!(server.read_lines(json!({"path": "table.xls"})), "1: <table>");
}

#[test]
fn what_the_text_lacks_is_said() {
    let server = Server::start();
    let objects = "It has embedded objects, which are not read.";
    let cut_section = [hwp_paragraph(0, "가"), hwp_paragraph(0, "나")].concat();
    for (file, warning) in [
        (docx("<w:p><w:new>낯선 글</w:new></w:p>"), "Some text in word/document.xml is not read, such as \"낯선 글\"."),
        (
            pptx_with(&[("가", None)], "<p:new>낯선 글</p:new>", &[]),
            "Some text in ppt/slides/slide1.xml is not read, such as \"낯선 글\".",
        ),
        (
            hwpx(&hangul_paragraph("<hp:new>낯선 글</hp:new>")),
            "Some text in Contents/section0.xml is not read, such as \"낯선 글\".",
        ),
        (docx_with("", &[("numbering", "<a>")]), "Its part word/numbering.xml is damaged, and is left out."),
        (
            pptx_with(&[("가", None)], r#"<c:chart r:id="r1"/>"#, &[("chart", "<a>")]),
            "Its part ppt/chart.xml is damaged, and is left out.",
        ),
        (pptx_with(&[("가", None), ("나", None)], "<a>", &[]), "Slide 2 is damaged, and is left out."),
        (
            hwp_with(0, &[], &cut_section[..cut_section.len() - 1]),
            "Section 1 is damaged, and some or all of it is left out.",
        ),
        (
            hwpx(&hangul_paragraph("<hp:t><hp:deleteBegin/>가</hp:t>")),
            "A tracked deletion has no end, so the rest of its section is left out.",
        ),
        (docx_with("", &[("image", "")]), "It has pictures, which are not read."),
        (hwpx(&hangul_paragraph("<hp:pic/>")), "It has pictures, which are not read."),
        (docx("<w:altChunk/>"), "It has embedded documents, which are not read."),
        (docx("<w:p><w:r><o:OLEObject/></w:r></w:p>"), objects),
        (pptx_with(&[("가", None)], "<p:oleObj/>", &[]), objects),
        (hwpx(&hangul_paragraph("<hp:ole/>")), objects),
        (doc("가\r", &[0x3C, 0x08, 1]), "Its hidden text is not read."),
        (
            doc_with_list("가\r", &[], 0),
            "Its automatic numbers, as of headings, are not read; a hyphen may stand for one.",
        ),
        (
            ppt(&[], &[ppt_record(4012, 0, &[0, 0, 0x80, 3, 0xFF, 0xFF, 1, 0, 3, 0, 1, 0])], ""),
            "The automatic numbers of its lists are not read.",
        ),
        (
            with_replaced(&pptx(&[("가", None)]), "Click to add title</a:t>", "</a:t><a:buAutoNum/>"),
            "The automatic numbers that a slide takes from its layout are not read.",
        ),
        (doc("\u{13} FORMCHECKBOX \u{15}\r", &[]), "Its check boxes and drop-down lists are not read."),
        (
            doc("(\r", &[0x09, 0x6A, 1, 0, 0x6D, 0xF0]),
            "Its inserted symbols, such as μ or ☑, are not read; \"(\" may stand for one.",
        ),
        (
            xlsx(&[("가", &text_cell("A1", "가")), ("나", "<c></v>")]),
            "Sheet 2 is damaged, and some or all of it is left out.",
        ),
    ] {
        server.files.write("a", file);
        assert_eq!(server.call("read_file", json!({"path": "a"}))["warnings"], json!([warning]));
    }
}

#[test]
fn a_file_that_is_cut_off_is_called_damaged_by_its_real_format() {
    let server = Server::start();
    for (format, whole) in [
        ("DOCX", docx(&word_paragraph("가"))),
        ("PPTX", pptx(&[("가", None)])),
        ("XLSX", xlsx(&[("가", "")])),
        ("HWPX", hwpx("")),
        ("ZIP", zip(&[("a", "a")])),
        ("Hancom", hwp(0, "가")),
        ("PNG", png(900)),
        ("JPEG", picture(900, 200, image::ImageFormat::Jpeg)),
    ] {
        check(&server, "cut", &whole[..whole.len() * 2 / 3], "damaged_file", format);
    }
    check(&server, "open", &with_replaced(&docx(""), "</w:body></w:document>", ""), "damaged_file", "cut off");
    check(&server, "twice", &docx_with("", &[("Document", "<a/>")]), "damaged_file", "two parts named");
    check(&server, "torn", &docx("<w:p><w:r></w:p>"), "damaged_file", "DOCX");
}

#[test]
fn a_file_that_claims_a_huge_size_is_refused_unopened() {
    let server = Server::start();
    let mut file = docx("");
    let name_at = memchr::memmem::rfind(&file, b"word/document.xml").unwrap();
    file[name_at - 22..name_at - 18].copy_from_slice(&(65u32 << 20).to_le_bytes());
    check(&server, "a.docx", &file, "file_too_large", "unpacks to 65 MiB, above the limit of 64 MiB");
    let mut file = picture(1, 1, image::ImageFormat::Gif);
    file[6..10].fill(0xFF);
    check(&server, "a.gif", &file, "file_too_large", "65535 by 65535");
}

#[test]
fn a_file_that_is_nested_too_deeply_is_refused() {
    let server = Server::start();
    let nested = |names: &[&str]| {
        let opening = String::from_iter(names.iter().map(|name| format!("<{name}>")));
        let closing = String::from_iter(names.iter().rev().map(|name| format!("</{name}>")));
        opening.repeat(100_000) + &closing.repeat(100_000)
    };
    let tables = nested(&["hp:tbl", "hp:tr", "hp:tc", "hp:subList", "hp:p", "hp:run"]);
    check(&server, "a.hwpx", &hwpx(&hangul_paragraph(&tables)), "damaged_file", "too deeply");
    check(&server, "a.docx", &docx(&nested(&["w:tbl", "w:tr", "w:tc"])), "damaged_file", "too deeply");
}

#[test]
fn a_reader_that_runs_out_of_memory_costs_one_call() {
    require!(cfg!(unix), "a limit on memory, which wine does not keep as Windows does");
    let server = Server::start();
    let megabyte = "x".repeat(1 << 20);
    let cells = format!(
        r#"<table:table-cell table:number-columns-repeated="2000" office:value-type="string" office:string-value="{megabyte}"/>"#
    );
    check(&server, "wide.ods", &ods("<manifest/>", &cells), "too_costly", "1024 MiB");
    assert_eq!(text_of(&server, "a.hwp", &hwp(0, "가"), "hwp"), "가\n");
    #[cfg(target_os = "linux")]
    assert!(server.peak_memory_mib() < 50, "{} MiB", server.peak_memory_mib());
}

#[test]
fn no_damage_to_a_file_is_more_than_a_refusal() {
    let (server, mut random) = (Server::start(), seeded(19));
    let binary = [hwp(0, "가"), xls("가"), doc("가\r", &[]), ppt(&ppt_text(0, "가"), &[], "나")];
    for whole in [pdf(&["가", "나"]), docx(&word_paragraph("가")), png(50)].into_iter().chain(binary) {
        for round in 0..if cfg!(windows) { 2 } else { 12 } {
            let mut file = whole.clone();
            for _ in 0..=round {
                file[random.usize(16..whole.len())] = random.u8(..);
            }
            server.files.write("a", &file);
            let result = server.attempt("read_file", json!({"path": "a"})).unwrap();
            let code = result["error"]["code"].as_str().unwrap_or("none");
            let expected = ["none", "damaged_file", "no_text", "unsupported_format", "too_costly", "file_too_large"];
            assert!(expected.contains(&code), "{result}");
        }
    }
}
