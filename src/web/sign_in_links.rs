//! The codes of the links that sign the owner in to the console. Each works once.

use std::time::{Duration, Instant};

use onputer_base::secret;
use parking_lot::Mutex;

const BRIEF_TIME: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct SignInLinks(Mutex<Vec<Link>>);

struct Link {
    code: String,
    expires_at: Option<Instant>,
}

impl SignInLinks {
    /// `code` is that of the link in the server's window, which lasts until it is used.
    pub fn with_lasting(code: Option<String>) -> Self {
        Self(Vec::from_iter(code.map(|code| Link { code, expires_at: None })).into())
    }

    /// For a link that the system may keep, as it keeps a notification's.
    pub fn issue_briefly(&self) -> String {
        let code = secret::generate_short();
        let mut links = self.0.lock();
        links.retain(Link::is_valid);
        links.push(Link { code: code.clone(), expires_at: Some(Instant::now() + BRIEF_TIME) });
        code
    }

    pub fn spend(&self, given: &str) -> bool {
        let is_given = |link: &mut Link| link.is_valid() && secret::is_same(given.as_bytes(), link.code.as_bytes());
        self.0.lock().extract_if(.., is_given).count() > 0
    }

    pub fn void_all(&self) {
        self.0.lock().clear();
    }
}

impl Link {
    fn is_valid(&self) -> bool {
        self.expires_at.is_none_or(|end| Instant::now() < end)
    }
}
