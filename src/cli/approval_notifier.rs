//! Telling the owner of a request by a notification of the desktop's, which leads to its page in the console.

use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::thread;
use std::time::Duration;

use onputer_base::text::printable;
use onputer_process::Notification;
use onputer_tools::approvals::{News, Request};
use onputer_tools::services::Services;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::language;
use crate::web::sign_in_links::SignInLinks;

/// A chat that asks again and again gets no more notifications than one in this time.
const PAUSE: Duration = Duration::from_secs(2);

/// There is one notification at a time, for the latest request, and it is taken down once nothing waits.
pub fn start(services: watch::Receiver<Arc<Services>>, links: Arc<SignInLinks>) {
    let news = services.borrow().approvals.listen();
    let runtime = Handle::current();
    thread::spawn(move || {
        let mut shown: Option<DropGuard> = None;
        loop {
            let first = match shown {
                Some(_) => news.recv_timeout(PAUSE),
                None => news.recv().map_err(RecvTimeoutError::from),
            };
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            let all_news = Vec::from_iter(first.into_iter().chain(news.try_iter()));
            let has_new_request = all_news.iter().any(|news| matches!(news, News::Asked(_)));
            let services = services.borrow().clone();
            match services.approvals.waiting().pop() {
                None => shown = None,
                Some(latest) if has_new_request && services.settings.notifications => {
                    let withdrawn = CancellationToken::new();
                    shown = Some(withdrawn.clone().drop_guard());
                    let (runtime, links) = (runtime.clone(), links.clone());
                    thread::spawn(move || {
                        let _inside = runtime.enter();
                        notify(&services, &links, &latest, &withdrawn);
                    });
                    thread::sleep(PAUSE);
                }
                Some(_) => {}
            }
        }
    });
}

/// The system may keep the text of a notification, so it holds nothing of the command.
fn notify(services: &Services, links: &SignInLinks, request: &Request, withdrawn: &CancellationToken) {
    let language = language::of_owner();
    let (origin, has_console) = (services.settings.local_origin(), services.settings.console);
    let body = language.say(if has_console { "notification-console" } else { "notification-command-line" });
    let title = language.say("approval-notification").with("name", &request.question.action.connection.name);
    let signed_in_page = || format!("{origin}/console/sign-in?code={}&next=/console/approvals", links.issue_briefly());
    let notification = Notification {
        title: printable(&title.to_string()),
        body: body.with("id", &request.id).with("url", format!("{origin}/console/approvals")).to_string(),
        open_label: language.say("notification-open").to_string(),
        dismiss_label: language.say("notification-dismiss").to_string(),
        address: &|| has_console.then(signed_in_page),
    };
    if let Err(error) = notification.show(&services.programs, withdrawn) {
        tracing::debug!("no notification could be shown: {error}");
    }
}
