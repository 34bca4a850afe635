//! The text of a PDF.

use super::*;

#[track_caller]
fn check(content: &str, expected: &[&str]) {
    check_with(content, PdfEntries::default(), expected);
}

/// `expected` are the lines of the one page.
#[track_caller]
fn check_with(content: &str, entries: PdfEntries<'_>, expected: &[&str]) {
    let text = text_of(&Server::start(), "a.pdf", &pdf_with(&[content], &[0], entries), "pdf");
    assert_eq!(Vec::from_iter(text.lines().skip(1)), expected);
}

/// Lines one under the other, from the height of 700 down.
fn lines(left: u32, texts: &[&str]) -> String {
    texts.iter().zip(0..).map(|(text, index)| pdf_latin(left, 700 - 12 * index, text)).collect()
}

/// Draws a row after a row, 20 points apart, from the height of 700 down. The columns start at 50, 200 and 350.
fn cells(rows: &[[&str; 3]]) -> String {
    let mut content = String::new();
    for (row, height) in rows.iter().zip((0..=700).rev().step_by(20)) {
        content.extend(row.iter().zip([50, 200, 350]).map(|(text, left)| pdf_latin(left, height, text)));
    }
    content
}

/// The rules of a table with the columns that `cells` has.
fn grid(heights: &[u32]) -> String {
    let (top, bottom) = (heights[0], heights[heights.len() - 1]);
    let across = heights.iter().map(|height| format!("45 {height} m 495 {height} l S\n"));
    across.chain([45, 195, 345, 495].map(|left| format!("{left} {top} m {left} {bottom} l S\n"))).collect()
}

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
    assert_eq!(text_of(&server, "a.pdf", &file, "pdf"), "--- page 1 ---\n+ 500\n입금\n- 500\n");
}

#[test]
fn a_turned_page_is_read_as_it_is_shown() {
    let table = grid(&[715, 695, 675]) + &cells(&[["name", "date", "sum"], ["Kim", "", "500"]]);
    // Each matrix draws the table so that it is upright once the page is turned.
    for (degrees, matrix) in [(90, "0 1 -1 0 750 0"), (180, "-1 0 0 -1 600 800"), (270, "0 -1 1 0 -200 800")] {
        let entries = PdfEntries { page: &format!("/Rotate {degrees}"), ..PdfEntries::default() };
        check_with(&format!("{matrix} cm {table}"), entries, &["| name | date | sum |", "| Kim | | 500 |"]);
    }
}

#[test]
fn text_that_runs_another_way_stays_whole_and_comes_last() {
    let watermark = "BT /L 10 Tf 0.7 0.7 -0.7 0.7 60 680 Tm (DRAFT) Tj ET ";
    let margin = "BT /L 10 Tf 0 1 -1 0 30 680 Tm (Form 12-B) Tj ET ";
    check(
        &[watermark, margin, &lines(50, &["first line", "second"])].concat(),
        &["first line", "second", "Form 12-B", "DRAFT"],
    );
}

#[test]
fn a_ligature_is_spelt_out() {
    let fonts = "/T<</Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi/f_f]>>>>";
    let entries = PdfEntries { fonts, ..PdfEntries::default() };
    check_with(r"BT /T 10 Tf 50 700 Td (\001nal o\002er) Tj ET", entries, &["final offer"]);
}

#[test]
fn the_private_codes_of_symbol_fonts_are_read_as_what_they_draw() {
    let letters = "begincmap 1 begincodespacerange <0000> <FFFF> endcodespacerange \
                   2 beginbfchar <0001> <F06D> <0002> <F0FE> endbfchar endcmap";
    let font = |name: &str| {
        format!(
            "/{name}<</Subtype/Type0/BaseFont/ABCDEF+{name}/Encoding/Identity-H/ToUnicode 6 0 R/DescendantFonts[<<>>]>>"
        )
    };
    let fonts = font("SymbolMT") + &font("Wingdings-Regular");
    let content = "BT /Wingdings-Regular 10 Tf 50 700 Td <0002> Tj /L 10 Tf ( 5 ) Tj /SymbolMT 10 Tf <0001> Tj ET";
    let file = pdf_with(&[content, letters], &[0], PdfEntries { fonts: &fonts, ..PdfEntries::default() });
    assert_eq!(text_of(&Server::start(), "a.pdf", &file, "pdf"), "--- page 1 ---\n☑ 5 μ\n");
}

#[test]
fn a_narrow_gap_is_a_space_only_where_it_is_drawn() {
    check(&(pdf_line(700, "정보_통신") + &pdf_line(600, "정보통신기술")), &["정보 통신", "정보통신기술"]);
}

