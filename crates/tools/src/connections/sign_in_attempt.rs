//! A sitting is one sign-in, from the first showing of its consent page to the owner's answer. Each has its own pairing
//! code, and takes one answer however often its form is sent. Sittings are kept only in memory.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use onputer_base::hash::ContentHash;

use super::{
    Authority, Consent, OAuthError,
    pairing_codes::{self, MAX_GUESSES, PAIRING_TIME},
};

/// Anyone can begin a sitting, and each is announced to the owner. With this limit, strangers get at most this many
/// times `MAX_GUESSES` tries in `PAIRING_TIME`, each against one code of 40 bits.
const MAX_UNAPPROVED: usize = 20;
const MAX_REMEMBERED_MISSES: usize = MAX_UNAPPROVED * MAX_GUESSES as usize;
/// For this long after a sign-in is allowed, its page says that it is finished.
const ALLOWED_TIME: SignedDuration = SignedDuration::from_hours(24);

/// Who asks, and the code that lets them in.
#[derive(Clone)]
pub struct PairingNotice {
    pub code: String,
    pub client_name: String,
    pub redirect_host: String,
    pub asked_at: Timestamp,
}

#[derive(Default)]
pub(super) struct Sittings {
    all: Vec<Sitting>,
    /// A reload sends the last wrong code again, which must not cost another try.
    misses: VecDeque<Miss>,
}

/// A wrong code that was sent for a request.
#[derive(PartialEq)]
struct Miss {
    request: ContentHash,
    guess: ContentHash,
}

struct Sitting {
    request: ContentHash,
    expires_at: Timestamp,
    stage: Stage,
}

enum Stage {
    Open {
        notice: PairingNotice,
        guesses_left: u8,
    },
    /// The owner has allowed it. This holds the hash of the pairing code that was spent on it.
    Allowed(ContentHash),
    Denied,
}

#[derive(Debug, PartialEq)]
pub enum Standing {
    Open {
        /// The tries that are left with the sitting's own code or with the one that the owner asked for, whichever has
        /// more.
        tries_left: u8,
    },
    Allowed {
        /// The client has not come for its tokens yet, and may have missed the answer.
        can_be_resent: bool,
    },
    Denied,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The sign-in is allowed, and this is the authorization code for the client.
    Allowed(String),
    /// The sign-in was allowed before, and this is another code for the same consent.
    Resent(String),
    Malformed,
    Wrong,
}

impl Sittings {
    fn find(&mut self, request: ContentHash, now: Timestamp) -> Option<&mut Sitting> {
        self.all.retain(|sitting| now < sitting.expires_at);
        self.all.iter_mut().find(|sitting| sitting.request == request)
    }

    fn is_full(&self) -> bool {
        self.all.iter().filter(|sitting| !matches!(sitting.stage, Stage::Allowed(_))).count() >= MAX_UNAPPROVED
    }

    /// Says whether the guess is the request's own code.
    fn try_own_code(&mut self, request: ContentHash, guess: ContentHash, now: Timestamp) -> bool {
        match self.find(request, now) {
            Some(Sitting { stage: Stage::Open { notice, guesses_left }, .. }) if *guesses_left > 0 => {
                let is_right = pairing_codes::hash(&notice.code) == Some(guess);
                if !is_right {
                    *guesses_left -= 1;
                }
                is_right
            }
            _ => false,
        }
    }

    fn note_miss(&mut self, request: ContentHash, guess: ContentHash) {
        self.misses.push_front(Miss { request, guess });
        self.misses.truncate(MAX_REMEMBERED_MISSES);
    }
}

impl Authority {
    /// Begins a sitting, and gives its pairing code. `None` if the request has one already, or if there are too many.
    /// `request` is the same for all showings of one consent page.
    pub fn begin(&self, request: ContentHash, name: &str, host: &str, now: Timestamp) -> Option<PairingNotice> {
        let mut sittings = self.sittings.lock();
        if sittings.find(request, now).is_some() || sittings.is_full() {
            return None;
        }
        let notice = PairingNotice {
            code: pairing_codes::new_code(),
            client_name: name.to_owned(),
            redirect_host: host.to_owned(),
            asked_at: now,
        };
        let stage = Stage::Open { notice: notice.clone(), guesses_left: MAX_GUESSES };
        sittings.all.push(Sitting { request, expires_at: now + PAIRING_TIME, stage });
        Some(notice)
    }

    pub fn standing(&self, request: ContentHash, now: Timestamp) -> Result<Standing, OAuthError> {
        let own_tries = match self.sittings.lock().find(request, now).map(|sitting| &sitting.stage) {
            Some(Stage::Allowed(spent)) => {
                return Ok(Standing::Allowed { can_be_resent: self.codes.can_be_resent(*spent, now) });
            }
            Some(Stage::Denied) => return Ok(Standing::Denied),
            Some(Stage::Open { guesses_left, .. }) => *guesses_left,
            None => 0,
        };
        Ok(Standing::Open { tries_left: own_tries.max(self.store.read()?.guesses_left(now)) })
    }

    /// The sign-ins that wait for the owner, the latest first.
    pub fn waiting(&self, now: Timestamp) -> Vec<PairingNotice> {
        let mut notices = Vec::new();
        for sitting in self.sittings.lock().all.iter().rev().filter(|sitting| now < sitting.expires_at) {
            if let Stage::Open { notice, guesses_left: 1.. } = &sitting.stage {
                notices.push(notice.clone());
            }
        }
        notices
    }

    pub fn approve(
        &self,
        request: ContentHash,
        consent: Consent,
        pairing_code: &str,
        now: Timestamp,
    ) -> Result<Verdict, OAuthError> {
        // The lock is held throughout, so that the second of two clicks sees what the first did.
        let mut sittings = self.sittings.lock();
        let spent = match sittings.find(request, now) {
            Some(Sitting { stage: Stage::Allowed(spent), .. }) => Some(*spent),
            _ => None,
        };
        let guess = pairing_codes::hash(pairing_code);
        if let Some(guess) = guess
            && Some(guess) != spent
            && !sittings.misses.contains(&Miss { request, guess })
        {
            let is_own = sittings.try_own_code(request, guess, now);
            let is_right = self.store.update(|state| {
                let is_right = is_own || state.spend_pairing(guess, now);
                if is_right {
                    state.remember(&consent.client);
                }
                is_right
            })?;
            if is_right {
                sittings.all.retain(|sitting| sitting.request != request);
                sittings.all.push(Sitting { request, expires_at: now + ALLOWED_TIME, stage: Stage::Allowed(guess) });
                return Ok(Verdict::Allowed(self.codes.issue(consent, guess, now)));
            }
            sittings.note_miss(request, guess);
        }
        // Sending a code again takes no pairing code: the owner has agreed to this very request, and only the client
        // that made the request can use the code.
        if let Some(spent) = spent
            && let Some(code) = self.codes.resend(spent, now)
        {
            return Ok(Verdict::Resent(code));
        }
        Ok(if guess.is_some() { Verdict::Wrong } else { Verdict::Malformed })
    }

    /// Denies a request, and says whether the client is to be told. A request that has been allowed stays allowed.
    pub fn deny(&self, request: ContentHash, now: Timestamp) -> bool {
        match self.sittings.lock().find(request, now) {
            Some(Sitting { stage: Stage::Allowed(_), .. }) => return false,
            Some(sitting) => sitting.stage = Stage::Denied,
            None => {}
        }
        true
    }
}
