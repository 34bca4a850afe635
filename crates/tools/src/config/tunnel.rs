//! The providers of tunnels: their names, how each is installed, and how soon one that fails is tried again.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use onputer_base::locale::Phrase;
use onputer_process::{Program, Programs};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    Cloudflared,
    Ngrok,
    Tailscale,
    Openai,
}

impl Provider {
    /// Whether it gives the server a public address, which then takes the place of `publicUrl`.
    pub fn has_address(self) -> bool {
        self != Self::Openai
    }

    pub fn program_name(self) -> &'static str {
        match self {
            Self::Cloudflared => "cloudflared",
            Self::Ngrok => "ngrok",
            Self::Tailscale => "tailscale",
            Self::Openai => "tunnel-client",
        }
    }

    pub fn find(self, programs: &Programs) -> Result<Program, Phrase> {
        let name = self.program_name();
        let missing = || Phrase::new("tunnel-missing").with("program", name).with("how", self.how_to_install());
        programs.find(name).ok_or_else(missing)
    }

    fn how_to_install(self) -> &'static str {
        match self {
            Self::Cloudflared if cfg!(windows) => "winget install --id Cloudflare.cloudflared",
            Self::Cloudflared if cfg!(target_os = "macos") => "brew install cloudflared",
            Self::Cloudflared => "sudo apt install cloudflared (from https://pkg.cloudflare.com)",
            Self::Ngrok if cfg!(windows) => "winget install ngrok -s msstore",
            Self::Ngrok if cfg!(target_os = "macos") => "brew install ngrok",
            Self::Ngrok => "sudo snap install ngrok",
            Self::Tailscale if cfg!(windows) => "winget install --id Tailscale.Tailscale",
            Self::Tailscale if cfg!(target_os = "macos") => "brew install --cask tailscale-app",
            Self::Tailscale => "curl -fsSL https://tailscale.com/install.sh | sh",
            Self::Openai => "https://github.com/openai/tunnel-client/releases",
        }
    }
}

/// Whether a public address is that of one of Cloudflare's quick tunnels, which gets another at its next start.
pub fn is_temporary_address(origin: &str) -> bool {
    origin.ends_with(".trycloudflare.com")
}

/// A provider or `none`, as the flag, the config and the menu name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Choice(pub Option<Provider>);

#[derive(Debug, thiserror::Error)]
#[error("expected cloudflared, ngrok, tailscale, openai or none")]
pub struct UnknownProvider;

impl Choice {
    pub const ALL: [Self; 5] = [
        Self(None),
        Self(Some(Provider::Cloudflared)),
        Self(Some(Provider::Ngrok)),
        Self(Some(Provider::Tailscale)),
        Self(Some(Provider::Openai)),
    ];

    /// The order in which the console offers them: those whose address stays come first.
    pub const LASTING_FIRST: [Self; 5] = [
        Self(Some(Provider::Ngrok)),
        Self(Some(Provider::Tailscale)),
        Self(Some(Provider::Openai)),
        Self(Some(Provider::Cloudflared)),
        Self(None),
    ];

    /// What it needs, and whether its address stays.
    pub fn about(self) -> Phrase {
        Phrase::new(match self.0 {
            None => "menu-about-none",
            Some(Provider::Cloudflared) => "menu-about-cloudflared",
            Some(Provider::Ngrok) => "menu-about-ngrok",
            Some(Provider::Tailscale) => "menu-about-tailscale",
            Some(Provider::Openai) => "menu-about-openai",
        })
    }

    pub fn has_address(self) -> bool {
        self.0.is_some_and(Provider::has_address)
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(provider) => provider.fmt(formatter),
            None => formatter.write_str("none"),
        }
    }
}

impl FromStr for Choice {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, UnknownProvider> {
        Self::ALL.into_iter().find(|choice| choice.to_string().eq_ignore_ascii_case(name)).ok_or(UnknownProvider)
    }
}

impl TryFrom<String> for Choice {
    type Error = UnknownProvider;

    fn try_from(name: String) -> Result<Self, UnknownProvider> {
        name.parse()
    }
}

impl From<Choice> for String {
    fn from(choice: Choice) -> Self {
        choice.to_string()
    }
}

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// The owner may be mending the cause meanwhile, and should not wait long to see that it has worked.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Each further request counts against a provider's limit, so these pauses are far longer.
const FIRST_RATE_LIMIT_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_RATE_LIMIT_PAUSE: Duration = Duration::from_mins(15);

/// How long to wait before a provider's program is started again, given the last such pause.
pub fn next_pause(last: Duration, is_rate_limited: bool) -> Duration {
    if is_rate_limited {
        (last * 2).clamp(FIRST_RATE_LIMIT_PAUSE, LONGEST_RATE_LIMIT_PAUSE)
    } else {
        (last * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses_in_seconds(is_rate_limited: bool) -> [u64; 7] {
        let mut pause = Duration::ZERO;
        std::array::from_fn(|_| {
            pause = next_pause(pause, is_rate_limited);
            pause.as_secs()
        })
    }

    #[test]
    fn a_rate_limit_is_waited_out_for_minutes() {
        assert_eq!(pauses_in_seconds(true), [60, 120, 240, 480, 900, 900, 900]);
    }

    #[test]
    fn any_other_failure_is_retried_within_seconds() {
        assert_eq!(pauses_in_seconds(false), [1, 2, 4, 8, 16, 30, 30]);
    }
}