#[test]
fn spaced_out_letters_are_one_word_but_spaced_out_digits_are_no_number() {
    check(&format!("3 Tc {}", lines(50, &["INVOICE", "50005"])), &["INVOICE", "5 0 0 0 5"]);
}

#[test]
fn words_are_parted_by_the_widths_that_the_file_gives_to_a_font_that_it_lacks() {
    let fonts = "/T<</Subtype/TrueType/BaseFont/Gulim/FirstChar 105/LastChar 105/Widths[900]>>";
    let entries = PdfEntries { fonts, ..PdfEntries::default() };
    check_with("BT /T 10 Tf 50 700 Td [(ii) -300 (i)] TJ ET", entries, &["ii i"]);
}

#[test]
fn an_exponent_does_not_become_a_digit() {
    check("BT /L 10 Tf 50 700 Td (10) Tj /L 7 Tf 4 Ts (6) Tj ET", &["10<sup>6</sup>"]);
}

#[test]
fn a_raised_numeral_is_marked_before_a_number_and_after_a_bracket() {
    check("BT /L 7 Tf 50 700 Td 4 Ts (3) Tj /L 10 Tf 0 Ts (500) Tj ET", &["<sup>3</sup>500"]);
    check("BT /L 10 Tf 50 700 Td ((1+r)) Tj /L 7 Tf 4 Ts (2) Tj ET", &["(1+r)<sup>2</sup>"]);
}

#[test]
fn struck_text_is_marked_but_not_text_that_is_underlined_or_crossed() {
    let text = pdf_latin(50, 700, "pay 500 won 400");
    check(&format!("{text} 68.9 703 m 106.7 703 l S"), &["pay ~~500 won~~ 400"]);
    check(&format!("{text} 50 703 76.15 0.5 re f"), &["~~pay 500 won 400~~"]);
    check(&format!("{text} 68.9 699 m 106.7 699 l S 20 703 m 300 703 l S"), &["pay 500 won 400"]);
    check(&format!("{text} 53 703 m 71.5 703 l S"), &["pay 500 won 400"]);
}

#[test]
fn the_gap_that_word_leaves_around_digits_in_korean_is_no_space() {
    check(&pdf_text("보호법 제_15_조에 따라"), &["보호법 제15조에 따라"]);
    check(&pdf_text("모두 13종_18억"), &["모두 13종 18억"]);
    check(&pdf_text("a b 필요한_TFTP_부팅_파일"), &["a b 필요한 TFTP 부팅 파일"]);
    check(&pdf_text("보호법_15_조"), &["보호법 15 조"]);
}

#[test]
fn an_accent_that_is_drawn_over_a_letter_joins_it() {
    check(r"BT /L 10 Tf 50 700 Td [(caf) -110 (\302) 443 (e)] TJ ET", &["café"]);
}

#[test]
fn text_that_is_drawn_twice_to_look_bold_is_read_once() {
    let word = pdf_latin(50, 700, "Bill 1100");
    check(&format!("{word} 1 0 0 1 0.3 0 cm {word}"), &["Bill 1100"]);
}

#[test]
fn a_number_over_an_overflowing_text_keeps_every_digit() {
    check(&(pdf_latin(50, 700, "12345 67") + &pdf_latin(50, 700, "92999")), &["12345 67 92999"]);
}

#[test]
fn the_text_that_a_span_stands_for_takes_the_place_of_its_glyphs() {
    check("BT /L 10 Tf 50 700 Td (5 ) Tj /Span<</ActualText<FEFF03BC>>>BDC (m) Tj EMC (g) Tj ET", &["5 μg"]);
}

#[test]
fn hebrew_is_in_the_order_in_which_it_is_typed() {
    let fonts = "/T<</Subtype/Type1/BaseFont/David/FirstChar 1/LastChar 3/Widths[500 500 500]\
                 /Encoding<</Differences[1/uni05D0/uni05D1/uni05D2]>>>>";
    let entries = PdfEntries { fonts, ..PdfEntries::default() };
    check_with(r"BT /L 10 Tf 50 700 Td (12 ) Tj /T 10 Tf (\003\002\001) Tj ET", entries, &["\u{5d0}\u{5d1}\u{5d2} 12"]);
}

#[test]
fn larger_letters_are_a_heading() {
    let title = "BT /L 20 Tf 50 760 Td (Lease) Tj /L 14 Tf 0 -30 Td (Term) Tj ET ";
    check(
        &[title, &pdf_latin(50, 700, "It runs for a year.")].concat(),
        &["# Lease", "## Term", "It runs for a year."],
    );
}

