//! An answer as the owner types it in the server's terminal: a letter, a request's id, and what the letter needs.

use jiff::SignedDuration;

use super::{Answer, USUAL_TRUST_TIME};

const ID_DIGITS: usize = 6;

/// What the owner has typed.
#[derive(Debug, PartialEq)]
pub enum Typed {
    Answer {
        id: Option<String>,
        answer: Answer,
    },
    /// Ends all trust that is running.
    EndTrust,
}

pub fn parse(line: &str) -> Option<Typed> {
    let (word, mut rest) = first_word(line);
    let mut id = None;
    let (second, after) = first_word(rest);
    if second.len() == ID_DIGITS && second.bytes().all(|byte| byte.is_ascii_digit()) {
        id = Some(second.to_owned());
        rest = after;
    }
    // With the Korean keyboard layout on, the same keys give these letters.
    let answer = match (word.to_lowercase().as_str(), rest) {
        ("y" | "yes" | "ㅛ", "") => Answer::Once,
        ("a" | "always" | "ㅁ", "") => Answer::Always,
        ("t" | "trust" | "ㅅ", "") => Answer::Trust { time: USUAL_TRUST_TIME },
        ("t" | "trust" | "ㅅ", time) => Answer::Trust { time: trust_time(time)? },
        ("p" | "prefix" | "ㅔ", "") => Answer::Prefix { prefixes: Vec::new() },
        ("p" | "prefix" | "ㅔ", prefix) => Answer::Prefix { prefixes: vec![prefix.to_owned()] },
        ("n" | "no" | "ㅜ", reason) => Answer::Deny { reason: reason.to_owned() },
        ("e" | "end" | "ㄷ", "") if id.is_none() => return Some(Typed::EndTrust),
        _ => return None,
    };
    Some(Typed::Answer { id, answer })
}

/// Takes a time such as `45m` or `2h`, or a number of minutes.
pub fn trust_time(text: &str) -> Option<SignedDuration> {
    match text.parse::<u16>() {
        Ok(minutes) => Some(SignedDuration::from_mins(minutes.into())),
        Err(_) => text.parse().ok(),
    }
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
        let typed = |id: Option<&str>, answer| Some(Typed::Answer { id: id.map(str::to_owned), answer });
        assert_eq!(parse("Y\r\n"), typed(None, Answer::Once));
        assert_eq!(parse(" ㅁ  123456\n"), typed(Some("123456"), Answer::Always));
        assert_eq!(
            parse("ㅜ 123456 아직 안 돼\n"),
            typed(Some("123456"), Answer::Deny { reason: "아직 안 돼".into() })
        );
        assert_eq!(parse("n 404 is expected\n"), typed(None, Answer::Deny { reason: "404 is expected".into() }));
        for line in ["t 123456 2h", "ㅅ 123456 120"] {
            assert_eq!(parse(line), typed(Some("123456"), Answer::Trust { time: SignedDuration::from_hours(2) }));
        }
        assert_eq!(parse("p git add"), typed(None, Answer::Prefix { prefixes: vec!["git add".into()] }));
        for stray in ["a pasted sentence", "y 123456 654321", "yarn", "123456", "trust me", "end of a line"] {
            assert_eq!(parse(stray), None, "{stray}");
        }
    }
}
