//! Issuing and revoking check tokens, with the administrator's password. No model is offered this.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use http::Method;
use onputer_base::error_code::ErrorCode;
use onputer_base::platform;
use same_file::Handle;
use serde_json::{Value, json};

use crate::request::Access;
use crate::secret_file::SERVER_PREFIX;
use crate::{Error, Link, Request};

pub fn list() -> Result<Request, Error> {
    Request::to(Access::Admin, &["helper-credentials"])
}

pub fn revoke(path: &[&str]) -> Result<Request, Error> {
    Ok(Request { method: Method::DELETE, ..Request::to(Access::Admin, &[&["helper-credentials"], path].concat())? })
}

/// Issues a token into the file `output`, which is made before the request and never deleted. The token is not in the
/// result.
pub fn create(link: &Link, label: Option<&str>, output: &Path) -> Result<Value, Error> {
    let mut file = platform::create_secret_file(output).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::new(ErrorCode::OutputExists, format!("{} exists; name a new file", output.display()))
        }
        _ => undelivered(output, &error),
    })?;
    let creation_id = onputer_base::secret::generate_short();
    let body = match label {
        Some(label) => json!({"label": label, "creation_id": creation_id}),
        None => json!({"creation_id": creation_id}),
    };
    let request = list()?.post(&body)?;
    let delivered = link.send(&request).and_then(|answer| {
        let token = token_in(&answer, link, &creation_id)?;
        write_token(&mut file, output, link, token)?;
        Ok(json!({"ok": true, "credential": answer["credential"], "token_file_server": link.server().to_string()}))
    });
    delivered.map_err(|error| withdraw(link, &creation_id, error))
}

/// Refuses an answer that is about another request or another repository.
fn token_in<'a>(answer: &'a Value, link: &Link, creation_id: &str) -> Result<&'a str, Error> {
    let credential = &answer["credential"];
    // A renamed repository keeps its first name as its id. A server that cannot rename sends no address.
    let address = answer.get("repository_address").unwrap_or(&credential["repository_id"]);
    if credential["creation_id"] != creation_id || address.as_str() != link.repository.as_ref().map(|id| id.as_str()) {
        return Err(Error::new(ErrorCode::MismatchedResponse, "the server answered for another repository or request"));
    }
    match answer["token"].as_str() {
        None | Some("") => Err(Error::new(ErrorCode::TokenUnavailable, "the server sent no token")),
        Some(token) => Ok(token),
    }
}

fn write_token(file: &mut File, output: &Path, link: &Link, token: &str) -> Result<(), Error> {
    write!(file, "{SERVER_PREFIX}{}\n{token}\n", link.server())
        .and_then(|()| platform::sync(file))
        .map_err(|error| undelivered(output, &error))?;
    if !is_still_at(file, output).unwrap_or(false) {
        return Err(Error::new(
            ErrorCode::OutputReplaced,
            format!("{} was replaced while the token was being issued", output.display()),
        ));
    }
    Ok(())
}

fn is_still_at(file: &File, path: &Path) -> io::Result<bool> {
    // On Windows the open file can be neither replaced nor opened again.
    if cfg!(windows) {
        return Ok(true);
    }
    Ok(Handle::from_file(file.try_clone()?)? == Handle::from_path(path)?)
}

/// Revokes the credential that a failed creation may have left on the server, and gives the error to report.
fn withdraw(link: &Link, creation_id: &str, error: Error) -> Error {
    if error.is_refusal {
        return error;
    }
    let revoked = revoke(&["by-creation", creation_id]).and_then(|request| link.send(&request));
    if revoked.is_ok() {
        return error;
    }
    Error {
        details: Some(json!({"creation_id": creation_id}).into()),
        ..Error::new(
            ErrorCode::CredentialCreationUnconfirmed,
            format!("{error}; a credential may exist, so list them and revoke the one with this creation_id"),
        )
    }
}

fn undelivered(output: &Path, error: &io::Error) -> Error {
    Error::new(ErrorCode::TokenDeliveryFailed, format!("{}: {error}", output.display()))
}