#[test]
fn the_lines_of_a_paragraph_are_joined() {
    let texts = ["The tenant pays the rent on the first of", "each month, into the account men-", "tioned.", "Signed"];
    check(
        &lines(50, &texts),
        &["The tenant pays the rent on the first of each month, into the account mentioned.", "Signed"],
    );
}

#[test]
fn a_korean_word_is_joined_across_lines_if_the_spaces_at_their_ends_are_drawn() {
    let texts =
        ["임차인은 매월 첫날에 정해진 ", "임대료를 아래의 계좌로 전부 ", "보내며 늦어지면 다음의 위약", "금을 낸다"];
    let page = String::from_iter(texts.iter().zip(0..).map(|(text, index)| pdf_line(700 - 18 * index, text)));
    check(&page, &[&texts.concat()]);
}

#[test]
fn a_korean_line_that_does_not_draw_all_its_spaces_ends_in_one() {
    let texts = [
        "임차인은 매월 첫날에 정해진 ",
        "임대료를 아래의 계좌로 전부 ",
        "보내며_늦어지면 아래에 적은 다음의",
        "돈을 낸다",
    ];
    let page = String::from_iter(texts.iter().zip(0..).map(|(text, index)| pdf_line(700 - 18 * index, text)));
    check(
        &page,
        &["임차인은 매월 첫날에 정해진 임대료를 아래의 계좌로 전부 보내며 늦어지면 아래에 적은 다음의 돈을 낸다"],
    );
}

#[test]
fn lines_of_figures_are_never_joined() {
    let texts = ["Rent for the month of January was 500", "Paid 2024-01-31 12,500 by transfer", "Next", "0", "0"];
    check(&lines(50, &texts), &texts);
}

#[test]
fn columns_of_prose_are_read_one_after_the_other() {
    let (left, right) = (
        ["One is the first line here.", "Two is the second line.", "Three is the last line."],
        ["Four is on the right side.", "Five follows under that.", "Six ends the second one."],
    );
    let title = "A title that stands above both of the two columns";
    let page = [lines(50, &left), lines(200, &right), pdf_latin(50, 750, title)].concat();
    check(&page, &[&[title], &left[..], &right].concat());
}

#[test]
fn a_table_without_rules_keeps_its_rows_and_its_empty_cells() {
    let rows = [
        ["What the money was for", "Who was paid the money", "Sum"],
        ["Rent for the month of May", "The owner of the building", "500"],
        ["and for the storeroom", "", ""],
        ["Interest on the deposit", "", "0"],
        ["Repairs to the front door", "A carpenter from the town", "70"],
    ];
    let expected = rows.map(|row| format!("| {} |", row.join(" | ")).replace("  ", " "));
    check(&cells(&rows), &expected.each_ref().map(String::as_str));
}

#[test]
fn a_table_that_is_drawn_by_columns_keeps_its_rows() {
    let page = lines(50, &["Rent for the month of May", "Interest on the deposit", "Repairs to the door"])
        + &lines(300, &["500", "0", "70"]);
    check(
        &page,
        &["| Rent for the month of May | 500 |", "| Interest on the deposit | 0 |", "| Repairs to the door | 70 |"],
    );
}

#[test]
fn a_cell_between_rules_keeps_its_lines() {
    let page = grid(&[715, 695, 655]) + &cells(&[["Item", "Note", "Sum"], ["Rent", "May", "500"], ["", "June", ""]]);
    check(&page, &["| Item | Note | Sum |", "| Rent | May<br>June | 500 |"]);
}

#[test]
fn entries_with_no_rule_between_them_are_rows() {
    let page = grid(&[715, 695, 655]) + &cells(&[["Item", "In", "Out"], ["Rent", "500", ""], ["Tax", "", "70"]]);
    check(&page, &["| Item | In | Out |", "| Rent | 500 | |", "| Tax | | 70 |"]);
}

#[test]
fn a_row_whose_cells_are_centred_stays_one_row() {
    let page =
        grid(&[715, 670]) + &pdf_latin(50, 694, "Rent") + &lines(200, &["500", "(10%)"]) + &lines(350, &["70", "(2%)"]);
    check(&page, &["| Rent | 500<br>(10%) | 70<br>(2%) |"]);
}

