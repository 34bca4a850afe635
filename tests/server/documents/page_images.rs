//! A PDF's page comes as an image if that is asked for, or if it has no text.

use super::pictures::read_with_images;
use super::samples::*;
use super::*;

const ADVICE: &str = "If you see none, this chat drops images: tell the user, and do not guess.";
/// Only this corner of each page is shown, since a debug build draws slowly.
const CORNER: &str = "/CropBox[70 490 110 515]";

fn server_with(contents: &[&str], page: &str) -> Server {
    let server = Server::start();
    let entries = PdfEntries { page: &format!("{CORNER}{page}"), ..PdfEntries::default() };
    server.files.write("a.pdf", pdf_with(contents, &Vec::from_iter(0..contents.len()), entries));
    server
}

fn color_at(image: &[u8], x: u32, y: u32) -> [u8; 3] {
    image::load_from_memory(image).unwrap().to_rgb8().get_pixel(x, y).0
}

#[test]
fn a_page_comes_as_it_is_shown() {
    let red_on_the_left = pdf_latin(100, 500, "b") + "1 0 0 rg 0 0 90 800 re f";
    let server = server_with(&[&pdf_latin(72, 500, "a"), &red_on_the_left, ""], "/Rotate 90");
    let (facts, images) = read_with_images(&server, json!({"path": "a.pdf", "page": 2, "as_image": true}));
    assert_eq!(
        pick(&facts, &["format", "total_pages", "image_page", "next_page", "width", "height", "content", "warnings"]),
        json!(["pdf", 3, 2, 3, 100, 160, "", null])
    );
    assert_eq!([5, 90].map(|y| color_at(&images[0], 50, y)), [[255, 0, 0], [255; 3]]);
}

#[test]
fn a_scan_comes_as_an_image_and_the_text_says_so() {
    let server = server_with(&[PDF_PICTURE, PDF_PICTURE], "");
    let (_, images) = read_with_images(&server, json!({"path": "a.pdf"}));
    assert_eq!(color_at(&images[0], 50, 50), [b'x'; 3]);
    let result = server.send(
        "POST",
        &format!("/compact/mcp/{TOKEN}"),
        &[("content-type", "application/json")],
        &Client::message("tools/call", json!({"name": "read_file", "arguments": {"path": "a.pdf"}})),
    );
    let expected = format!(
        "# a.pdf, image/png, 160x100, sha256 {}\nPage 1 of 2 is attached as an image. {ADVICE}\n> more from page 2",
        short_sha256(server.files.bytes("a.pdf"))
    );
    assert_eq!(result.json()["result"]["content"][0]["text"], expected);
}

#[test]
fn a_read_that_starts_at_a_scanned_page_has_its_image_and_the_lines_after_it() {
    let server = server_with(&[&pdf_latin(72, 500, "a"), PDF_PICTURE, &pdf_latin(72, 500, "c")], "");
    let read = |more: Value| {
        let (facts, images) = read_with_images(&server, with(json!({"path": "a.pdf", "max_lines": 3}), more));
        json!([facts["content"], facts["image_page"], images.len()])
    };
    let from_second = "3: --- page 2 (picture) ---\n4: --- page 3 ---\n5: c";
    assert_eq!(read(json!({})), json!(["1: --- page 1 ---\n2: a\n3: --- page 2 (picture) ---", null, 0]));
    assert_eq!(read(json!({"page": 2})), json!([from_second, 2, 1]));
    assert_eq!(read(json!({"page": 2, "as_text": true})), json!([from_second, null, 0]));
}

#[test]
fn text_that_is_drawn_as_shapes_comes_as_an_image() {
    let server = server_with(&["72 495 m 75 510 l 78 495 l 76 495 l 75 500 l 74 495 l f"], "");
    assert_eq!(read_with_images(&server, json!({"path": "a.pdf"})).0["image_page"], 1);
}

#[test]
fn scans_and_photographs_come_together() {
    let server = server_with(&[PDF_PICTURE], "");
    server.files.write("b.png", png(3));
    let (facts, images) = read_with_images(&server, json!({"paths": ["a.pdf", "b.png", "a.pdf"]}));
    assert_eq!((column(&facts["files"], "width"), images.len()), (json!([160, 3, 160]), 3));
}

#[test]
fn korean_that_is_not_embedded_is_drawn_or_else_said_to_be_missing() {
    let server = server_with(&[&pdf_text("계약")], "");
    let (facts, images) = read_with_images(&server, json!({"path": "a.pdf", "as_image": true}));
    let has_ink = image::load_from_memory(&images[0]).unwrap().to_luma8().pixels().any(|pixel| pixel[0] < 100);
    match facts["warnings"][0].as_str() {
        Some(warning) => assert_has(warning, &["blank or wrong"]),
        None => assert!(has_ink),
    }
}

#[test]
fn a_letter_that_no_font_has_is_said_to_be_missing() {
    let server = Server::start();
    let fonts = "/T<</Subtype/Type1/BaseFont/Gulim/Encoding<</Differences[1/uniAC00]>>>>";
    let entries = PdfEntries { page: CORNER, fonts, ..PdfEntries::default() };
    server.files.write("a.pdf", pdf_with(&[r"BT /T 10 Tf 72 500 Td (a\001) Tj ET"], &[0], entries));
    let (facts, _) = read_with_images(&server, json!({"path": "a.pdf", "as_image": true}));
    assert_has(text(&facts["warnings"][0]), &["blank or wrong"]);
}

#[test]
fn a_field_that_is_left_to_the_viewer_to_draw_is_mentioned() {
    let server = Server::start();
    for (appearance, catalog) in [("", ""), ("/AP<<>>", "/AcroForm<</NeedAppearances true>>")] {
        let page = format!("{CORNER}/Annots[<</Subtype/Widget/T(sum)/V(500)/Rect[72 495 100 510]{appearance}>>]");
        server
            .files
            .write("a.pdf", pdf_with(&[""], &[0], PdfEntries { page: &page, catalog, ..PdfEntries::default() }));
        let (facts, _) = read_with_images(&server, json!({"path": "a.pdf", "as_image": true}));
        let warning = "The image may lack some filled-in fields or notes. Read the file's text too.";
        assert_eq!(facts["warnings"], json!([warning]));
    }
}

#[test]
fn a_page_past_the_end_is_refused() {
    let server = server_with(&[PDF_PICTURE], "");
    for as_image in [true, false] {
        let call = json!({"path": "a.pdf", "page": 2, "as_image": as_image});
        assert_has(&server.refuses("read_file", call, "invalid_argument"), &["a.pdf has only 1 page"]);
    }
}

#[test]
fn another_document_gives_its_text_and_says_why() {
    let server = Server::start();
    server.files.write("a.hwp", hwp(0, "가"));
    let read = server.call("read_file", json!({"path": "a.hwp", "as_image": true}));
    assert_eq!(
        pick(&read, &["content", "warnings"]),
        json!(["1: 가\n2: ", ["Only a PDF's pages can be given as images."]])
    );
}
