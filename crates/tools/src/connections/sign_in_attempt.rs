//! Attempts to sign in. One lasts from the first showing of its consent page to the owner's answer. Each has its own
//! pairing code, and takes one answer however often its form is sent. Attempts are kept only in memory.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use onputer_base::hash::ContentHash;
use onputer_base::secret;

use super::pairing_codes::{self, MAX_GUESSES, PAIRING_TIME};
use super::{Authority, Consent, OAuthError};

/// Anyone can begin an attempt, and each is announced to the owner. With this limit, strangers get at most this many
/// times `MAX_GUESSES` tries in `PAIRING_TIME`, each against one code of 40 bits.
const MAX_UNAPPROVED: usize = 20;
const MAX_REMEMBERED_WRONG_GUESSES: usize = MAX_UNAPPROVED * MAX_GUESSES as usize;
const MAX_REMEMBERED_EXPIRED_CODES: usize = 100;
/// For this long after a sign-in is allowed, its page says that it is finished.
const ALLOWED_TIME: SignedDuration = SignedDuration::from_hours(24);

/// Who asks, and the code that lets them in.
#[derive(Clone)]
pub struct PairingNotice {
    pub code: String,
    /// The consent page shows it too, so that the owner can tell apart two requests that have one name.
    pub number: u16,
    pub client_name: String,
    pub redirect_host: String,
    pub asked_at: Timestamp,
}

#[derive(Default)]
pub(super) struct SignInAttempts {
    all: Vec<SignInAttempt>,
    /// A reload sends the last wrong code again, which must not cost another try.
    wrong_guesses: VecDeque<WrongGuess>,
    /// The hashes of the codes whose attempts have expired, the latest first.
    expired_codes: VecDeque<ContentHash>,
}

/// A wrong code that was sent for a request.
#[derive(PartialEq)]
struct WrongGuess {
    request: ContentHash,
    guess: ContentHash,
}

