//! The text of each format.

mod hancom;
mod pdf;
mod sheets;
mod slides;
mod word;

use super::samples::*;
use super::*;

/// Checks a file's text, and that nothing is said to be missing from it.
#[track_caller]
fn check_whole(file: &[u8], format: &str, expected: &str) {
    let server = Server::start();
    assert_eq!(text_of(&server, "a", file, format), expected);
    assert_eq!(server.call("read_file", json!({"path": "a"}))["warnings"], Value::Null);
}

#[test]
fn a_zip_lists_korean_names_however_they_were_stored() {
    let server = Server::start();
    let from_macos = "\u{1112}\u{1161}\u{11ab}.txt";
    assert_eq!(
        text_of(&server, "a.zip", &zip(&[("글/a\nb", "abc"), (from_macos, "")]), "zip"),
        "글/a b, 3 bytes\n한.txt, 0 bytes\n"
    );
    let mut from_windows = zip(&[("@@@@.txt", "")]);
    while let Some(at) = memchr::memmem::find(&from_windows, b"@@@@") {
        from_windows[at..at + 4].copy_from_slice(b"\xC7\xD1\xB1\xDB");
    }
    server.files.write("b.zip", from_windows);
    assert_has(text(&server.call("read_file", json!({"path": "b.zip"}))["warnings"][0]), &["`encoding`"]);
    let read = server.call("read_file", json!({"path": "b.zip", "encoding": "euc-kr"}));
    assert_eq!(pick(&read, &["content", "warnings"]), json!(["1: 한글.txt, 0 bytes\n2: ", null]));
}

#[test]
fn a_notebook_is_json_unless_its_text_is_asked_for() {
    let server = Server::start();
    let outputs = json!([
        {"output_type": "stream", "text": ["1%\r100%\n", "done\n"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/html": "<b>", "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u{1b}[31mE\u{1b}[0m: v"]},
    ]);
    let cells = json!([
        {"cell_type": "markdown", "source": "# 분석"},
        {"cell_type": "code", "source": ["if a:\n", "\n", "    b()"], "outputs": outputs},
    ]);
    let file = json!({"cells": cells}).to_string();
    let expected = "--- cell 1 (markdown) ---\n# 분석\n--- cell 2 (code) ---\nif a:\n\n    b()\n--- output ---\n100%\ndone\n<Figure>\n[image/png is left out]\nE: v\n";
    for saved in [file.clone().into_bytes(), format!("\u{feff}{file}\r\n").into_bytes(), utf16(&file)] {
        assert_eq!(text_of(&server, "a.ipynb", &saved, "ipynb"), expected);
    }
    let read = server.call("read_file", json!({"path": "a.ipynb"}));
    assert_eq!(pick(&read, &["content", "format"]), json!([format!("1: {file}"), null]));
    server.files.write_all(&[("b.ipynb", "{"), ("b.txt", "{")]);
    server.refuses("read_file", json!({"path": "b.ipynb", "as_text": true}), "damaged_file");
    assert_eq!(server.read_lines(json!({"path": "b.txt", "as_text": true, "page": 1})), "1: {");
}
