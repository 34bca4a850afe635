//! The text of a Hancom file.

use super::*;

#[track_caller]
fn check(content: &str, expected: &str) {
    check_whole(&hwpx(&hangul_paragraph(content)), "hwpx", expected);
}

#[track_caller]
fn check_binary(shapes: &[u8], body: &[Vec<u8>], expected: &str) {
    check_whole(&hwp_with(0, shapes, &body.concat()), "hwp", expected);
}

fn list(content: &str) -> String {
    format!("<hp:subList>{}</hp:subList>", hangul_paragraph(content))
}

fn table(cells: &[&str]) -> String {
    let cells = String::from_iter(cells.iter().map(|content| format!("<hp:tc>{}</hp:tc>", list(content))));
    format!("<hp:tbl><hp:tr>{cells}</hp:tr></hp:tbl>")
}

/// A control code with its data, as it stands in a binary paragraph's text.
fn wide(code: char) -> String {
    format!("{code}xxxxxx{code}")
}

fn control(kind: &str, data: &[u8]) -> Vec<u8> {
    hwp_record(71, 1, &[&Vec::from_iter(kind.bytes().rev()), data].concat())
}

fn binary_list(level: u32, data: &[u8], text: &str) -> Vec<u8> {
    [hwp_record(72, level, data), hwp_paragraph(level, text)].concat()
}

