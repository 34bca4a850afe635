//! The text of a presentation.

use super::*;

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
fn a_slide_has_the_text_of_its_smartart_and_the_points_of_its_chart() {
    let diagram = "<dgm:t> <a:p><a:r><a:t>R&amp;D</a:t></a:r><a:r><a:t> 팀</a:t></a:r></a:p></dgm:t>";
    let point = |index: u8, value: u8| format!(r#"<c:pt idx="{index}"><c:v>{value}</c:v></c:pt>"#);
    let series = format!(
        "<c:tx><c:v>키</c:v></c:tx><c:xVal>{}{}</c:xVal><c:yVal>{}</c:yVal>",
        point(0, 1),
        point(1, 2),
        point(1, 7)
    );
    let chart = format!("<c:chart><c:tx><a:p><a:t>성장</a:t></a:p></c:tx><c:ser>{series}</c:ser></c:chart>");
    let file = pptx_with(&[("표지", None), ("조직", Some("끝"))], &[("diagramData", diagram), ("chart", &chart)]);
    assert_eq!(
        text_of(&Server::start(), "a.pptx", &file, "pptx"),
        "--- slide 1 ---\n# 표지\n--- slide 2 ---\n# 조직\nR&D 팀\n성장\n| 키 | x | 1 | 2 |\n| 키 | y | | 7 |\n--- notes ---\n끝\n"
    );
}
