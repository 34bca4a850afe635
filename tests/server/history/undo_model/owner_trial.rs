//! A chat and the owner work in one repository: the chat with long commands, background children and Git, on ignored,
//! denied and large files too. What Git does to the files is not predicted. Each undo is held to rules instead.
//!
//! All that the owner adds, be it a line or a commit, carries a mark that is used once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Mutex;

use onputer_testkit::*;

use super::{STEPS_PER_SEED, seeds};

const PLAIN_PATHS: [&str; 5] = ["a.txt", "b.txt", "한글.txt", "d/a.txt", "d/e/g h.txt"];
const IGNORED_PATHS: [&str; 2] = ["notes.md", "data/survey.csv"];
const DENIED_PATHS: [&str; 2] = [".env", "d/talk.key"];
/// With sizes just above those from which a document and a video count as large.
const LARGE_FILES: [(&str, usize); 2] = [("data/table.csv", 1_100_000), ("clip.mp4", 140_000)];
const SETUP: &str = "git init -q; printf '.env\nnotes.md\ndata/\n*.mp4\n' > .gitignore; \
    for n in 1 2 3; do seq $n 9 > a.txt; git add -A; git commit -qm $n; done; git branch other HEAD~1";
/// They may fail, for example with nothing to commit, or stop halfway with a conflict.
const GIT_COMMANDS: [&str; 16] = [
    "git add -A",
    "git add -A; git commit -qm chat",
    "git add -A; git commit -qm chat --amend",
    "git stash -q",
    "git stash -qu",
    "git stash pop -q",
    "git stash drop -q",
    "git checkout -q other",
    "git checkout -q main",
    "git merge other",
    "git reset -q --hard",
    "git reset -q --hard HEAD~1",
    "git clean -qfdx",
    "git branch -D other || git branch other",
    "git tag -d v1 || git tag v1",
    // Without the empty tree, which this writes, `git fsck` finds fault with an empty index.
    "rm -rf .git; git init -q; git write-tree",
];
const MARK: &str = "owner ";
/// Most of a trial's time is spent waiting beside a long command.
const TRIALS_AT_ONCE: usize = 6;

/// How often each mark is found.
type Marks = BTreeMap<usize, usize>;

#[derive(Clone, Debug, Default, PartialEq)]
struct State {
    /// The hash of each file.
    files: BTreeMap<String, String>,
    git: String,
    marks: Marks,
}

struct Call {
    result: Value,
    before: State,
    /// The marks that it put into the files or on a branch, as a checkout does. Its undo may take those away again.
    brought: BTreeSet<usize>,
    /// The number of the last mark before it.
    last_mark: usize,
    /// Whether a long command was running when it began. Going back to it then goes into the middle of that command.
    is_beside_long_command: bool,
}

struct Trial {
    server: Server,
    random: fastrand::Rng,
    state: State,
    /// What Git said, by the hash of the repository's files. Asking again at every step would take most of the time.
    git_answers: BTreeMap<String, (String, Marks)>,
    past_git_states: BTreeSet<String>,
    calls: Vec<Call>,
    last_mark: usize,
    /// Each mark, with each path at which it has been.
    places: BTreeSet<(usize, String)>,
    task_id: Value,
    /// The index of its call.
    long_command: Option<usize>,
    /// What was done so far, for whoever has to read a failure.
    story: Vec<String>,
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.story.join("\n"));
        }
    }
}

fn marks_in(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text, MARK).map(|start| {
        let line = text[start + MARK.len()..].split(|byte| *byte == b'\n').next().unwrap();
        str::from_utf8(line).unwrap().parse().unwrap()
    })
}

/// The marks that `more` has more often than `fewer`.
fn surplus(more: &Marks, fewer: &Marks) -> BTreeSet<usize> {
    more.iter().filter(|(mark, count)| *count > fewer.get(mark).unwrap_or(&0)).map(|(mark, _)| *mark).collect()
}

impl Trial {
    fn new(seed: u64) -> Self {
        let files = Sandbox::new();
        files.configure_git();
        // Without the template's sample hooks, a repository is quick to read.
        files.sh(&format!("git config --global init.templateDir ''; mkfifo ../go; {SETUP}"));
        // Half of the trials begin with packed refs, as a clone or a tidied repository has.
        if seed.is_multiple_of(2) {
            files.git(&["pack-refs", "--all"]);
        }
        let mut trial = Self {
            server: Server::on(&files),
            random: seeded(seed),
            state: State::default(),
            git_answers: BTreeMap::new(),
            past_git_states: BTreeSet::new(),
            calls: Vec::new(),
            last_mark: 0,
            places: BTreeSet::new(),
            task_id: Value::Null,
            long_command: None,
            story: vec![format!("seed {seed}")],
        };
        trial.look();
        trial.past_git_states.insert(trial.state.git.clone());
        trial
    }

