//! Password and token files. No error quotes what is in one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use onputer_base::error_code::ErrorCode;
use onputer_base::platform::{self, Privacy};

use crate::{Error, ServerAddress};

pub const SERVER_PREFIX: &str = "owngit-server: ";
const MAX_SERVER_LINE_BYTES: usize = 2048;
const MAX_FILE_BYTES: u64 = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    Password,
    Token,
}

/// What a secret file holds.
struct Contents {
    /// The server that the file's first line names, if it has such a line.
    server: Option<ServerAddress>,
    secret: String,
}

/// A clone can name any host, so for an inferred server the file has to name it as well.
pub fn read(path: &Path, kind: SecretKind, server: &ServerAddress, is_inferred: bool) -> Result<String, Error> {
    let with_path = |error: Error| Error { message: format!("{} {}", path.display(), error.message), ..error };
    let text = load(path).map_err(|problem| with_path(kind.error(problem)))?;
    let contents = parse(&text, kind).map_err(with_path)?;
    match contents.server {
        Some(named) if named != *server => {
            Err(with_path(Error::new(ErrorCode::CredentialOriginMismatch, format!("is for {named}, not for {server}"))))
        }
        None if is_inferred => Err(with_path(Error::new(
            ErrorCode::CredentialOriginRequired,
            format!(
                "names no server, and this one comes from the clone; if you trust it, make `{SERVER_PREFIX}{server}` \
                 the file's first line"
            ),
        ))),
        _ => Ok(contents.secret),
    }
}

fn load(path: &Path) -> Result<String, String> {
    let unreadable = |error| format!("cannot be read: {error}");
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES) {
        return Err("is missing, or is not a small regular file".to_owned());
    }
    let file = File::open(path).map_err(unreadable)?;
    platform::check_privacy(&file, path, Privacy::UserOnly)?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    String::from_utf8(bytes).map_err(|_| "is not UTF-8; save it as UTF-8 without a BOM".to_owned())
}

fn parse(text: &str, kind: SecretKind) -> Result<Contents, Error> {
    if !seems_to_name_a_server(text) {
        return Ok(Contents { server: None, secret: kind.secret(text.strip_prefix('\u{feff}').unwrap_or(text))? });
    }
    let Some((server, rest)) = split_server_line(text) else {
        let problem = format!(
            "must be `{SERVER_PREFIX}https://HOST` from its very first byte (no BOM), then one line with the secret"
        );
        return Err(Error::new(ErrorCode::InvalidCredentialOrigin, problem));
    };
    Ok(Contents { server: Some(server), secret: kind.secret(rest)? })
}

/// This test is loose, so that a misspelt server line is refused and not taken for the secret.
fn seems_to_name_a_server(text: &str) -> bool {
    let key = SERVER_PREFIX.trim_end_matches(": ");
    let start = text.trim_start_matches('\u{feff}').trim_start().get(..key.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(key))
}

/// Gives the server and the text after its line. `None` unless that line is exact and one more line follows.
fn split_server_line(text: &str) -> Option<(ServerAddress, &str)> {
    let (line, rest) = text.split_once('\n')?;
    if line.len() > MAX_SERVER_LINE_BYTES || rest.trim().lines().count() != 1 {
        return None;
    }
    let server = line.strip_suffix('\r').unwrap_or(line).strip_prefix(SERVER_PREFIX)?.parse().ok()?;
    Some((server, rest))
}

impl SecretKind {
    fn error(self, problem: impl Into<String>) -> Error {
        let code = match self {
            Self::Password => ErrorCode::InvalidPasswordFile,
            Self::Token => ErrorCode::InvalidCredentialFile,
        };
        Error::new(code, problem)
    }

    /// Spaces around a token are dropped, but those around a password are part of it.
    fn secret(self, text: &str) -> Result<String, Error> {
        let (secret, sizes, problem) = match self {
            Self::Token => (text.trim(), 1..=usize::MAX, "must hold one line with the token"),
            Self::Password => {
                (onputer_base::text::split_ending(text).0, 8..=1024, "must hold one line of 8 to 1024 characters")
            }
        };
        let is_sound = sizes.contains(&secret.chars().count())
            && !secret.trim().is_empty()
            && !secret.contains(['\0', '\r', '\n']);
        if is_sound { Ok(secret.to_owned()) } else { Err(self.error(problem)) }
    }
}

#[cfg(test)]
mod tests {
    use super::{SecretKind::*, *};

    #[track_caller]
    fn check(text: &str, kind: SecretKind, expected: Result<(bool, &str), &str>) {
        let parsed = parse(text, kind);
        assert_eq!(
            parsed
                .as_ref()
                .map(|Contents { server, secret }| (server.is_some(), secret.as_str()))
                .map_err(|error| error.code.as_str()),
            expected
        );
    }

    #[test]
    fn a_file_is_one_secret_with_or_without_its_server() {
        check("\u{feff} abc \r\n", Token, Ok((false, "abc")));
        check("owngit-server: https://a\r\n 여덟 글자 암호 \r\n", Password, Ok((true, " 여덟 글자 암호 ")));
        check("short\n", Password, Err("invalid_password_file"));
        check("long enough\n\n", Password, Err("invalid_password_file"));
        check("a\nb", Token, Err("invalid_credential_file"));
        for first in [
            "\u{feff}owngit-server: https://a",
            "OwnGit-Server: https://a",
            "owngit-server:https://a",
            "owngit-server: https://a/",
            "owngit-server: https://a\nextra",
        ] {
            check(&format!("{first}\nabc\n"), Token, Err("invalid_credential_origin"));
        }
    }
}
