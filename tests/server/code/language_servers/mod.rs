//! Language servers, against the testkit's `scripted-language-server`. `scripts/language-servers` drives real ones.

mod access;
mod check_code;
mod faults;
mod limits;
mod rename_symbol;
mod search_code_at;

use std::path::{Path, PathBuf};
use std::{env, fs};

use onputer_testkit::*;

/// In the scripted server's language, `door.close` and `file.close` are namesakes.
const PROJECT: [(&str, &str); 3] = [
    ("door.py", "door.close = 1\n"),
    ("file.py", "file.close = 2\nfile.close()\n"),
    ("main.py", "import door\ndef leave():\n    door.close()\n    file.close(); door.close()\n"),
];

/// The scripted server's folder.
pub struct Stage {
    folder: PathBuf,
}

impl Stage {
    /// Writes the project, and a config in which the scripted server is Python's.
    pub fn set(files: &Sandbox, config: Value) -> Self {
        let stage = Self { folder: files.home.join("stage") };
        fs::create_dir(&stage.folder).unwrap();
        let built = stand_in_program("scripted-language-server");
        // The build's folder may be closed to an ordinary user.
        let program = stage.folder.join(built.file_name().unwrap());
        fs::hard_link(&built, &program).or_else(|_| fs::copy(&built, &program).map(drop)).unwrap();
        stage.direct(json!({}));
        let servers = json!({"python": [program, stage.folder], "typescript": [], "rust": [], "go": [], "cpp": []});
        files.configure(with(json!({"languageServers": servers, "sandbox": {"read": [stage.folder]}}), config));
        files.write_all(&PROJECT);
        stage
    }

    fn direct(&self, script: Value) {
        fs::write(self.folder.join("next"), script.to_string()).unwrap();
        wait_until("the script is replaced", || {
            fs::rename(self.folder.join("next"), self.folder.join("script")).is_ok()
        });
    }

    /// `start` counts from 0.
    pub fn is_running(&self, start: usize) -> bool {
        fs::File::open(self.folder.join(&self.starts()[start])).unwrap().try_lock().is_err()
    }

    /// The name of a file for each, which it keeps locked while it runs.
    fn starts(&self) -> Vec<String> {
        fs::read_to_string(self.folder.join("starts")).unwrap_or_default().lines().map(str::to_owned).collect()
    }
}

fn staged(config: Value) -> (Server, Stage) {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, config);
    (Server::on(&files), stage)
}

pub fn uses_of_close() -> Value {
    json!({"query": "close", "kind": "references", "at": "door.py:1"})
}

fn close_to_shut() -> Value {
    json!({"name": "close", "at": "door.py:1", "new_name": "shut"})
}

/// As `path:line:column`.
fn places(result: &Value) -> Vec<String> {
    let place = |each: &Value| format!("{}:{}:{}", text(&each["path"]), each["line"], each["column"]);
    result["matches"].as_array().unwrap().iter().map(place).collect()
}

#[track_caller]
pub fn assert_finds_the_uses(client: &Client) {
    let found = client.call("search_code", uses_of_close());
    assert_eq!(places(&found), ["main.py:3:10", "main.py:4:24"], "{found}");
    assert_eq!(column(&found["matches"], "confidence"), json!(["semantic", "semantic"]));
}

#[track_caller]
fn assert_goes_by_the_name(client: &Client, reason: &[&str]) {
    let found = client.call("search_code", uses_of_close());
    assert_eq!(found["confidence"], "syntax", "{found}");
    assert!(places(&found).contains(&"file.py:2:6".to_owned()), "{found}");
    let shown = client.text("search_code", uses_of_close());
    assert_has(&shown, &["by name, not by meaning"]);
    assert_has(&shown, reason);
}
