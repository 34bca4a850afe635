//! A PDF that cannot be read, or only in part, says why.

use super::refusals::check;
use super::samples::*;
use super::*;

#[test]
fn a_password_is_named() {
    let key = "00".repeat(32);
    let lock = format!("/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>/ID[<00><00>]");
    check(&Server::start(), "a.pdf", &pdf_of(&[&pdf_text("가")], &[0], &lock), "password_protected", "PDF");
}

#[test]
fn the_text_of_a_scan_is_refused() {
    let server = Server::start();
    server.files.write("a.pdf", pdf_of(&[PDF_PICTURE], &[0, 0], ""));
    assert_has(&server.refuses("read_file", json!({"path": "a.pdf", "as_text": true}), "no_text"), &["scan"]);
    assert_eq!(server.call("search_files", json!({"query": "a"}))["skipped_paths"], json!(["a.pdf (no_text)"]));
}

#[track_caller]
fn check_warning(file: &[u8], content: &str, warning: &str) {
    let server = Server::start();
    server.files.write("a", file);
    let read = server.call("read_file", json!({"path": "a", "as_text": true}));
    assert_eq!(pick(&read, &["content", "warnings"]), json!([content, [warning]]));
}

#[test]
fn the_pages_that_are_only_pictures_are_named() {
    let stamped = format!("{PDF_PICTURE} {}", pdf_text("스캔 앱"));
    check_warning(
        &pdf_of(&[&pdf_text("가"), PDF_PICTURE, &stamped, ""], &[0, 1, 2, 3], ""),
        "1: --- page 1 ---\n2: 가\n3: --- page 2 (picture) ---\n4: --- page 3 (picture) ---\n5: 스캔 앱\n\
         6: --- page 4 ---\n7: ",
        "Pages that are only pictures, such as scans: 2, 3. To see one, pass its `page` with `as_image`.",
    );
}

#[test]
fn a_long_line_at_the_edge_does_not_make_a_scan_pass_for_text() {
    let header = "Case 1:24-cv-01234 Document 7 Filed on March 15, 2024 Page 1 of 1";
    check_warning(
        &pdf_of(&[&format!("q 400 0 0 500 100 100 cm /I Do Q {}", pdf_latin(50, 780, header))], &[0], ""),
        &format!("1: --- page 1 (picture) ---\n2: {header}\n3: "),
        "Pages that are only pictures, such as scans: 1. To see one, pass its `page` with `as_image`.",
    );
}

#[test]
fn a_letter_that_its_font_does_not_name_is_marked() {
    let fonts = "/T<</Subtype/Type1/BaseFont/Odd/FirstChar 1/LastChar 1/Widths[500]/Encoding<</Differences[1/g7]>>>>";
    let content = r"BT /L 10 Tf 50 700 Td (5 ) Tj /T 10 Tf (\001) Tj /L 10 Tf (g) Tj ET";
    check_warning(
        &pdf_with(&[content], &[0], PdfEntries { fonts, ..PdfEntries::default() }),
        "1: --- page 1 ---\n2: 5 \u{fffd}g\n3: ",
        "Pages whose text is partly missing or wrong, since a font does not say which letters it draws: 1. To see one, \
         pass its `page` with `as_image`.",
    );
}

#[test]
fn the_code_that_hancom_writes_for_any_of_its_own_characters_is_an_unknown_letter() {
    let fonts =
        "/T<</Subtype/Type1/BaseFont/Batang/FirstChar 1/LastChar 1/Widths[900]/Encoding<</Differences[1/uniF000]>>>>";
    let content = r"BT /T 10 Tf 50 700 Td (\001) Tj /L 10 Tf ( Aims) Tj ET";
    check_warning(
        &pdf_with(&[content], &[0], PdfEntries { fonts, ..PdfEntries::default() }),
        "1: --- page 1 ---\n2: \u{fffd} Aims\n3: ",
        "Pages whose text is partly missing or wrong, since a font does not say which letters it draws: 1. To see one, \
         pass its `page` with `as_image`.",
    );
}

#[test]
fn a_page_that_cannot_be_parsed_to_its_end_is_named() {
    let content = [&pdf_latin(50, 700, "start"), "(oops) l ", &pdf_latin(50, 600, "lost")].concat();
    check_warning(&pdf_of(&[&content], &[0], ""), "1: --- page 1 ---\n2: start\n3: ", "Pages that are damaged: 1.");
}

#[test]
fn a_page_that_is_missing_is_mentioned() {
    let file = String::from_utf8(pdf(&["가", "나"])).unwrap().replace("8 0 R ]", "9 0 R ]");
    let warning = "The file is damaged, and some pages may be missing.";
    check_warning(file.as_bytes(), "1: --- page 1 ---\n2: 가\n3: ", warning);
}

#[test]
fn a_file_that_is_cut_off_is_called_damaged() {
    check(&Server::start(), "cut", &pdf(&["가"])[..60], "damaged_file", "PDF");
}

#[test]
fn an_entry_that_is_nested_without_end_does_not_stop_the_reading() {
    let arrays = format!("/Deep {}{}", "[".repeat(200_000), "]".repeat(200_000));
    let file = pdf_of(&[&pdf_text("가")], &[0], &arrays);
    assert_eq!(text_of(&Server::start(), "a.pdf", &file, "pdf"), "--- page 1 ---\n가\n");
}
