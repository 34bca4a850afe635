//! Random changes and undos of one small file.

use onputer_testkit::*;

use super::undo_changes::as_lines;
use crate::files::apply_patch::arguments;

/// In so small a file nearly all changes touch, which the model's slots keep them from doing.
#[test]
fn with_no_hand_edit_every_moment_comes_back_exactly_however_the_changes_touch() {
    let rounds = std::env::var("UNDO_STEPS").map_or(12, |steps| steps.parse::<u64>().unwrap() / 100);
    for seed in 0..rounds {
        let (server, mut random) = (Server::start(), seeded(seed));
        server.files.write("f", as_lines("abcd"));
        let mut calls: Vec<(Value, Tree)> = Vec::new();
        for step in 0..40 {
            let before = server.files.tree();
            let result = match (random.choice(&calls), random.u8(..10)) {
                (Some((call, _)), 0..4) => server.attempt("undo_changes", target(call)).unwrap(),
                (Some((call, files)), 4) => {
                    let result = server.call("undo_changes", json!({"since": call["operation_id"]}));
                    assert_eq!(&server.files.tree(), files, "seed {seed}, step {step}");
                    result
                }
                _ => change_at_random(&server, &mut random, step),
            };
            if result.get("error").is_none() {
                calls.push((result, before));
            }
        }
    }
}

fn change_at_random(server: &Server, random: &mut fastrand::Rng, step: usize) -> Value {
    let Some((path, bytes)) = server.files.tree().pop_first() else {
        return server.call("write_file", json!({"path": "f", "content": as_lines("wxyz")}));
    };
    let mut lines: Vec<_> = String::from_utf8(bytes).unwrap().split_inclusive('\n').map(str::to_owned).collect();
    let at = random.usize(..lines.len().max(1));
    match random.u8(..16) {
        0 => return server.call("apply_patch", arguments(server, &format!("*** Delete File: {path}"))),
        1 => {
            return server
                .call("apply_patch", arguments(server, &format!("*** Update File: {path}\n*** Move to: f{step}")));
        }
        2..7 if lines.len() > 1 => drop(lines.remove(at)),
        2..11 => lines.insert(at, format!("{}\n", random.char('a'..='h'))),
        _ => drop(lines.splice(at..lines.len().min(at + 1), [format!("{step}\n")])),
    }
    let hash = sha256(server.files.bytes(&path));
    server.call("write_file", json!({"path": path, "content": lines.concat(), "expected_hash": hash}))
}