struct SignInAttempt {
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
pub enum SignInStatus {
    Open {
        /// The tries that are left with the attempt's own code or with the one that the owner asked for, whichever has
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
pub enum PairingOutcome {
    /// The sign-in is allowed, and this is the authorization code for the client.
    Allowed(String),
    /// The sign-in was allowed before, and this is another code for the same consent.
    Resent(String),
    /// The code is right, and has not been used up, because there was no consent to spend it on.
    Right,
    Expired,
    Malformed,
    Wrong,
}

impl SignInAttempt {
    fn notice(&self) -> Option<&PairingNotice> {
        match &self.stage {
            Stage::Open { notice, .. } => Some(notice),
            Stage::Allowed(_) | Stage::Denied => None,
        }
    }
}

impl SignInAttempts {
    fn find(&mut self, request: ContentHash, now: Timestamp) -> Option<&mut SignInAttempt> {
        for expired in self.all.extract_if(.., |attempt| now >= attempt.expires_at) {
            if let Some(hash) = expired.notice().and_then(|notice| pairing_codes::hash(&notice.code)) {
                self.expired_codes.push_front(hash);
            }
        }
        self.expired_codes.truncate(MAX_REMEMBERED_EXPIRED_CODES);
        self.all.iter_mut().find(|attempt| attempt.request == request)
    }

    /// Three digits that no open attempt has. They are random, because a count would tell a stranger of the others.
    fn unused_number(&self) -> u16 {
        loop {
            let number = 100 + u16::from_le_bytes(secret::random()) % 900;
            if self.all.iter().filter_map(SignInAttempt::notice).all(|notice| notice.number != number) {
                return number;
            }
        }
    }

    fn is_full(&self) -> bool {
        self.all.iter().filter(|attempt| !matches!(attempt.stage, Stage::Allowed(_))).count() >= MAX_UNAPPROVED
    }

    /// Says whether the guess is the request's own code.
    fn try_own_code(&mut self, request: ContentHash, guess: ContentHash, now: Timestamp) -> bool {
        match self.find(request, now) {
            Some(SignInAttempt { stage: Stage::Open { notice, guesses_left }, .. }) if *guesses_left > 0 => {
                let is_right = pairing_codes::hash(&notice.code) == Some(guess);
                if !is_right {
                    *guesses_left -= 1;
                }
                is_right
            }
            _ => false,
        }
    }

    fn note_wrong_guess(&mut self, request: ContentHash, guess: ContentHash) {
        self.wrong_guesses.push_front(WrongGuess { request, guess });
        self.wrong_guesses.truncate(MAX_REMEMBERED_WRONG_GUESSES);
    }
}

impl Authority {
    /// Begins an attempt, and gives its pairing code. `None` if the request has one already, or if there are too many.
    /// `request` is the same for all showings of one consent page.
    pub fn begin(&self, request: ContentHash, name: &str, host: &str, now: Timestamp) -> Option<PairingNotice> {
        let mut attempts = self.attempts.lock();
        if attempts.find(request, now).is_some() || attempts.is_full() {
            return None;
        }
        let notice = PairingNotice {
            code: pairing_codes::new_code(),
            number: attempts.unused_number(),
            client_name: name.to_owned(),
            redirect_host: host.to_owned(),
            asked_at: now,
        };
        let stage = Stage::Open { notice: notice.clone(), guesses_left: MAX_GUESSES };
        attempts.all.push(SignInAttempt { request, expires_at: now + PAIRING_TIME, stage });
        Some(notice)
    }

    pub fn sign_in_status(&self, request: ContentHash, now: Timestamp) -> Result<SignInStatus, OAuthError> {
        let own_tries = match self.attempts.lock().find(request, now).map(|attempt| &attempt.stage) {
            Some(Stage::Allowed(spent)) => {
                return Ok(SignInStatus::Allowed { can_be_resent: self.codes.can_be_resent(*spent, now) });
            }
            Some(Stage::Denied) => return Ok(SignInStatus::Denied),
            Some(Stage::Open { guesses_left, .. }) => *guesses_left,
            None => 0,
        };
        Ok(SignInStatus::Open { tries_left: own_tries.max(self.store.read()?.guesses_left(now)) })
    }

    /// `None` unless the request has an open attempt.
    pub fn request_number(&self, request: ContentHash, now: Timestamp) -> Option<u16> {
        Some(self.attempts.lock().find(request, now)?.notice()?.number)
    }

    /// The sign-ins that wait for the owner, the latest first.
    pub fn waiting(&self, now: Timestamp) -> Vec<PairingNotice> {
        let mut notices = Vec::new();
        for attempt in self.attempts.lock().all.iter().rev().filter(|attempt| now < attempt.expires_at) {
            if let Stage::Open { notice, guesses_left: 1.. } = &attempt.stage {
                notices.push(notice.clone());
            }
        }
        notices
    }

    /// Checks a pairing code, and spends a right one on the consent, if there is one.
    pub fn approve(
        &self,
        request: ContentHash,
        consent: Option<Consent>,
        pairing_code: &str,
        now: Timestamp,
    ) -> Result<PairingOutcome, OAuthError> {
        // The lock is held throughout, so that the second of two clicks sees what the first did.
        let mut attempts = self.attempts.lock();
        let spent = match attempts.find(request, now) {
            Some(SignInAttempt { stage: Stage::Allowed(spent), .. }) => Some(*spent),
            _ => None,
        };
        let guess = pairing_codes::hash(pairing_code);
        if let Some(guess) = guess
            && (attempts.expired_codes.contains(&guess) || self.store.read()?.is_expired_pairing(guess, now))
        {
            return Ok(PairingOutcome::Expired);
        }
        if let Some(guess) = guess
            && Some(guess) != spent
            && !attempts.wrong_guesses.contains(&WrongGuess { request, guess })
        {
            let is_own = attempts.try_own_code(request, guess, now);
            let is_right = self.store.update(|state| {
                let is_right = is_own || state.try_pairing(guess, now);
                if is_right && let Some(consent) = &consent {
                    state.pairing.take_if(|pairing| pairing.hash == guess);
                    state.remember(&consent.client);
                }
                is_right
            })?;
            if is_right {
                let Some(consent) = consent else { return Ok(PairingOutcome::Right) };
                attempts.all.retain(|attempt| attempt.request != request);
                attempts.all.push(SignInAttempt {
                    request,
                    expires_at: now + ALLOWED_TIME,
                    stage: Stage::Allowed(guess),
                });
                return Ok(PairingOutcome::Allowed(self.codes.issue(consent, guess, now)));
            }
            attempts.note_wrong_guess(request, guess);
        }
        // Sending a code again takes no pairing code: the owner has agreed to this very request, and only the client
        // that made the request can use the code.
        if let Some(spent) = spent
            && let Some(code) = self.codes.resend(spent, now)
        {
            return Ok(PairingOutcome::Resent(code));
        }
        Ok(if guess.is_some() { PairingOutcome::Wrong } else { PairingOutcome::Malformed })
    }

    /// Denies a request, and says whether the client is to be told. A request that has been allowed stays allowed.
    pub fn deny(&self, request: ContentHash, now: Timestamp) -> bool {
        match self.attempts.lock().find(request, now) {
            Some(SignInAttempt { stage: Stage::Allowed(_), .. }) => return false,
            Some(attempt) => attempt.stage = Stage::Denied,
            None => {}
        }
        true
    }
}
