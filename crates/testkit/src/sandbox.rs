use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const TOKEN: &str = "test-token-0123456789abcdef0123456789abcdef";

/// Files by their relative paths.
pub type Tree = BTreeMap<String, Vec<u8>>;

#[derive(Clone)]
pub struct Sandbox {
    pub home: PathBuf,
    pub root: PathBuf,
    _folder: Arc<TempDir>,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The binary under test: this build's, unless `TESTED_BINARY` names another.
pub fn program() -> PathBuf {
    std::env::var_os("TESTED_BINARY").map_or_else(super::built_binary, PathBuf::from)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Sandbox {
    /// With no config yet.
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        let root = home.join("작업 폴더");
        fs::create_dir(&root).unwrap();
        Self { home, root, _folder: folder.into() }
    }

    #[expect(clippy::new_without_default, reason = "it makes folders, which a default value should not")]
    pub fn new() -> Self {
        let sandbox = Self::empty();
        sandbox.configure(json!({}));
        sandbox
    }

    pub fn config(&self) -> PathBuf {
        self.home.join(".onputer").join("config.json")
    }

    pub fn history(&self) -> PathBuf {
        self.home.join(".onputer").join("history")
    }

    pub fn configure(&self, keys: Value) {
        fs::create_dir_all(self.config().parent().unwrap()).unwrap();
        let config =
            super::with(json!({"roots": [self.root], "port": 0, "token": TOKEN, "notifications": false}), keys);
        fs::write(self.config(), config.to_string()).unwrap();
    }

    pub fn isolated(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.home).envs([("HOME", &self.home), ("USERPROFILE", &self.home)]);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", self.home.parent().unwrap());
        command.env("ONPUTER_LANGUAGE", "en");
        command
            .env_remove("ONPUTER_CONFIG")
            .env_remove("XDG_CONFIG_HOME")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .stdin(Stdio::null());
        command
    }

    pub fn onputer(&self) -> Command {
        let mut command = self.isolated(program());
        command.env("ONPUTER_TEST_FAULT", self.home.join("fault"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.onputer().args(arguments), "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Run {
        Run::of(self.onputer().args(arguments), input)
    }

    /// `fail`, `abort`, `panic` or `pause` at that step of the next write. A paused one obeys the next, such as `resume`.
    pub fn inject(&self, fault: &str, step: usize) {
        fs::write(self.home.join("fault"), format!("{fault} {step}")).unwrap();
    }

    pub fn wait_for_fault(&self) {
        super::wait_until("the fault strikes", || !self.home.join("fault").exists());
    }

    /// Withdraws the fault, and says whether it had struck.
    pub fn fault_struck(&self) -> bool {
        fs::remove_file(self.home.join("fault")).is_err()
    }

    /// Returns the file's hash.
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // `scripts/fuzz` starts from the files that the tests make.
        if let Some(seeds) = std::env::var_os("FUZZ_SEEDS") {
            fs::write(Path::new(&seeds).join(sha256(&bytes)), &bytes).unwrap();
        }
        fs::write(path, &bytes).unwrap();
        sha256(bytes)
    }

    pub fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| drop(self.write(path, text)));
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn tree(&self) -> Tree {
        Self::files_in(&self.root)
    }

    pub fn hashes(&self) -> Value {
        self.tree().into_iter().map(|(path, bytes)| (path, sha256(bytes))).collect()
    }

    /// All but `.git`.
    pub fn files_in(folder: &Path) -> Tree {
        let mut tree = Tree::new();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
            let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
            if kind.is_dir() {
                tree.extend(
                    Self::files_in(&entry.path()).into_iter().map(|(path, bytes)| (format!("{name}/{path}"), bytes)),
                );
            } else if kind.is_file() && name != ".lock" {
                tree.insert(name, fs::read(entry.path()).unwrap());
            }
        }
        tree
    }

    /// Every file, link and folder but `.git`, with its mode and its content or target.
    #[cfg(unix)]
    pub fn exact_tree(&self) -> BTreeMap<String, String> {
        use std::os::unix::fs::PermissionsExt;
        let mut tree = BTreeMap::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                let content = match fs::read_link(&path) {
                    Ok(target) => target.display().to_string(),
                    Err(_) if metadata.is_dir() => String::new(),
                    Err(_) => sha256(fs::read(&path).unwrap()),
                };
                let name = path.strip_prefix(&self.root).unwrap().display().to_string();
                tree.insert(name, format!("{:o} {content}", metadata.permissions().mode()));
                if metadata.is_dir() {
                    folders.push(path);
                }
            }
        }
        tree
    }

    /// Runs a script in the root, as the owner would.
    #[cfg(unix)]
    #[track_caller]
    pub fn sh(&self, script: &str) {
        let run = Run::of(self.isolated("sh").args(["-ec", script]).current_dir(&self.root), "");
        assert_eq!(run.code, Some(0), "{script}: {}", run.stderr);
    }

    /// The server's command for a user whom permissions bind: this one, unless it is root.
    #[cfg(unix)]
    pub fn onputer_as_ordinary_user(&self) -> Command {
        use std::os::unix::process::CommandExt;
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.onputer();
        }
        // The build's folder may be closed to other users.
        let copy = self.home.join("onputer");
        if !copy.exists() {
            self.sh(&format!(
                "ln '{0}' ../onputer || cp '{0}' ../onputer; chown -R {NOBODY}:{NOBODY} . ../.onputer; chown {NOBODY} ..",
                program().display()
            ));
        }
        let mut command = self.isolated(copy);
        command.uid(NOBODY).gid(NOBODY);
        command
    }

    /// Says whether a link came of it: wine reports success and makes none.
    pub fn link(&self, target: &Path, path: &str) -> bool {
        let path = self.root.join(path);
        #[cfg(unix)]
        let _ = std::os::unix::fs::symlink(target, &path);
        #[cfg(windows)]
        let _ = match self.root.join(target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, &path),
            false => std::os::windows::fs::symlink_file(target, &path),
        };
        path.is_symlink()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let settings =
            ["user.name=Test", "user.email=test@example.invalid", "init.defaultBranch=main", "core.autocrlf=false"];
        let mut git = self.isolated("git");
        git.current_dir(&self.root).args(settings.iter().flat_map(|setting| ["-c", setting]));
        let run = Run::of(git.args(arguments), "");
        assert_eq!(run.code, Some(0), "git {arguments:?}: {}", run.stderr);
        run.stdout
    }

    /// Lets the commands of the server and of `sh` make commits.
    pub fn configure_git(&self) {
        let settings = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
                        [safe]\ndirectory = *\n[maintenance]\nauto = false\n";
        fs::write(self.home.join(".gitconfig"), settings).unwrap();
    }

    /// HEAD, the branches and tags, the stash and what is staged, as Git itself reports them. It is empty if the
    /// folder has no `.git`.
    pub fn git_state(&self, folder: &str) -> String {
        if !self.root.join(folder).join(".git").exists() {
            return String::new();
        }
        let questions: [&[&str]; 4] = [
            &["for-each-ref", "refs/heads", "refs/tags", "refs/stash"],
            &["stash", "list", "--format=%H %gs"],
            &["ls-files", "--stage"],
            &["config", "--local", "--list"],
        ];
        let answers: String = questions.map(|question| self.git(&[&["-C", folder], question].concat())).concat();
        fs::read_to_string(self.root.join(folder).join(".git/HEAD")).unwrap() + &answers
    }

    /// Commits everything, in a new repository if need be. Returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        if !self.exists(".git") {
            self.git(&["init", "-q"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It may exit without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {} {}", self.stdout, self.stderr))
    }
}
