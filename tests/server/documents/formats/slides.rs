//! The text of a presentation.

use super::*;

/// `expected` is what follows the title of the only slide.
#[track_caller]
fn check(shapes: &str, parts: &[(&str, &str)], expected: &str) {
    check_whole(&pptx_with(&[("제목", None)], shapes, parts), "pptx", &format!("--- slide 1 ---\n# 제목\n{expected}"));
}

fn points(values: &[(u8, &str)]) -> String {
    values.iter().map(|(index, value)| format!(r#"<c:pt idx="{index}"><c:v>{value}</c:v></c:pt>"#)).collect()
}

fn ppt_shape(records: &[Vec<u8>]) -> Vec<u8> {
    ppt_container(0xF004, 0, &[ppt_container(0xF00D, 0, records)])
}

#[test]
fn a_slide_that_compresses_very_well_is_no_attack() {
    let padding = "<p:extLst/>".repeat(200_000) + "</p:spTree>";
    let file = with_replaced(&pptx(&[("표", None)]), "</p:spTree>", &padding);
    assert_eq!(text_of(&Server::start(), "a.pptx", &file, "pptx"), "--- slide 1 ---\n# 표\n");
}

#[test]
fn slides_have_their_own_notes_and_none_of_the_templates_prompts() {
    let file = pptx(&[("표지", None), ("", None), ("실적", Some("천천히"))]);
    assert_eq!(
        text_of(&Server::start(), "a.pptx", &file, "pptx"),
        "--- slide 1 ---\n# 표지\n--- slide 2 ---\n--- slide 3 ---\n# 실적\n--- notes ---\n천천히\n"
    );
}

#[test]
fn a_slide_has_its_shapes_tables_and_smartart_in_order() {
    let cell = |text: &str| format!("<a:tc><a:txBody>{}</a:txBody></a:tc>", slide_paragraph(text));
    let shapes = [
        text_shape(&slide_paragraph("앞")),
        format!(
            "<a:tbl><a:tblPr><a:tableStyleId>5C22</a:tableStyleId></a:tblPr><a:tr>{}{}</a:tr></a:tbl>",
            cell("0"),
            cell("0")
        ),
        r#"<dgm:relIds r:dm="r1"/>"#.to_owned(),
        format!("<p:grpSp>{}</p:grpSp>", text_shape(&slide_paragraph("뒤"))),
        text_shape(r#"<a:p><a:fld type="slidenum"><a:t>1</a:t></a:fld></a:p>"#),
    ];
    let diagram = "<dgm:t> <a:p><a:r><a:t>R&amp;D</a:t></a:r><a:r><a:t> 팀</a:t></a:r></a:p></dgm:t>";
    check(&shapes.concat(), &[("diagramData", diagram)], "앞\n| 0 | 0 |\n[diagram: R&D 팀]\n뒤\n");
}

#[test]
fn a_chart_has_a_row_for_its_categories_and_for_each_series() {
    let categories = format!("<c:cat><c:f>A1:A2</c:f>{}</c:cat>", points(&[(0, "봄"), (1, "여름")]));
    let bars = |name: &str, values: &[(u8, &str)]| {
        format!("<c:ser><c:tx><c:v>{name}</c:v></c:tx>{categories}<c:val>{}</c:val></c:ser>", points(values))
    };
    let (x, y) = (points(&[(0, "1"), (1, "2")]), points(&[(1, "7")]));
    let chart = format!(
        "<c:chart><c:tx><c:rich>{}</c:rich></c:tx>{}{}<c:ser><c:tx><c:v>키</c:v></c:tx><c:xVal>{x}</c:xVal><c:yVal>{y}</c:yVal></c:ser></c:chart>",
        slide_paragraph("성장"),
        bars("갑", &[(0, "8.2000000000000011"), (1, "3")]),
        bars("을", &[(1, "4")]),
    );
    let expected =
        "[chart: 성장\n| | 봄 | 여름 |\n| 갑 | 8.2 | 3 |\n| 을 | | 4 |\n| 키 | x | 1 | 2 |\n| 키 | y | | 7 |\n]\n";
    check(r#"<c:chart r:id="r1"/>"#, &[("chart", &chart)], expected);
}

#[test]
fn a_charts_dates_are_dates() {
    let days = format!("<c:cat><c:formatCode>m/d/yyyy</c:formatCode>{}</c:cat>", points(&[(0, "45366")]));
    let chart = format!("<c:ser>{days}<c:val>{}</c:val></c:ser>", points(&[(0, "45366")]));
    let parts = [("chart", &*format!("<c:chartSpace>{chart}</c:chartSpace>"))];
    check(r#"<c:chart r:id="r1"/>"#, &parts, "[chart:\n| | 2024-03-15 |\n| | 45366 |\n]\n");
}

#[test]
fn a_slides_lists_have_their_numbers_and_bullets() {
    let item = |level: u8, bullet: &str| {
        format!(r#"<a:p><a:pPr lvl="{level}">{bullet}</a:pPr><a:r><a:t>가</a:t></a:r></a:p>"#)
    };
    let number = r#"<a:buAutoNum type="alphaLcParenR" startAt="2"/>"#;
    let tick = r#"<a:buFont typeface="Wingdings"/><a:buChar char="ü"/>"#;
    let items = [item(0, number), item(1, r#"<a:buChar char="•"/>"#), item(0, number), item(0, tick), item(0, number)];
    check(&text_shape(&items.concat()), &[], "b) 가\n  - 가\nc) 가\n✓ 가\nb) 가\n");
}

#[test]
fn a_slides_formatting_that_changes_the_meaning_is_marked() {
    let runs = [
        r#"<a:r><a:rPr baseline="30000"/><a:t>2</a:t></a:r>"#,
        r#"<a:r><a:rPr strike="sngStrike"/><a:t>옛</a:t></a:r>"#,
        "<a:r><a:rPr><a:sym typeface=\"Symbol\"/></a:rPr><a:t>\u{f06d}g</a:t></a:r>",
    ];
    check(&text_shape(&format!("<a:p>{}</a:p>", runs.concat())), &[], "<sup>2</sup>~~옛~~μg\n");
}

#[test]
fn a_slide_has_its_comments_and_their_replies() {
    let reply = format!("<p:replyLst><p:reply><p:txBody>{}</p:txBody></p:reply></p:replyLst>", slide_paragraph("네"));
    let comments = format!(r#"<p:cmLst><p:cm authorId="0">{reply}<p:text>맞나요</p:text></p:cm></p:cmLst>"#);
    check("", &[("comments", &comments)], "[comment by 김: 맞나요]\n[comment: 네]\n");
}

#[test]
fn a_layouts_fixed_text_is_given_once() {
    let prompt = "Click to add title</a:t></a:r></a:p></p:txBody></p:sp>";
    let fixed = prompt.to_owned() + &text_shape(&slide_paragraph("대외비"));
    let file = with_replaced(&pptx(&[("가", None), ("나", None)]), prompt, &fixed);
    check_whole(&file, "pptx", "--- slide 1 ---\n# 가\n--- template ---\n대외비\n--- slide 2 ---\n# 나\n");
}

#[test]
fn a_hidden_slide_is_marked() {
    let file = with_replaced(&pptx(&[("가", None)]), "<p:sld ", r#"<p:sld show="0" "#);
    check_whole(&file, "pptx", "--- slide 1 (hidden) ---\n# 가\n");
}

#[test]
fn a_ppt_has_its_texts_wherever_they_are_stored() {
    let listed = [ppt_text(0, "제목"), ppt_text(1, "하나\r둘"), ppt_text(1, "모양 없는 글")].concat();
    let reference = |index: usize| ppt_shape(&[ppt_record(3998, 0, &words(&[index]))]);
    let number = ppt_shape(&[ppt_text(4, "*"), ppt_record(4056, 0, &words(&[0]))]);
    let comment = ppt_record(5003, 0, &ppt_container(12000, 0, &[ppt_string(0, "김"), ppt_string(1, "확인")]));
    check_whole(
        &ppt(&listed, &[reference(1), ppt_shape(&[ppt_text(4, "상자")]), reference(0), number, comment], "천천히"),
        "ppt",
        "--- slide 1 ---\n# 제목\n하나\n둘\n상자\n[comment by 김: 확인]\n모양 없는 글\n--- notes ---\n천천히\n",
    );
}

#[test]
fn a_ppts_formatting_that_changes_the_meaning_is_marked() {
    let paragraph = [words(&[4]), vec![0; 6]].concat();
    let runs = [words(&[1, 0x1_0000]), vec![0, 0], words(&[1, 0]), words(&[2, 0x8_0000]), vec![30, 0]].concat();
    let shape = ppt_shape(&[ppt_text(4, "mm2"), ppt_record(4001, 0, &[paragraph, runs].concat())]);
    check_whole(&ppt(&[], &[shape], ""), "ppt", "--- slide 1 ---\nμm<sup>2</sup>\n");
}

#[test]
fn a_ppts_table_has_its_cells_where_they_are_drawn() {
    let cell = |left: usize, top: usize, text: &str| {
        let place = ppt_record(0xF00F, 0, &words(&[left, top, left + 10, top + 10]));
        ppt_container(0xF004, 0, &[place, ppt_container(0xF00D, 0, &[ppt_text(4, text)])])
    };
    let mark = ppt_container(0xF004, 0, &[ppt_record(0xF122, 1, &[0x9F, 0x03, 1, 0, 0, 0])]);
    let table = ppt_container(0xF003, 0, &[mark, cell(10, 10, "4"), cell(10, 0, "2"), cell(0, 0, "1")]);
    check_whole(&ppt(&[], &[table], ""), "ppt", "--- slide 1 ---\n| 1 | 2 |\n| | 4 |\n");
}
