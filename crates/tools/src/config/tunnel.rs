//! The providers by name, and how each is installed.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use onputer_base::locale::Phrase;
use onputer_process::{Program, Programs};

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
