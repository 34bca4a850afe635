//! Random edits, patches, commands, hand edits, restarts and undos, checked at every step against a model.
//!
//! The lines are those of onputer's own source, braces and blank lines included.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use onputer_testkit::*;

use super::model::{File, Model, Touch};
use super::{STEPS_PER_SEED, seeds};

const PATHS: [&str; 8] = ["a.rs", "b.rs", "한글.rs", "d/a.rs", "d/b.rs", "d/e/c.rs", "f/a.rs", "f/g h.rs"];
const SLOTS: usize = 5;
/// Of each part of a frame. It is more than a slot holds, so that no run of a slot's lines can pass for the frame.
const FRAME_LINES: usize = 4;

struct Call {
    result: Value,
    /// The files and the number of hand edits just before it.
    files: BTreeMap<usize, File>,
    hand_edits: usize,
    time: String,
    is_undo: bool,
}

struct Trial<'a> {
    server: Server,
    model: Model,
    random: fastrand::Rng,
    /// Long lines, each used once, for frames.
    unused: Vec<&'a str>,
    /// Short lines as often as they really occur, for slots.
    common: &'a [&'a str],
    calls: Vec<Call>,
    hand_edits: usize,
    file_count: usize,
    task_id: Value,
    counts: &'a mut BTreeMap<&'static str, usize>,
}

/// A file's identity, and what it is to be.
type Change = (usize, Option<File>);

