//! Showing requests for approval in the server's own terminal, and taking the answers that are typed there.

use std::{
    io::{self, BufRead, IsTerminal},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::watch;

use onputer_base::{locale::Phrase, platform};
use onputer_tools::{
    approvals::Answer,
    services::{Services, Venue},
};

use super::{approvals::describe, language};

/// An answer that comes sooner than this was typed for something else.
const READING_TIME: Duration = Duration::from_secs(1);
const ID_DIGITS: usize = 6;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

struct Window {
    services: watch::Receiver<Arc<Services>>,
    /// The request that was shown last, and when.
    shown: Mutex<Option<(String, Instant)>>,
}

/// What the owner has typed.
#[derive(Debug, PartialEq)]
struct Typed {
    id: Option<String>,
    answer: Answer,
}

/// Does nothing unless the output is a terminal. Anything else may be a log, and a request is shown unmasked.
pub fn attend(services: watch::Receiver<Arc<Services>>) {
    if !io::stdout().is_terminal() {
        return;
    }
    let requests = services.borrow().approvals.listen();
    let window = Arc::new(Window { services, shown: Mutex::new(None) });
    // The showing has a thread of its own, because a terminal in which text is selected blocks whoever writes to it.
    thread::spawn(move || {
        let language = language::of_owner();
        let takes_answers = io::stdin().is_terminal();
        for (count, request) in requests.into_iter().enumerate() {
            let id = &request.id;
            say!("\n{}\n{}", language.say("window-approval-needed"), describe(&request, language));
            // A key that was typed before the request came is no answer to it.
            if takes_answers && platform::discard_typed_input() {
                say!("{}\n", language.say("window-keys").with("id", id));
            } else {
                say!("{}\n", language.say("window-answer-elsewhere").with("id", id));
            }
            *window.shown.lock() = Some((request.id, Instant::now()));
            if takes_answers && count == 0 {
                let window = window.clone();
                thread::spawn(move || window.take_answers());
            }
        }
    });
}

impl Window {
    fn services(&self) -> Arc<Services> {
        self.services.borrow().clone()
    }

    fn take_answers(&self) {
        platform::let_background_reads_fail();
        loop {
            let mut line = Vec::new();
            match io::stdin().lock().read_until(b'\n', &mut line) {
                // After Ctrl+D, or a time in the background, the terminal can be read again.
                Ok(0) | Err(_) => thread::sleep(RETRY_INTERVAL),
                Ok(_) if line.trim_ascii().is_empty() => {}
                Ok(_) => {
                    let (Ok(reply) | Err(reply)) = self.take(&String::from_utf8_lossy(&line));
                    say!("{}", reply.in_language(language::of_owner()));
                }
            }
        }
    }

    fn take(&self, line: &str) -> Result<Phrase, Phrase> {
        let Typed { id, answer } = parse(line).ok_or_else(|| Phrase::new("window-unknown-key"))?;
        let id = match id {
            Some(id) => id,
            None => self.request_in_view()?,
        };
        self.services().answer_approval(&id, answer.clone(), Venue::Window).map_err(|error| error.phrase())?;
        Ok(answer.confirmation(&id))
    }

    /// The request that an answer without a number can only have meant.
    fn request_in_view(&self) -> Result<String, Phrase> {
        let waiting: Vec<_> = self.services().waiting_approvals().into_iter().map(|request| request.id).collect();
        match (&waiting[..], &*self.shown.lock()) {
            ([], _) => Err(Phrase::new("window-none-waiting")),
            ([only], Some((shown, since))) if only == shown && since.elapsed() >= READING_TIME => Ok(only.clone()),
            ([only], Some((shown, _))) if only == shown => Err(Phrase::new("window-too-soon")),
            _ => Err(Phrase::new("window-which-one").with("ids", waiting.join(", "))),
        }
    }
}

fn parse(line: &str) -> Option<Typed> {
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
    Some(Typed { id, answer })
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
        let typed = |id: Option<&str>, answer| Some(Typed { id: id.map(str::to_owned), answer });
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
