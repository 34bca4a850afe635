//! Showing requests for approval in the server's own terminal, and taking the answers that are typed there.

use std::io::{self, BufRead, IsTerminal};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::platform;
use onputer_tools::approvals::typed_answer::{self, TypedAnswer};
use onputer_tools::services::Services;
use onputer_tools::services::approval_answers::{self, AnswerChannel};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::approvals::describe;
use super::language;

/// An answer that comes sooner than this was typed for something else.
const READING_TIME: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

struct ApprovalPrompt {
    services: watch::Receiver<Arc<Services>>,
    /// The request that was shown last, and when.
    shown: Mutex<Option<(String, Instant)>>,
}

/// Does nothing unless the output is a terminal. Anything else may be a log, and a request is shown unmasked.
pub fn attend(services: watch::Receiver<Arc<Services>>) {
    if !io::stdout().is_terminal() {
        return;
    }
    let requests = services.borrow().approvals.listen();
    let window = Arc::new(ApprovalPrompt { services, shown: Mutex::new(None) });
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

impl ApprovalPrompt {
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
        let TypedAnswer { id, answer } = typed_answer::parse(line).ok_or_else(|| Phrase::new("window-unknown-key"))?;
        let id = match id {
            Some(id) => id,
            None => self.request_in_view()?,
        };
        approval_answers::answer_approval(&self.services(), &id, answer.clone(), AnswerChannel::Window)
            .map_err(|error| error.phrase())?;
        Ok(answer.confirmation(&id))
    }

    /// The request that an answer without a number can only have meant.
    fn request_in_view(&self) -> Result<String, Phrase> {
        let waiting: Vec<_> =
            approval_answers::waiting_approvals(&self.services()).into_iter().map(|request| request.id).collect();
        match (&waiting[..], &*self.shown.lock()) {
            ([], _) => Err(Phrase::new("window-none-waiting")),
            ([only], Some((shown, since))) if only == shown && since.elapsed() >= READING_TIME => Ok(only.clone()),
            ([only], Some((shown, _))) if only == shown => Err(Phrase::new("window-too-soon")),
            _ => Err(Phrase::new("window-which-one").with("ids", waiting.join(", "))),
        }
    }
}