#[test]
fn both_hancom_formats_are_read() {
    let server = Server::start();
    let line = |text: &str| hangul_paragraph(&format!("<hp:t>{text}</hp:t>"));
    let cell = |text: &str| format!("<hp:tc><hp:subList>{}</hp:subList></hp:tc>", line(text));
    let table = hangul_paragraph(&format!("<hp:tbl><hp:tr>{}{}</hp:tr></hp:tbl>", cell("성명"), cell("부서")));
    assert_eq!(text_of(&server, "a.hwpx", &hwpx(&(line("공문") + &table)), "hwpx"), "공문\n| 성명 | 부서 |\n");
    let aside = |name: &str, text: &str| format!("<hp:{name}><hp:subList>{}</hp:subList></hp:{name}>", line(text));
    let body = [
        hangul_paragraph("<hp:t>답</hp:t><hp:equation><hp:script>a over b</hp:script></hp:equation>"),
        line("가<hp:lineBreak/>나<hp:fwSpace/>다<hp:nbSpace/>&amp;<hp:deleteBegin/>옛<hp:deleteEnd/>라"),
        hangul_paragraph(&format!("<hp:ctrl>{}</hp:ctrl>", aside("header", "머리말"))),
        hangul_paragraph(&format!("<hp:t>앞</hp:t><hp:ctrl>{}</hp:ctrl><hp:t>뒤</hp:t>", aside("footNote", "각주"))),
        hangul_paragraph(&format!(
            "<hp:tbl>{}<hp:tr>{}</hp:tr></hp:tbl>",
            aside("caption", r#"표 <hp:autoNum num="1"/>"#),
            cell("칸")
        )),
    ];
    assert_eq!(
        text_of(&server, "b.hwpx", &hwpx(&body.concat()), "hwpx"),
        "답[equation: a over b]\n가\n나 다 &라\n[header: 머리말]\n앞[note: 각주]뒤\n[caption: 표 1]\n| 칸 |\n"
    );
    assert_eq!(text_of(&server, "a.hwp", &hwp(0, "보도 자료"), "hwp"), "보도 자료\n");
}

#[test]
fn a_paragraph_goes_on_after_whatever_stands_in_it() {
    let inner = list("<hp:t>안</hp:t>");
    let text_box = format!(
        "<hp:rect><hp:shapeComment>사각형입니다.</hp:shapeComment><hp:drawText>{inner}</hp:drawText></hp:rect>"
    );
    let author = r#"<hp:parameters><hp:stringParam name="Author">김</hp:stringParam></hp:parameters>"#;
    let objects = [
        text_box.clone(),
        format!("<hp:container>{text_box}{text_box}</hp:container>"),
        format!(r#"<hp:ctrl><hp:fieldBegin type="MEMO">{author}{inner}</hp:fieldBegin><hp:fieldEnd/></hp:ctrl>"#),
        format!("<hp:ctrl><hp:hiddenComment>{inner}</hp:hiddenComment></hp:ctrl>"),
    ];
    check(
        &objects.map(|object| object + "<hp:t>뒤</hp:t>").concat(),
        "[text box: 안]뒤[text box: 안][text box: 안]뒤[memo by 김: 안]뒤[hidden comment: 안]뒤\n",
    );
    let picture = format!("<hp:t>앞</hp:t><hp:pic><hp:caption>{inner}</hp:caption></hp:pic><hp:t>뒤</hp:t>");
    assert_eq!(text_of(&Server::start(), "a", &hwpx(&hangul_paragraph(&picture)), "hwpx"), "앞\n[caption: 안]\n뒤\n");
}

#[test]
fn tables_in_a_cell_stay_in_their_places() {
    let cell = [table(&["<hp:t>1월</hp:t>"]), "<hp:t>부터</hp:t>".to_owned(), table(&["<hp:t>6월</hp:t>"])].concat();
    check(
        &table(&["<hp:t>기간</hp:t>", &cell]),
        "| 기간 | <table><tr><td>1월</table>부터<table><tr><td>6월</table> |\n",
    );
}

#[test]
fn letters_that_are_not_stored_as_text_are_read() {
    let content = [
        "<hp:dutmal><hp:mainText>본말</hp:mainText><hp:subText>덧말</hp:subText></hp:dutmal>",
        r#"<hp:compose composeText="12"/><hp:textart text="글맵시"/>"#,
        "<hp:t>\u{f0fe}</hp:t>",
    ];
    check(&content.concat(), "본말[ruby: 덧말](12)[text box: 글맵시]☑\n");
}

#[test]
fn hancoms_private_characters_are_read_as_what_they_draw() {
    check("<hp:t>\u{f02b1} \u{f0854}법\u{f0855} \u{f02cf}</hp:t>", "① 《법》 ❷\n");
    let body = [hwp_paragraph(0, &(wide('\u{17}') + "500원")), control("tcps", &hwp_string("\u{f028a}\u{f0293}"))];
    check_binary(&[], &body, "(21)500원\n");
}

#[test]
fn form_fields_have_their_names_and_their_states() {
    let field = |text: &str| {
        let command = r#"<hp:stringParam name="Command">Clickhere:set:9:Direction:wstring:2:이름 </hp:stringParam>"#;
        format!(
            r#"<hp:ctrl><hp:fieldBegin type="CLICK_HERE" name="성명"><hp:parameters>{command}</hp:parameters></hp:fieldBegin></hp:ctrl><hp:t>{text}</hp:t><hp:ctrl><hp:fieldEnd/></hp:ctrl>"#
        )
    };
    let controls =
        r#"<hp:checkBtn name="a" caption="동의" value="CHECKED"/><hp:edit name="b"><hp:text>12</hp:text></hp:edit>"#;
    let named_cell = table(&[""]).replace("<hp:tc>", r#"<hp:tc name="칸">"#);
    check(
        &[&field("이름"), &field("홍길동"), controls, &named_cell].concat(),
        "[empty field 성명: 이름][field 성명: 홍길동][field a: ☑ 동의][field b: 12]\n| [field 칸: ] |\n",
    );
}

#[test]
fn paragraphs_and_letters_have_their_shapes() {
    let shapes = [
        r#"<hh:charPr id="1"><hh:supscript/></hh:charPr><hh:charPr id="2"><hh:strikeout shape="SOLID"/></hh:charPr>"#,
        r#"<hh:charPr id="3"><hh:strikeout shape="3D"/></hh:charPr>"#,
        r#"<hh:numbering id="1"><hh:paraHead level="1" start="3">제^1조</hh:paraHead>"#,
        r#"<hh:paraHead level="2" numFormat="HANGUL_SYLLABLE">^2.</hh:paraHead></hh:numbering>"#,
        "<hh:bullet id=\"1\" char=\"\u{f06c}\"/>",
        r#"<hh:paraPr id="1"><hh:heading type="OUTLINE" level="0"/></hh:paraPr>"#,
        r#"<hh:paraPr id="2"><hh:heading type="NUMBER" idRef="1" level="1"/></hh:paraPr>"#,
        r#"<hh:paraPr id="3"><hh:heading type="BULLET" idRef="1"/></hh:paraPr>"#,
    ];
    let mut body = hangul_paragraph(r#"<hp:secPr outlineShapeIDRef="1"/>"#);
    for (shape, look) in [(1, 0), (2, 1), (2, 2), (3, 3), (1, 0), (2, 0)] {
        body += &format!(r#"<hp:p paraPrIDRef="{shape}"><hp:run charPrIDRef="{look}"><hp:t>글</hp:t></hp:run></hp:p>"#);
    }
    let expected = "# 제3조 글\n가. <sup>글</sup>\n나. ~~글~~\n● 글\n# 제4조 글\n가. 글\n";
    check_whole(&hwpx_with(&body, &shapes.concat()), "hwpx", expected);
}

#[test]
fn a_manifest_may_name_a_section_from_its_own_folder() {
    let file = with_replaced(&hwpx(&hangul_paragraph("<hp:t>가</hp:t>")), "href=\"Contents/", "href=\"");
    check_whole(&with_replaced(&file, "section0.xml", "section7.xml"), "hwpx", "가\n");
}

#[test]
fn each_control_code_has_its_true_width() {
    let mut text = String::new();
    for code in ('\0'..' ').filter(|code| *code != '\r') {
        text += &if matches!(code, '\0' | '\n' | '\u{18}'..) { code.to_string() } else { wide(code) };
        text += &format!("{}", u32::from(code) % 10);
    }
    check_binary(&[], &[hwp_paragraph(0, &text)], "012345678\t9\n0124567890123-456789 0 1\n");
}

#[test]
fn the_shorter_numberings_of_old_files_are_read() {
    let level = [vec![0; 12], hwp_string("^1.")].concat();
    let numbering = hwp_record(23, 0, &[level.repeat(7), vec![4, 0]].concat());
    let shape = hwp_record(25, 0, &[words(&[2 << 23]), vec![0; 26], vec![1, 0]].concat());
    check_binary(&[numbering, shape].concat(), &[hwp_paragraph(0, "가"), hwp_paragraph(0, "나")], "4. 가\n5. 나\n");
}

#[test]
fn a_binary_paragraph_has_its_controls_in_their_places() {
    let settings = hwp_string("GroupName:wstring:1:x Name:wstring:1:a Caption:wstring:2:동의 Value:int:1 ");
    let body = [
        hwp_paragraph(0, &format!("{0}1{0}2{1}3{1}4{1}5", wide('\u{17}'), wide('\u{b}'))),
        control("tdut", &[hwp_string("본말"), hwp_string("덧말")].concat()),
        control("tcps", &hwp_string("주")),
        control("form", &[]),
        hwp_record(91, 2, &[b"tbc+tbc+\0\0\0\0".to_vec(), settings].concat()),
        control("eqed", &[]),
        hwp_record(88, 2, &[vec![0; 4], hwp_string("a over b")].concat()),
        control("gso ", &[]),
        hwp_record(76, 2, &[]),
        binary_list(3, &[], "상자"),
        hwp_record(93, 1, &[]),
        binary_list(1, &[], "확인"),
    ];
    let expected = "본말[ruby: 덧말]1주2[field a: ☑ 동의]3[equation: a over b]4[text box: 상자]5[memo: 확인]\n";
    check_binary(&[], &body, expected);
}

#[test]
fn a_binary_table_has_its_caption_and_its_cells_addresses() {
    let cell = |column: u8, row: u8, text: &str| binary_list(2, &[0, 0, 0, 0, 0, 0, 0, 0, column, 0, row, 0], text);
    let body = [
        hwp_paragraph(0, &(wide('\u{b}') + "뒤")),
        control("tbl ", &[]),
        binary_list(2, &[], "표"),
        hwp_record(77, 2, &[]),
        [cell(0, 0, "가"), cell(1, 0, "나"), cell(1, 1, "다")].concat(),
    ];
    check_binary(&[], &body, "[caption: 표]\n| 가 | 나 |\n| | 다 |\n뒤\n");
}

#[test]
fn a_binary_files_letters_have_their_shapes() {
    let shapes = [0, 1 << 15, 1 << 18, 2 << 2].map(|flags| hwp_record(21, 0, &[vec![0; 46], words(&[flags])].concat()));
    let body = [hwp_paragraph(0, "106옛말"), hwp_record(68, 1, &words(&[0, 0, 2, 1, 3, 2, 4, 3]))];
    check_binary(&shapes.concat(), &body, "10<sup>6</sup>~~옛말~~\n");
}
