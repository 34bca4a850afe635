//! The owner's sessions in the console.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderMap;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::secret;
use parking_lot::Mutex;

use super::repeated_forms::Repeats;
use super::visitor::cookies;

pub const NOTICE_PARAMETER: &str = "notice";
const SESSION_TIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_SESSIONS: usize = 32;
/// A notice may hold a secret, which a reload shows again for this long.
const NOTICE_TIME: Duration = Duration::from_secs(10 * 60);
const MAX_NOTICES: usize = 32;

/// The sessions are kept in memory, so they end with the server.
#[derive(Default)]
pub struct Sessions {
    open: Mutex<Vec<Session>>,
    pub repeats: Repeats,
}

#[derive(Clone)]
pub struct Session {
    cookie_hash: ContentHash,
    /// Every form carries this secret, which another site cannot know.
    pub csrf: String,
    expires_at: Instant,
    notices: Arc<Mutex<VecDeque<KeptNotice>>>,
}

/// What a form has to say on the page that it leads to. The address holds only its id.
#[derive(Clone)]
pub enum Notice {
    Done(Phrase),
    Warning(Phrase),
    /// A warning, and the English text that it was made from, which is shown on request.
    Explained(Phrase, String),
    PairingCode(String),
    NewToken {
        name: String,
        token: String,
    },
    ShowSecrets,
}

struct KeptNotice {
    id: String,
    expires_at: Instant,
    notice: Notice,
}

impl Sessions {
    /// Opens a session, and gives it with the value for its cookie. Only the hash of that value is kept.
    pub fn begin(&self) -> (Session, String) {
        let cookie = secret::generate();
        let session = Session {
            cookie_hash: ContentHash::of(&cookie),
            csrf: secret::generate(),
            expires_at: Instant::now() + SESSION_TIME,
            notices: Arc::default(),
        };
        let mut open = self.open.lock();
        open.insert(0, session.clone());
        open.truncate(MAX_SESSIONS);
        (session, cookie)
    }

    pub fn find(&self, headers: &HeaderMap, cookie_name: &str) -> Option<Session> {
        let open = self.open.lock();
        let is_valid = |hash, session: &Session| session.cookie_hash == hash && Instant::now() < session.expires_at;
        let mut hashes = cookies(headers, cookie_name).map(ContentHash::of);
        hashes.find_map(|hash| open.iter().find(|session| is_valid(hash, session))).cloned()
    }

    pub fn end(&self, session: &Session) {
        self.open.lock().retain(|open| open.cookie_hash != session.cookie_hash);
    }
}

impl Session {
    pub fn address_with(&self, address: &str, notice: Notice) -> String {
        let id = hex::encode(secret::random::<4>());
        let mut notices = self.notices.lock();
        notices.push_front(KeptNotice { id: id.clone(), expires_at: Instant::now() + NOTICE_TIME, notice });
        notices.truncate(MAX_NOTICES);
        format!("{address}{}{NOTICE_PARAMETER}={id}", if address.contains('?') { '&' } else { '?' })
    }

    pub fn notice(&self, id: &str) -> Option<Notice> {
        let mut notices = self.notices.lock();
        notices.retain(|kept| Instant::now() < kept.expires_at);
        notices.iter().find(|kept| kept.id == id).map(|kept| kept.notice.clone())
    }
}
