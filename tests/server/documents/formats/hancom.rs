//! The text of a Hancom file.

use super::*;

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
