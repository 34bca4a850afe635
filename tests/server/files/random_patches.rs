//! Random trees, with Git's own diffs between them.

use std::fs;

use fastrand::Rng;
use onputer_testkit::*;

use crate::files::apply_patch::arguments;

const NAMES: [&str; 6] = ["a.txt", "한글 파일.md", "src/b c.rs", "src/깊은/d", "e", "docs/f'.txt"];
const LINES: [&str; 12] =
    ["", "", "same", "same", "}", "한글 줄", "\tindent ", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ odd", "```"];

fn cases() -> u64 {
    std::env::var("PATCH_CASES").map_or(40, |count| count.parse().unwrap())
}

fn line(random: &mut Rng, ending: &str) -> String {
    let text =
        if random.u8(..3) == 0 { format!("line {}", random.u16(..)) } else { random.choice(LINES).unwrap().to_owned() };
    text + if ending == "mixed" { random.choice(["\n", "\r\n"]).unwrap() } else { ending }
}

/// Two trees, the second an edit of the first.
fn trees(random: &mut Rng) -> [Tree; 2] {
    let mut trees = [Tree::new(), Tree::new()];
    for name in NAMES {
        let (ending, bom) =
            (random.choice(["\n", "\n", "\r\n", "mixed"]).unwrap(), random.choice(["", "", "\u{feff}"]).unwrap());
        let mut lines: Vec<_> = (0..random.usize(..40)).map(|_| line(random, ending)).collect();
        for (side, tree) in trees.iter_mut().enumerate() {
            let whole = format!("{bom}{}", lines.concat());
            let content = if random.u8(..4) == 0 { whole.trim_end_matches(['\r', '\n']) } else { &whole };
            let name = if side == 1 && random.u8(..6) == 0 { format!("moved/{name}") } else { name.to_owned() };
            tree.extend((random.u8(..6) > 0).then(|| (name, content.into())));
            for _ in 0..random.usize(..5) {
                let start = random.usize(..=lines.len());
                let end = lines.len().min(start + random.usize(..3));
                lines.splice(start..end, (0..random.usize(..3)).map(|_| line(random, ending)));
            }
        }
    }
    trees
}

/// Leaves the first tree in the workspace, and returns the diff to the second.
fn prepare(files: &Sandbox, [old, new]: &[Tree; 2], random: &mut Rng) -> String {
    let ids = [new, old].map(|tree| {
        files.tree().keys().for_each(|path| fs::remove_file(files.root.join(path)).unwrap());
        tree.iter().for_each(|(path, bytes)| drop(files.write(path, bytes)));
        files.git(&["add", "-A"]);
        files.git(&["write-tree"]).trim().to_owned()
    });
    files.git(&[
        "-c",
        &format!("core.quotePath={}", random.bool()),
        "diff",
        "-M",
        &format!("-U{}", random.u8(1..5)),
        &ids[1],
        &ids[0],
    ])
}

fn scramble_counts(patch: &str, random: &mut Rng) -> String {
    let header = regex::Regex::new(r"(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@").unwrap();
    let scrambled = |found: &regex::Captures<'_>| {
        format!("@@ -{},{} +{},{} @@", &found[1], random.u8(..12), &found[2], random.u8(..12))
    };
    header.replace_all(patch, scrambled).into_owned()
}

fn for_each_case(check: impl Fn(&Server, &[Tree; 2], &str, &mut Rng)) {
    let server = Server::start();
    server.files.git(&["init", "-q"]);
    for seed in 0..cases() {
        let random = &mut seeded(seed);
        let trees = trees(random);
        let patch = prepare(&server.files, &trees, random);
        println!("seed {seed}");
        check(&server, &trees, &patch, random);
    }
}

#[track_caller]
fn assert_tree(server: &Server, expected: &Tree, patch: &str) {
    let readable = |tree: &Tree| {
        tree.iter().map(|(path, bytes)| (path.clone(), String::from_utf8_lossy(bytes).into_owned())).collect::<Vec<_>>()
    };
    assert_eq!(readable(&server.files.tree()), readable(expected), "{patch:?}");
}

#[test]
fn gits_diff_gives_the_new_tree_even_miscounted_and_undo_gives_the_old() {
    require!(has_program("git"), "Git");
    for_each_case(|server, [old, new], patch, random| {
        for patch in [patch, &scramble_counts(patch, random)] {
            let applied = server.attempt("apply_patch", arguments(server, patch)).unwrap();
            assert_eq!(applied.get("error"), None, "{patch:?}");
            assert_tree(server, new, patch);
            server.text("undo_changes", json!({"target_task_id": applied["task_id"]}));
            assert_tree(server, old, patch);
        }
    });
}

#[test]
fn a_damaged_patch_is_applied_whole_or_not_at_all() {
    require!(has_program("git"), "Git");
    for_each_case(|server, [old, _], patch, random| {
        for _ in 0..6 {
            let mut lines: Vec<_> = patch.split_inclusive('\n').collect();
            let at = random.usize(..lines.len());
            match random.u8(..4) {
                0 => drop(lines.remove(at)),
                1 => lines.insert(at, lines[at]),
                2 => lines[at] = &lines[at][1..],
                _ => lines.truncate(at + 1),
            }
            let damaged = lines.concat();
            let result = server.attempt("apply_patch", arguments(server, &damaged)).unwrap();
            assert_ne!(result["error"]["code"], "internal_error", "{damaged:?}");
            if let Some(files) = result["files"].as_array() {
                let count = |key: &str| files.iter().map(|file| file[key].as_u64().unwrap() as usize).sum::<usize>();
                let in_hunks = damaged
                    .split("diff --git ")
                    .flat_map(|file| file.lines().skip_while(|line| !line.starts_with("@@")));
                let added = in_hunks.filter(|line| line.starts_with('+') && !line.starts_with("+++ ")).count();
                assert!(count("additions") >= added, "a line was dropped from {damaged:?}");
                let hashes = server.files.hashes();
                files.iter().for_each(|file| assert_eq!(hashes[text(&file["path"])], file["sha256"]));
                server.text("undo_changes", json!({"target_task_id": result["task_id"]}));
            }
            assert_tree(server, old, &damaged);
        }
    });
}
