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
fn a_scan_is_named() {
    check(&Server::start(), "b.pdf", &pdf_of(&[PDF_PICTURE], &[0, 0], ""), "no_text", "scan");
}

#[test]
fn the_pages_that_are_only_pictures_are_named() {
    let server = Server::start();
    let stamped = format!("{PDF_PICTURE} {}", pdf_text("스캔 앱"));
    server.files.write("a", pdf_of(&[&pdf_text("가"), PDF_PICTURE, &stamped], &[0, 1, 2], ""));
    let read = server.call("read_file", json!({"path": "a"}));
    assert_eq!(read["warnings"], json!(["Pages that are only pictures, such as scans: 2, 3."]));
}

#[test]
fn a_file_that_is_cut_off_is_called_damaged() {
    check(&Server::start(), "cut", &pdf(&["가"])[..60], "damaged_file", "PDF");
}

#[test]
fn a_file_that_overflows_the_readers_stack_is_refused() {
    require!(cfg!(unix), "a stack that overflows as it does outside wine");
    let arrays = format!("/Deep {}{}", "[".repeat(200_000), "]".repeat(200_000));
    check(&Server::start(), "a.pdf", &pdf_of(&[&pdf_text("가")], &[0], &arrays), "too_costly", "too deeply");
}
