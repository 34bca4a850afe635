//! A program written against a release keeps working. These tests compare the binary with what each release was seen
//! to offer, which is kept in `tests/fixtures/interface-*`. More is allowed, and less is not.
//!
//! To record a release, build it and run
//! `TESTED_BINARY=<its binary> RECORD_INTERFACE=<a new folder> cargo test compatibility`.

mod arguments;
mod command_line;
#[cfg(unix)]
mod results;
mod routes;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

/// What held in a release, and is listed under "Breaks" in the changelog.
const ANNOUNCED_BREAKS: [&str; 1] = ["finish_task with a running command -> task_busy"];

const RELEASES: [&str; 1] = ["interface-0.4"];

/// The keys of these objects are paths or ids, not names that a program could rely on.
const MAPS: [&str; 2] = ["hashes", "connections"];

/// What each release has under this name. A run that records writes `present` instead, and compares nothing.
fn recorded(name: &str, present: &str) -> Vec<String> {
    if let Some(folder) = std::env::var_os("RECORD_INTERFACE") {
        fs::write(PathBuf::from(folder).join(name), present).unwrap();
        return Vec::new();
    }
    let fixtures = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    RELEASES.iter().map(|release| fs::read_to_string(fixtures.join(release).join(name)).unwrap()).collect()
}

/// Things that the binary was seen to do, one on each line.
#[derive(Default)]
struct Facts(BTreeSet<String>);

impl Facts {
    fn note(&mut self, fact: String) {
        self.0.insert(fact);
    }

    /// Notes every key of a value, at any depth, with its type.
    fn note_shape(&mut self, place: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                for item in items {
                    self.note_shape(&format!("{place}[]"), item);
                }
                "array"
            }
            Value::Object(members) => {
                let is_map = MAPS.iter().any(|map| place.ends_with(&format!(".{map}")));
                for (key, member) in members {
                    self.note_shape(&format!("{place}.{}", if is_map { "*" } else { key }), member);
                }
                "object"
            }
        };
        self.note(format!("{place}: {kind}"));
    }

    #[track_caller]
    fn assert_nothing_is_lost(&self, name: &str) {
        let present: String = self.0.iter().map(|fact| format!("{fact}\n")).collect();
        for release in recorded(name, &present) {
            let lost: Vec<_> =
                release.lines().filter(|fact| !self.0.contains(*fact) && !ANNOUNCED_BREAKS.contains(fact)).collect();
            assert!(lost.is_empty(), "these held in a release, and no longer do: {lost:#?}");
        }
    }
}
