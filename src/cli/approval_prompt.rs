//! Showing requests for approval in the server's own terminal, and taking the answers that are typed there.

use std::io::{self, BufRead, IsTerminal};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::platform;
use onputer_base::text::printable;
use onputer_tools::approvals::typed_answer::{self, Typed};
use onputer_tools::approvals::{Answer, News, Remembered, Request, Topic};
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
pub fn start(services: watch::Receiver<Arc<Services>>) {
    if !io::stdout().is_terminal() {
        return;
    }
    let news = services.borrow().approvals.listen();
    let prompt = Arc::new(ApprovalPrompt { services, shown: Mutex::new(None) });
    // The showing has a thread of its own, because a terminal in which text is selected blocks whoever writes to it.
    thread::spawn(move || {
        let takes_answers = io::stdin().is_terminal();
        let from_before =
            approval_answers::running_trust(&prompt.services()).into_iter().map(|trust| News::Trusted(trust.into()));
        for (count, news) in from_before.chain(news).enumerate() {
            match news {
                News::Asked(request) => prompt.show_request(*request, takes_answers),
                News::Trusted(trust) => show_trust(&trust, takes_answers),
            }
            if takes_answers && count == 0 {
                let prompt = prompt.clone();
                thread::spawn(move || prompt.take_answers());
            }
        }
    });
}

fn show_trust(trust: &Remembered, takes_answers: bool) {
    let Some(summary) = trust.summary() else { return };
    let way_back = language::of_owner().say(if takes_answers { "way-back-by-key" } else { "way-back-by-withdrawal" });
    say!("\n{}\n", printable(&way_back.with("id", &trust.id).around("outcome", summary).to_string()));
}

impl ApprovalPrompt {
    fn services(&self) -> Arc<Services> {
        self.services.borrow().clone()
    }

    fn show_request(&self, request: Request, takes_answers: bool) {
        let language = language::of_owner();
        say!("\n{}\n{}", language.say("window-approval-needed"), describe(&request, language));
        // A key that was typed before the request came is no answer to it.
        if takes_answers && platform::discard_typed_input() {
            let keys = match (request.question.topic, &request.question.proposal) {
                (Topic::Call, Some(_)) => "window-keys-with-rule",
                (Topic::Call, None) => "window-keys-for-call",
                (Topic::Hosts, _) => "window-keys-for-hosts",
                (Topic::UndoGaps, _) => "window-keys-for-gaps",
            };
            say!("{}\n{}\n", language.say(keys), language.say("window-how-to-type").with("id", &request.id));
        } else {
            say!("{}\n", language.say("window-answer-elsewhere").with("id", &request.id));
        }
        *self.shown.lock() = Some((request.id, Instant::now()));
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
                    if let Ok(Some(reply)) | Err(reply) = self.take(&String::from_utf8_lossy(&line)) {
                        say!("{}", printable(&reply.in_language(language::of_owner()).to_string()));
                    }
                }
            }
        }
    }

    /// New trust gets no reply here, since it is shown as news wherever it was given.
    fn take(&self, line: &str) -> Result<Option<Phrase>, Phrase> {
        let services = self.services();
        let (id, answer) = match typed_answer::parse(line).ok_or_else(|| Phrase::new("window-unknown-key"))? {
            Typed::Answer { id: Some(id), answer } => (id, answer),
            Typed::Answer { id: None, answer } => (self.request_in_view()?, answer),
            Typed::EndTrust => {
                for trust in approval_answers::running_trust(&services) {
                    services.approvals.memory.withdraw(&trust.id).map_err(Phrase::verbatim)?;
                }
                return Ok(Some(Phrase::new("window-trust-ended")));
            }
        };
        let is_trust = matches!(answer, Answer::Trust { .. });
        let answered = approval_answers::answer_approval(&services, &id, answer, AnswerChannel::Window)
            .map_err(|error| error.phrase())?;
        Ok(if is_trust { None } else { Some(answered.confirmation(AnswerChannel::Window)) })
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
