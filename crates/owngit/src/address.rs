//! Where a server and a repository are, as given or as a clone's origin has them.

use std::fmt;
use std::str::FromStr;

use onputer_base::error_code::ErrorCode;
use url::Url;

use crate::{Error, GitClone};

/// A scheme, a host and a port, in canonical form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerAddress(Url);

impl FromStr for ServerAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if is_only_scheme_and_host(text)
            && let Ok(url) = Url::parse(text)
            && matches!(url.scheme(), "http" | "https")
        {
            return Ok(Self(url));
        }
        Err(Error::new(
            ErrorCode::InvalidServer,
            "the server must be https://HOST or https://HOST:PORT, with no path and no trailing slash",
        ))
    }
}

/// The URL parser would accept a path, a query, a user, an escape or a space, so the text is checked for them first.
fn is_only_scheme_and_host(text: &str) -> bool {
    let is_bare = |part: &str| !part.contains(|character: char| "/\\?#@%".contains(character) || character <= ' ');
    text.split_once("://").is_some_and(|(scheme, host)| is_bare(scheme) && is_bare(host))
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

impl ServerAddress {
    pub fn is_plain_http(&self) -> bool {
        self.0.scheme() == "http"
    }

    pub(super) fn url(&self) -> Url {
        self.0.clone()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryId(String);

impl FromStr for RepositoryId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let is_device = matches!(
            text.split('.').next().unwrap_or_default().as_bytes(),
            b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
        );
        let has_shape = text.len() <= 100
            && text.bytes().next().is_some_and(is_plain)
            && text.bytes().all(|byte| is_plain(byte) || b"._-".contains(&byte));
        if !has_shape || is_device || text.ends_with(".git") {
            return Err(Error::invalid_arguments(
                "a repository id has up to 100 lowercase letters, digits, dots, dashes and underscores, and no .git",
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

impl RepositoryId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn origin(clone: &GitClone) -> Result<(ServerAddress, RepositoryId), Error> {
    let advice = "name the server and the repository";
    let unavailable = |cause: &str| Error::new(ErrorCode::OriginUnavailable, format!("{cause}; {advice}"));
    let urls =
        clone.origin_urls().map_err(|failure| unavailable(&format!("the origin could not be read ({failure})")))?;
    match urls.lines().collect::<Vec<_>>()[..] {
        [] => Err(unavailable("this clone has no origin")),
        // The URL is not repeated: it may hold a password.
        [url] => parse_origin(url).ok_or_else(|| {
            Error::new(
                ErrorCode::OriginUnsupported,
                format!("the origin is not of the form https://HOST/git/ID.git; {advice}"),
            )
        }),
        _ => Err(Error::new(ErrorCode::OriginAmbiguous, format!("the origin has several URLs; {advice}"))),
    }
}

fn parse_origin(url: &str) -> Option<(ServerAddress, RepositoryId)> {
    let (server, repository) = url.strip_suffix(".git")?.rsplit_once("/git/")?;
    Some((server.parse().ok()?, repository.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_canonical_or_refused() {
        let canonical = |text: &str| text.parse::<ServerAddress>().ok().map(|address| address.to_string());
        assert_eq!(canonical("HTTPS://Git.Example:443").as_deref(), Some("https://git.example"));
        assert_eq!(canonical("http://[::1]:8080").as_deref(), Some("http://[::1]:8080"));
        for text in [
            "https://a/",
            "https://a/x",
            "https://a?",
            "https://a#",
            "https://u@a",
            "ssh://a",
            "a",
            " https://a",
            "https://a\\",
        ] {
            assert_eq!(canonical(text), None, "{text}");
        }
    }

    #[test]
    fn only_one_form_of_origin_is_taken() {
        assert_eq!(parse_origin("https://git/git/a.b.git").map(|(_, id)| id.0).as_deref(), Some("a.b"));
        for url in [
            "git@a:git/d.git",
            "https://u:p@a/git/d.git",
            "https://a/x/git/d.git",
            "https://a/git/d",
            "https://a/git/%64.git",
            "https://a/git/con.git",
            "https://a/git/d.git.git",
            "https://a/git/D.git",
        ] {
            assert_eq!(parse_origin(url), None, "{url}");
        }
    }
}
