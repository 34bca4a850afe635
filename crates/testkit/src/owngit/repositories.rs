//! Repositories, their credentials, and Git's own protocol.

use std::io::Write;
use std::process::{Command, Stdio};

use super::*;

impl State {
    pub(super) fn create_repository(&mut self, input: &Value) -> Answer {
        let (name, description) = (text(&input["name"]).trim(), text(&input["description"]).trim());
        let id = name.to_lowercase();
        ensure(
            regex::Regex::new("^[a-z0-9][a-z0-9._-]{0,99}$").unwrap().is_match(&id) && !id.ends_with(".git"),
            422,
            "invalid_repository_name",
        )?;
        ensure(id != "new" && id != "new-import", 422, "reserved_repository_name")?;
        ensure(description.len() <= 500, 422, "invalid_repository_description")?;
        ensure(!self.repositories.contains_key(&id), 409, "repository_exists")?;
        let view = json!({"id": id, "name": name, "description": description, "created_at": now(), "clone_url": format!("{}/git/{id}.git", self.address)});
        let (git, is_later) = (self.folder.path().join(format!("{id}.git")), self.generation == Generation::Later);
        let repository = Repository { view: view.clone(), git, is_later, ..Repository::default() };
        repository.git(&["init", "--bare", "--initial-branch=main"]);
        self.repositories.insert(id, repository);
        Ok(json!({"repository": view}))
    }

    /// Clones and pushes need no password here.
    pub(super) fn serve_git(&self, request: &Request) -> Response {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut backend = Command::new("git");
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", self.folder.path())
            .env("CONTENT_LENGTH", request.body.len().to_string());
        backend.envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "owngit"),
            ("PATH_INFO", &path["/git".len()..]),
            ("QUERY_STRING", query),
        ]);
        backend.envs([
            ("REQUEST_METHOD", &*request.method),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ]);
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&request.body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
        let headers = String::from_utf8_lossy(&output[..end + 2]).into_owned();
        Response {
            status: if headers.contains("Status:") { 404 } else { 200 },
            headers,
            body: output[end + 4..].to_vec(),
        }
    }
}

impl Repository {
    /// The output less its last newline, if it succeeds.
    pub(super) fn git(&self, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=Stand-in",
            "-c",
            "user.email=stand-in@example.invalid",
            "-c",
            "core.quotePath=false",
        ]);
        let output = git
            .arg("--git-dir")
            .arg(&self.git)
            .args(arguments)
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout)).into_owned())
    }

    pub(super) fn credentials(&mut self, method: &str, rest: &[&str], input: &Value) -> Answer {
        let mut revoke = |key: &str, id: &str| {
            let found = self
                .credentials
                .iter_mut()
                .find(|(credential, _)| credential[key] == id && credential.get("revoked_at").is_none());
            found.map(|(credential, _)| credential["revoked_at"] = now().into()).is_some()
        };
        match (method, rest) {
            ("DELETE", ["by-creation", id]) => Ok((revoke("creation_id", id), json!({})).1),
            ("DELETE", [id]) => ensure(revoke("id", id), 409, "credential_not_found").map(|()| json!({})),
            ("GET", _) => Ok(
                json!({"credentials": Value::from_iter(self.credentials.iter().map(|(credential, _)| credential.clone()))}),
            ),
            _ => {
                let (label, creation_id) = (input["label"].as_str().unwrap_or("check helper"), &input["creation_id"]);
                ensure(
                    is_line(label, 100) && (creation_id.is_null() || is_hex(creation_id, &[32])),
                    422,
                    "invalid_credential",
                )?;
                if let Some((known, _)) = self
                    .credentials
                    .iter()
                    .find(|(known, _)| !creation_id.is_null() && known["creation_id"] == *creation_id)
                {
                    return ensure(known["label"] == label, 409, "creation_conflict")
                        .map(|()| json!({"credential": known}));
                }
                let credential = json!({"id": new_id(), "repository_id": self.view["id"], "label": label, "creation_id": creation_id, "created_at": now()});
                let token = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(new_id());
                self.credentials.push((credential.clone(), token.clone()));
                Ok(json!({"credential": credential, "token": token}))
            }
        }
    }
}
