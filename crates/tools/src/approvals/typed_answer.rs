//! An answer to a request as the owner types it in the server's terminal: `y`, `a` or `n`, an id, and a reason.

use super::Answer;

const ID_DIGITS: usize = 6;

/// What the owner has typed.
#[derive(Debug, PartialEq)]
pub struct TypedAnswer {
    pub id: Option<String>,
    pub answer: Answer,
}

pub fn parse(line: &str) -> Option<TypedAnswer> {
    let (word, mut rest) = first_word(line);
    let mut id = None;
    let (second, after) = first_word(rest);
    if second.len() == ID_DIGITS && second.bytes().all(|byte| byte.is_ascii_digit()) {
        id = Some(second.to_owned());
        rest = after;
    }
    // With the Korean keyboard layout on, the same keys give these letters.
    let answer = match word.to_lowercase().as_str() {
        "y" | "yes" | "ㅛ" if rest.is_empty() => Answer::Once,
        "a" | "always" | "ㅁ" if rest.is_empty() => Answer::Always,
        "n" | "no" | "ㅜ" => Answer::Deny { reason: rest.to_owned() },
        _ => return None,
    };
    Some(TypedAnswer { id, answer })
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_answer_counts() {
        let typed = |id: Option<&str>, answer| Some(TypedAnswer { id: id.map(str::to_owned), answer });
        assert_eq!(parse("Y\r\n"), typed(None, Answer::Once));
        assert_eq!(parse(" ㅁ  123456\n"), typed(Some("123456"), Answer::Always));
        assert_eq!(
            parse("ㅜ 123456 아직 안 돼\n"),
            typed(Some("123456"), Answer::Deny { reason: "아직 안 돼".into() })
        );
        assert_eq!(parse("n 404 is expected\n"), typed(None, Answer::Deny { reason: "404 is expected".into() }));
        for stray in ["a pasted sentence", "y 123456 654321", "yarn", "123456"] {
            assert_eq!(parse(stray), None, "{stray}");
        }
    }
}