#[test]
fn rows_below_a_ruled_head_keep_its_columns() {
    let rules = grid(&[715, 695]) + "45 695 m 45 610 l 495 610 l 495 695 l S ";
    let long = "Repairs to the front door of the storeroom";
    let rows = [["Item", "In", "Out"], ["Rent", "", "500"], ["Tax", "", "70"], ["Fee", "", "5"], [long, "", "9"]];
    let expected = rows.map(|row| format!("| {} |", row.join(" | ")).replace("  ", " "));
    check(&(rules + &cells(&rows)), &expected.each_ref().map(String::as_str));
}

#[test]
fn a_rule_parts_numbers_that_almost_touch() {
    check(&(grid(&[715, 695]) + "BT /L 10 Tf 177.8 700 Td [(500) -100 (70)] TJ ET"), &["| 500 | 70 |"]);
}

#[test]
fn the_stripes_of_a_gradient_are_no_rules() {
    let stripes = String::from_iter((50..190).step_by(2).map(|left| format!("{left} 695 2 20 re f\n")));
    check(
        &(grid(&[716, 694]) + &stripes + &cells(&[["Our aim for the year", "500", ""]])),
        &["| Our aim for the year | 500 |"],
    );
}

#[test]
fn a_squeezed_line_keeps_its_word_gaps() {
    check("BT /F 10 Tf -4.3 Tc 50 700 Td [<C0ACC804> -280 <BC0F> -280 <ACC4D68D>] TJ ET", &["사전 및 계획"]);
    check("BT /F 12 Tf -2.4 Tc 50 700 Td [<C0ACC804AC1CD3B8> -280 <ACC4D68DC218B9BD>] TJ ET", &["사전개편 계획수립"]);
}

#[test]
fn figures_in_one_cell_are_parted_by_a_tab() {
    let row = cells(&[["500", "Rent", ""]]) + &pdf_latin(100, 700, "000");
    check(&(grid(&[715, 695]) + &row), &["| 500\t000 | Rent |"]);
}

#[test]
fn a_comment_is_read_and_marked() {
    let page = "/Annots[<</Subtype/Text/T<FEFFAE40>/Contents(Too\\rlow \\204 ask)>><</Subtype/Link/Contents(A link)>>]";
    let entries = PdfEntries { page, ..PdfEntries::default() };
    check_with(&pdf_latin(50, 700, "500"), entries, &["500", "[comment by 김: Too low — ask]"]);
}

#[test]
fn the_fields_that_are_filled_in_follow_the_pages() {
    let catalog = "/AcroForm<</Fields[<</T(payer)/Kids[<</T(name)/V<FEFFAE40>>><</T(phone)/V()>>]>>\
                   <</T(agrees)/V/Yes>><</T(objects)/V/Off>><</T(days)/V[(Mon)(Tue)]>>]>>";
    let expected =
        ["--- form fields, of all pages ---", "| payer.name | 김 |", "| agrees | Yes |", "| days | Mon, Tue |"];
    check_with("", PdfEntries { catalog, ..PdfEntries::default() }, &expected);
}

#[test]
fn a_pdf_is_found_after_a_preamble() {
    let server = Server::start();
    let file = pdf_of(&[&(pdf_text("계약") + "%é")], &[0], "");
    // A real file has bytes that are no text.
    let file = Vec::from_iter(file.iter().map(|byte| if byte.is_ascii() { *byte } else { 0xE2 }));
    for preamble in [&b"converter 1.0 started\n"[..], b"HTTP/1.1 200 OK\r\n\r\n", b"\0\x05a.pdf\0\0"] {
        assert_eq!(text_of(&server, "a.pdf", &[preamble, &file].concat(), "pdf"), "--- page 1 ---\n계약\n");
    }
}

#[test]
fn a_text_that_quotes_a_pdf_stays_text() {
    let server = Server::start();
    server.files.write("notes.md", [b"A PDF looks like this:\n", &pdf(&["계약"])[..]].concat());
    assert_eq!(
        server.read_lines(json!({"path": "notes.md", "max_lines": 2})),
        "1: A PDF looks like this:\n2: %PDF-1.4"
    );
}

#[test]
fn a_page_with_more_of_a_picture_than_a_logo_is_marked() {
    let [figure, logo] = [300, 60].map(|side| format!("q {side} 0 0 {side} 50 50 cm /I Do Q {}", pdf_text("매출")));
    assert_eq!(
        text_of(&Server::start(), "a.pdf", &pdf_of(&[&figure, &logo], &[0, 1], ""), "pdf"),
        "--- page 1 (text and pictures) ---\n매출\n--- page 2 ---\n매출\n"
    );
}