    fn step(&mut self) -> &'static str {
        let kind = match self.random.u8(..100) {
            0..8 => self.write(),
            8..22 => self.command(),
            22..38 => self.git_command(),
            38..41 => self.background_child(),
            41..43 if self.long_command.is_some() => self.end_long_command(),
            41..43 => self.start_long_command(),
            43..59 => self.edit_by_hand(),
            59..61 => self.commit_by_hand(),
            61..62 => self.restart(),
            62..66 => {
                self.task_id = if self.random.bool() { self.server.start_task() } else { Value::Null };
                "new tasks"
            }
            _ => self.undo(),
        };
        self.story.push(format!("{kind}, leaving the marks {:?}", self.state.marks));
        self.past_git_states.insert(self.state.git.clone());
        kind
    }

    fn look(&mut self) {
        let (git, mut marks) = self.ask_git();
        let mut files = BTreeMap::new();
        for (path, bytes) in self.server.files.tree() {
            for mark in marks_in(&bytes) {
                *marks.entry(mark).or_default() += 1;
                self.places.insert((mark, path.clone()));
            }
            files.insert(path, sha256(bytes));
        }
        self.state = State { files, git, marks };
    }

    /// The repository's state, and the marks of its commits, once for each branch or tag that leads to them.
    fn ask_git(&mut self) -> (String, Marks) {
        let files = &self.server.files;
        let mut repository = Vec::new();
        for (path, bytes) in Sandbox::files_in(&files.root.join(".git")) {
            repository.extend(path.into_bytes());
            repository.extend(bytes);
        }
        let answer = self.git_answers.entry(sha256(repository)).or_insert_with(|| {
            // Git's own commands can leave a repository that fails this check, so its verdict is a part of the state.
            let check =
                Run::of(files.isolated("git").args(["fsck", "--connectivity-only"]).current_dir(&files.root), "");
            let mut marks = Marks::new();
            for name in files.git(&["rev-parse", "--branches", "--tags"]).lines() {
                for mark in marks_in(files.git(&["log", "--format=%s", name]).as_bytes()) {
                    *marks.entry(mark).or_default() += 1;
                }
            }
            (format!("{}fsck: {:?}", files.git_state("."), check.code), marks)
        });
        answer.clone()
    }

    fn send(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.server.attempt(tool, with(arguments.clone(), json!({"task_id": self.task_id}))).unwrap();
        self.story.push(format!("{tool} {arguments} gave {result}"));
        result
    }

    /// Notes a call whose changes are all made. Returns its index.
    fn note(&mut self, result: Value) -> usize {
        assert!(["error", "not_saved", "lost"].iter().all(|key| result.get(key).is_none()), "{result}");
        let before = self.state.clone();
        self.look();
        let brought = surplus(&self.state.marks, &before.marks);
        let is_beside_long_command = self.long_command.is_some();
        self.calls.push(Call { result, before, brought, last_mark: self.last_mark, is_beside_long_command });
        self.calls.len() - 1
    }

    fn any_path(&mut self) -> &'static str {
        match self.random.u8(..20) {
            0 => self.random.choice(LARGE_FILES).unwrap().0,
            1..4 => self.random.choice(IGNORED_PATHS).unwrap(),
            4..7 => self.random.choice(DENIED_PATHS).unwrap(),
            _ => self.random.choice(PLAIN_PATHS).unwrap(),
        }
    }

    /// The file's text with one more line, or a new file's.
    fn with_line(&mut self, path: &str, line: &str) -> String {
        if !self.server.files.exists(path) {
            let size = LARGE_FILES.iter().find(|(large, _)| *large == path).map_or(0, |(_, size)| *size);
            return format!("{}\n{line}\n", "x".repeat(size));
        }
        let text = self.server.files.text(path);
        let mut lines: Vec<_> = text.lines().collect();
        lines.insert(self.random.usize(..=lines.len()), line);
        lines.join("\n") + "\n"
    }

    fn write(&mut self) -> &'static str {
        let path = self.random.choice(PLAIN_PATHS.iter().chain(&IGNORED_PATHS).collect::<Vec<_>>()).unwrap();
        let content = self.with_line(path, &format!("chat {}", self.calls.len()));
        let arguments = json!({"path": path, "content": content, "expected_hash": self.state.files.get(*path)});
        let result = self.send("write_file", arguments);
        self.note(result);
        "edits"
    }

    /// One or two changes of any files.
    fn script(&mut self) -> String {
        let mut script = "mkdir -p d/e data".to_owned();
        for _ in 0..self.random.u8(1..=2) {
            let (path, line) = (self.any_path(), format!("chat {}", self.calls.len()));
            script += &match self.random.u8(..20) {
                0 => "; rm -rf d data".to_owned(),
                1..5 => format!("; rm -f '{path}'"),
                5..8 if PLAIN_PATHS.contains(&path) => {
                    format!("; mv '{path}' '{}'", self.random.choice(PLAIN_PATHS).unwrap())
                }
                5..11 => format!("; echo {line} > '{path}'"),
                _ => format!("; echo {line} >> '{path}'"),
            };
        }
        script
    }

    fn command(&mut self) -> &'static str {
        let script = self.script();
        let result = self.send("run_command", shell(&script, ""));
        self.note(result);
        "commands"
    }

    fn git_command(&mut self) -> &'static str {
        let command = self.random.choice(GIT_COMMANDS).unwrap();
        let result = self.send("run_command", shell(command, ""));
        self.note(result);
        "Git commands"
    }

    /// The child makes its changes after the shell's exit has been reported.
    fn background_child(&mut self) -> &'static str {
        let command = format!("(read go < ~/go; {}) > /dev/null 2>&1 &", self.script());
        let result = self.send("run_command", shell(&command, ""));
        self.server.files.write("../go", "\n");
        let read = json!({"process_id": result["process_id"]});
        wait_until("the child has ended", || {
            self.server.call("read_process", read.clone()).get("background_children").is_none()
        });
        self.note(result);
        "background children"
    }

    /// It makes some changes and then waits, as a development server does. If it is told to, it writes a last file.
    fn start_long_command(&mut self) -> &'static str {
        let command =
            format!("rm -f ~/end; mkfifo ~/end; {}; echo ready; read go < ~/end; echo $$ > lock", self.script());
        let result = self.send("run_command", json!({"command": command, "wait_for": "ready"}));
        let_the_command_rest();
        self.long_command = Some(self.note(result));
        "long commands"
    }

    fn end_long_command(&mut self) -> &'static str {
        let index = self.long_command.take().unwrap();
        let wait = json!({"process_id": self.calls[index].result["process_id"], "wait_seconds": 45});
        if self.random.bool() {
            self.server.call("stop_process", wait);
            return "long commands that are stopped";
        }
        let_the_command_rest();
        self.server.files.write("../end", "\n");
        assert_eq!(self.server.call("read_process", wait)["exit_code"], 0);
        self.look();
        "long commands that write a file last"
    }

    fn next_mark(&mut self) -> String {
        self.last_mark += 1;
        format!("{MARK}{}", self.last_mark)
    }

    fn edit_by_hand(&mut self) -> &'static str {
        let (path, mark) = (self.any_path(), self.next_mark());
        let text = self.with_line(path, &mark);
        self.story.push(format!("{mark} in {path}"));
        // Some editors write in place, and others put a new file there.
        if self.random.bool() && self.server.files.exists(path) {
            self.server.files.write("../draft", text);
            fs::rename(self.server.files.home.join("draft"), self.server.files.root.join(path)).unwrap();
        } else {
            self.server.files.write(path, text);
        }
        self.look();
        if self.long_command.is_some() { "hand edits beside a long command" } else { "hand edits" }
    }

    fn commit_by_hand(&mut self) -> &'static str {
        let mark = self.next_mark();
        self.server.files.sh(&format!("git add -A; git commit -q --allow-empty -m '{mark}'"));
        self.look();
        "commits by hand"
    }

    /// The owner goes on working while the server is down.
    fn restart(&mut self) -> &'static str {
        self.server.kill();
        self.edit_by_hand();
        self.long_command = None;
        if self.random.bool() {
            let _ = fs::remove_file(self.server.files.history().join("index.db"));
        }
        self.server.restart();
        "restarts"
    }

    /// Whether a call is an undo before which the chat had overwritten a mark, and each file that has just lost the mark
    /// is exactly as it was then. Another undo has brought the mark back since, and the chat's write is now redone.
    fn has_redone_overwrite(&self, call: &Call, mark: usize, before: &State) -> bool {
        let was_gone = mark <= call.last_mark && !call.before.marks.contains_key(&mark);
        let places = self.places.iter().filter(|(placed, _)| *placed == mark).map(|(_, path)| path);
        let changed = Vec::from_iter(places.filter(|path| before.files.get(*path) != self.state.files.get(*path)));
        let is_as_then = changed.iter().all(|path| call.before.files.get(*path) == self.state.files.get(*path));
        call.result.get("applied").is_some() && was_gone && !changed.is_empty() && is_as_then
    }

    fn undo(&mut self) -> &'static str {
        if self.calls.is_empty() {
            return self.write();
        }
        let reach = self.random.choice([1, 3, 10, 30, usize::MAX]).unwrap();
        let chosen = self.random.usize(self.calls.len().saturating_sub(reach)..self.calls.len());
        let Call { result, last_mark, is_beside_long_command, .. } = &self.calls[chosen];
        let is_all_the_chats = *last_mark == self.last_mark && !is_beside_long_command;
        let mut is_to_moment = false;
        let (arguments, selected, kind): (_, Vec<_>, _) = match self.random.u8(..10) {
            0..5 => (target(result), vec![chosen], "undos of calls"),
            5..7 => {
                let calls =
                    (0..self.calls.len()).filter(|call| self.calls[*call].result["task_id"] == result["task_id"]);
                (json!({"target_task_id": result["task_id"]}), calls.collect(), "undos of tasks")
            }
            _ => {
                is_to_moment = true;
                (json!({"since": result["operation_id"]}), (chosen..self.calls.len()).collect(), "undos to a moment")
            }
        };
        let before = self.state.clone();
        let mut result = self.send("undo_changes", arguments.clone());
        if result["error"]["code"] == "dry_run_needed" {
            let dry_run = self.send("undo_changes", with(arguments.clone(), json!({"dry_run": true})));
            result = self.send("undo_changes", with(arguments, json!({"expected_plan": dry_run["plan"]})));
        }
        if result["error"]["code"] == "undo_conflict" {
            assert!(!(is_to_moment && is_all_the_chats), "only the chat has worked since: {result}");
            self.look();
            assert_eq!(self.state, before, "a refused undo writes nothing");
            return "undos that are refused";
        }
        self.note(result.clone());

        assert!(self.past_git_states.contains(&self.state.git), "Git never had this state: {result}");
        for mark in surplus(&before.marks, &self.state.marks) {
            let was_brought = selected.iter().any(|call| self.calls[*call].brought.contains(&mark));
            let is_redo = selected.iter().any(|call| self.has_redone_overwrite(&self.calls[*call], mark, &before));
            assert!(was_brought || is_redo, "the owner's mark {mark} was taken: {result}");
        }
        if is_to_moment {
            let (moment, warned) = (&self.calls[chosen], result["warnings"].to_string());
            for mark in moment.before.marks.keys().copied().chain(moment.last_mark + 1..=self.last_mark) {
                // A file that a long command deleted and the owner made anew stays as it is, and is named.
                let is_named = self.places.iter().any(|(placed, path)| *placed == mark && warned.contains(path));
                assert!(
                    self.state.marks.contains_key(&mark) || is_named,
                    "the owner's mark {mark} did not come back: {result}"
                );
            }
            if is_all_the_chats {
                assert_eq!(self.state, moment.before, "{result}");
            }
        }
        kind
    }
}

#[test]
fn no_undo_takes_the_owners_work_or_leaves_git_in_a_new_state() {
    require!(has_program("git"), "Git");
    let seeds = Mutex::new(seeds(3));
    let counts = Mutex::new(BTreeMap::<&str, usize>::new());
    let next_seed = || seeds.lock().unwrap().next();
    let run_trials = || {
        while let Some(seed) = next_seed() {
            let mut trial = Trial::new(seed);
            for _ in 0..STEPS_PER_SEED {
                let kind = trial.step();
                *counts.lock().unwrap().entry(kind).or_default() += 1;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..TRIALS_AT_ONCE {
            scope.spawn(run_trials);
        }
    });
    let counts = counts.into_inner().unwrap();
    println!("{counts:#?}");
    assert!(counts.len() >= 16, "some kind of step never ran: {counts:?}");
}