impl Trial<'_> {
    fn step(&mut self) {
        let kind = match self.random.u8(..100) {
            0..18 => self.write(),
            18..30 => self.patch(),
            30..45 => self.command(),
            45..52 => self.edit_by_hand(),
            52..54 => self.restart(),
            54..58 => {
                self.task_id = if self.random.bool() { self.server.start_task() } else { Value::Null };
                "new tasks"
            }
            _ => self.undo(),
        };
        *self.counts.entry(kind).or_default() += 1;
        let expected: BTreeMap<_, _> =
            self.model.files.values().map(|file| (file.path.clone(), (file.text(), file.is_executable))).collect();
        let found = |(path, bytes): (String, Vec<u8>)| {
            let is_executable =
                self.server.files.root.join(&path).metadata().unwrap().permissions().mode() & 0o100 != 0;
            (path, (String::from_utf8(bytes).unwrap(), is_executable))
        };
        assert_eq!(
            self.server.files.tree().into_iter().map(found).collect::<BTreeMap<_, _>>(),
            expected,
            "after {kind}"
        );
    }

    fn slot(&mut self) -> String {
        (0..self.random.usize(..FRAME_LINES)).map(|_| *self.random.choice(self.common).unwrap()).collect()
    }

    fn edited(&mut self, mut file: File) -> File {
        let index = self.random.usize(..SLOTS);
        let old = file.slots[index].clone();
        while file.slots[index] == old {
            file.slots[index] = self.slot();
        }
        file
    }

    fn at(&self, path: &str) -> Option<(usize, File)> {
        self.model.files.iter().find(|(_, file)| file.path == path).map(|(id, file)| (*id, file.clone()))
    }

    /// An edit of the file at that path, or a new file there.
    fn edit_or_create(&mut self, path: &str) -> Change {
        if let Some((id, file)) = self.at(path) {
            return (id, Some(self.edited(file)));
        }
        let frame = (0..=SLOTS).map(|_| self.unused.split_off(self.unused.len() - FRAME_LINES).concat()).collect();
        let slots = (0..SLOTS).map(|_| self.slot()).collect();
        self.file_count += 1;
        (self.file_count, Some(File { path: path.to_owned(), frame, slots, is_executable: false }))
    }

    /// Up to three changes of any kind, of which no two share a path.
    fn changes(&mut self) -> Vec<Change> {
        let mut paths = PATHS;
        self.random.shuffle(&mut paths);
        let mut changes = Vec::new();
        for pair in paths.chunks(2).take(self.random.usize(1..=3)) {
            changes.push(match (self.at(pair[0]), self.random.u8(..10)) {
                (Some((id, _)), 0 | 1) => (id, None),
                (Some((id, file)), 2..6) if self.model.is_free(pair[1]) => {
                    (id, Some(File { path: pair[1].to_owned(), ..file }))
                }
                _ => self.edit_or_create(pair[0]),
            });
        }
        changes
    }

    fn send(&mut self, tool: &str, arguments: Value) -> usize {
        let time = jiff::Timestamp::now().to_string();
        let result = self.server.call(tool, with(arguments, json!({"task_id": self.task_id})));
        self.calls.push(Call {
            result,
            files: self.model.files.clone(),
            hand_edits: self.hand_edits,
            time,
            is_undo: tool == "undo_changes",
        });
        self.calls.len() - 1
    }

    fn write(&mut self) -> &'static str {
        let path = self.random.choice(PATHS).unwrap();
        let (id, new) = self.edit_or_create(path);
        let content = new.as_ref().unwrap().text();
        let call = match self.at(path).map(|(_, old)| old.text()) {
            Some(old) => self.send(
                "edit_file",
                json!({"path": path, "old_text": old, "new_text": content, "expected_hash": sha256(&old)}),
            ),
            None => self.send("write_file", json!({"path": path, "content": content})),
        };
        self.model.record(call, false, id, new);
        "edits"
    }

    fn patch(&mut self) -> &'static str {
        let changes = self.changes();
        let marked =
            |mark: &str, file: &File| file.text().lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
        let mut patch = "*** Begin Patch\n".to_owned();
        for (id, new) in &changes {
            patch += &match (self.model.files.get(id), new) {
                (Some(old), None) => format!("*** Delete File: {}\n", old.path),
                (Some(old), Some(new)) if old.path != new.path => {
                    format!("*** Update File: {}\n*** Move to: {}\n", old.path, new.path)
                }
                (Some(old), Some(new)) => {
                    format!("*** Update File: {}\n@@\n{}{}", old.path, marked("-", old), marked("+", new))
                }
                (None, new) => {
                    format!("*** Add File: {}\n{}", new.as_ref().unwrap().path, marked("+", new.as_ref().unwrap()))
                }
            };
        }
        let call = self.send(
            "apply_patch",
            json!({"patch": patch + "*** End Patch", "expected_hashes": self.server.files.hashes()}),
        );
        for (id, new) in changes {
            self.model.record(call, false, id, new);
        }
        "patches"
    }

    fn command(&mut self) -> &'static str {
        let mut changes = self.changes();
        let mut script = "set -e\n".to_owned();
        for (id, new) in &mut changes {
            let Some(new) = new else {
                script += &format!("rm '{}'\n", self.model.files[id].path);
                continue;
            };
            script += &format!("mkdir -p './{}'\n", Path::new(&new.path).parent().unwrap().display());
            match self.model.files.get(id) {
                Some(old) if old.path != new.path => script += &format!("mv '{}' '{}'\n", old.path, new.path),
                _ => script += &format!("cat > '{}' <<'END'\n{}END\n", new.path, new.text()),
            }
            if self.random.u8(..8) == 0 {
                new.is_executable = !new.is_executable;
                script += &format!("chmod u{}x '{}'\n", if new.is_executable { '+' } else { '-' }, new.path);
            }
        }
        let call = self.send("run_command", shell(&script, ""));
        for (id, new) in changes {
            self.model.record(call, true, id, new);
        }
        "commands"
    }

    fn edit_by_hand(&mut self) -> &'static str {
        let path = self.random.choice(PATHS).unwrap();
        let (id, new) = self.edit_or_create(path);
        self.server.files.write(path, new.as_ref().unwrap().text());
        self.model.set(id, new);
        self.hand_edits += 1;
        "hand edits"
    }

    fn restart(&mut self) -> &'static str {
        self.server.kill();
        if self.random.bool() {
            let _ = fs::remove_file(self.server.files.history().join("index.db"));
        }
        self.server.restart();
        "restarts"
    }

    fn undo(&mut self) -> &'static str {
        if self.calls.is_empty() {
            return self.write();
        }
        // Recent calls are chosen more often, since most old ones have been touched by something.
        let reach = self.random.choice([3, 10, 30, usize::MAX]).unwrap();
        let chosen = self.random.usize(self.calls.len().saturating_sub(reach)..self.calls.len());
        let Call { result, time, files, hand_edits, is_undo } = &self.calls[chosen];
        let mut includes_commands = true;
        let mut known_outcome = None;
        let (arguments, calls, kind): (_, BTreeSet<_>, _) = match self.random.u8(..10) {
            0..6 if *is_undo => (target(result), [chosen].into(), "undos of undos"),
            0..6 => (target(result), [chosen].into(), "undos of calls"),
            6..8 => {
                includes_commands = self.random.bool();
                let calls =
                    (0..self.calls.len()).filter(|call| self.calls[*call].result["task_id"] == result["task_id"]);
                (
                    json!({"target_task_id": result["task_id"], "include_commands": includes_commands}),
                    calls.collect(),
                    "undos of tasks",
                )
            }
            _ => {
                if *hand_edits == self.hand_edits {
                    known_outcome = Some(files.clone());
                }
                let since = if self.random.bool() { json!(time) } else { result["operation_id"].clone() };
                (json!({"since": since}), (chosen..self.calls.len()).collect(), "undos to a moment")
            }
        };
        let mut undone = self.model.clone();
        let reversal = undone.undo(self.calls.len(), |call| calls.contains(&call), includes_commands);
        if let Some(files) = known_outcome
            && (reversal.is_err() || files != undone.files)
        {
            return self.go_back(arguments, files);
        }
        if let Err(Touch) = reversal {
            return self.try_touched(arguments);
        }
        let call = self.send("undo_changes", arguments.clone());
        let paths = |model: &Model| {
            model
                .files
                .values()
                .map(|file| (file.path.clone(), file.text(), file.is_executable))
                .collect::<BTreeSet<_>>()
        };
        assert!(self.calls[call].result["applied"] == true || paths(&undone) == paths(&self.model));
        self.model = undone;
        if self.random.u8(..4) == 0 {
            assert_eq!(self.server.call("undo_changes", arguments)["applied"], false, "a repeat changes nothing");
            *self.counts.entry("repeats").or_default() += 1;
        }
        kind
    }

    /// Where something was changed away and back and then undone out of order, reversing one change at a time does not
    /// lead to the moment. With no hand edit since, the server must get there all the same. The model cannot say what
    /// became of each change on the way, so it starts afresh from those files.
    fn go_back(&mut self, arguments: Value, files: BTreeMap<usize, File>) -> &'static str {
        self.send("undo_changes", arguments);
        self.model = Model::default();
        self.model.files = files;
        self.calls.clear();
        self.task_id = Value::Null;
        "undos to a moment that the model knows only by its files"
    }

    /// The changes meet in a slot or a name. They may still be apart in lines, which the model cannot judge, so the
    /// undo is sent for real only if it is going to be refused.
    fn try_touched(&mut self, arguments: Value) -> &'static str {
        let preview = self.server.attempt("undo_changes", with(arguments.clone(), json!({"dry_run": true}))).unwrap();
        if preview.get("error").is_none() {
            return "undos that touch but would merge, only previewed";
        }
        self.server.refuses("undo_changes", arguments, "undo_conflict");
        "undos that touch and are refused"
    }
}

#[test]
fn any_sequence_of_changes_and_undos_agrees_with_the_model() {
    let sources = Sandbox::files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crates"));
    let lines = || sources.values().flat_map(|bytes| str::from_utf8(bytes).unwrap().split_inclusive('\n'));
    let common: Vec<_> = lines().filter(|line| line.len() <= 40 && line.ends_with('\n')).collect();
    let distinct: BTreeSet<_> = lines().filter(|line| line.len() > 40 && line.ends_with('\n')).collect();
    let mut counts = BTreeMap::new();
    for seed in seeds(3) {
        println!("seed {seed}");
        let mut random = seeded(seed);
        let mut unused = Vec::from_iter(distinct.iter().copied());
        random.shuffle(&mut unused);
        let mut trial = Trial {
            server: Server::start(),
            model: Model::default(),
            random,
            unused,
            common: &common,
            calls: Vec::new(),
            hand_edits: 0,
            file_count: 0,
            task_id: Value::Null,
            counts: &mut counts,
        };
        (0..STEPS_PER_SEED).for_each(|_| trial.step());
    }
    println!("{counts:#?}");
    assert!(counts.len() >= 12, "some kind of step never ran: {counts:?}");
}
