//! Issuing and revoking check tokens, with the administrator's password. No model is offered this.

use std::{
    io::{self, Write},
    path::Path,
};

use http::Method;
use same_file::Handle;
use serde_json::{Value, json};

use super::{Error, Link, Request, request::Access, secret_file::SERVER_PREFIX};
use crate::{error_code::ErrorCode, platform};

pub fn list() -> Result<Request, Error> {
    Request::to(Access::Admin, &["helper-credentials"])
}

pub fn revoke(path: &[&str]) -> Result<Request, Error> {
    Ok(Request { method: Method::DELETE, ..Request::to(Access::Admin, &[&["helper-credentials"], path].concat())? })
}

/// The token goes into `output`, which is made before the request and never deleted. It is not in the result.
pub fn create(link: &Link, label: Option<&str>, output: &Path) -> Result<Value, Error> {
    let undelivered =
        |error: io::Error| Error::new(ErrorCode::TokenDeliveryFailed, format!("{}: {error}", output.display()));
    let mut file = platform::create_secret_file(output).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::new(ErrorCode::OutputExists, format!("{} exists; name a new file", output.display()))
        }
        _ => undelivered(error),
    })?;
    let creation_id = crate::secret::generate_short();
    let body = label.map_or_else(
        || json!({"creation_id": creation_id}),
        |label| json!({"label": label, "creation_id": creation_id}),
    );
    let request = list()?.post(&body)?;
    let mut deliver = || {
        let answer = link.send(&request)?;
        let credential = &answer["credential"];
        // A renamed repository keeps its first name as its id. A server that cannot rename sends no address.
        let address = answer.get("repository_address").unwrap_or(&credential["repository_id"]);
        if credential["creation_id"] != creation_id
            || address.as_str() != link.repository.as_ref().map(|id| id.as_str())
        {
            return Err(Error::new(
                ErrorCode::MismatchedResponse,
                "the server answered for another repository or request",
            ));
        }
        let token = answer["token"]
            .as_str()
            .filter(|token| !token.is_empty())
            .ok_or_else(|| Error::new(ErrorCode::TokenUnavailable, "the server sent no token"))?;
        write!(file, "{SERVER_PREFIX}{}\n{token}\n", link.server())
            .and_then(|()| platform::sync(&file))
            .map_err(undelivered)?;
        // On Windows the open file can be neither replaced nor opened again.
        let is_in_place =
            || Ok::<_, io::Error>(cfg!(windows) || Handle::from_file(file.try_clone()?)? == Handle::from_path(output)?);
        if !is_in_place().unwrap_or(false) {
            return Err(Error::new(
                ErrorCode::OutputReplaced,
                format!("{} was replaced while the token was being issued", output.display()),
            ));
        }
        Ok(json!({"ok": true, "credential": credential, "token_file_server": link.server().to_string()}))
    };
    deliver().map_err(|error| {
        match error.is_refusal || revoke(&["by-creation", &creation_id]).and_then(|request| link.send(&request)).is_ok()
        {
            true => error,
            false => Error {
                details: Some(json!({"creation_id": creation_id}).into()),
                ..Error::new(
                    ErrorCode::CredentialCreationUnconfirmed,
                    format!("{error}; a credential may exist, so list them and revoke the one with this creation_id"),
                )
            },
        }
    })
}
