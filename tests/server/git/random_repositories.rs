//! Listing, searching and the changes agree with Git's own answers on random repositories.

use std::collections::BTreeSet;

use fastrand::Rng;
use onputer_testkit::*;

const FOLDERS: [&str; 8] = ["src", "gen", "Gen", "한 글", "[id]", "{x}", "-d", "a.log"];
const FILES: [&str; 14] = [
    "a",
    "b.log",
    "B.LOG",
    "keep.log",
    "c.tmp",
    "x1",
    "가.txt",
    "\u{1100}\u{1161}.md",
    "q\"t",
    "s p ",
    "#h",
    "!n",
    "*",
    "t\tb\\",
];
const RULES: [&str; 28] = [
    "*.log",
    "!keep.log",
    "gen/",
    "/gen",
    "!gen",
    "src/*",
    "!src/a",
    "**/c.tmp",
    "src/**",
    "!*/",
    "*.t?p",
    "x[0-9]",
    "x[[:digit:]]",
    "한 글",
    "가.*",
    "\\[id]",
    "[id]",
    "{x}",
    "*.{log,tmp}",
    "\\#h",
    "#h",
    "\\!n",
    "s p\\ ",
    "a  ",
    "\\*",
    "*/a",
    "src/**/b.log",
    "[!a-w]1",
];

fn random_path(random: &mut Rng, last: &str) -> String {
    let folders: String = (0..random.usize(..3)).map(|_| format!("{}/", random.choice(FOLDERS).unwrap())).collect();
    folders + last
}

fn random_rules(random: &mut Rng) -> String {
    let ending = if random.bool() { "\n" } else { "\r\n" };
    (0..random.usize(1..5)).map(|_| format!("{}{ending}", random.choice(RULES).unwrap())).collect()
}

fn scatter(files: &Sandbox, random: &mut Rng, count: usize) {
    for _ in 0..count {
        let name = random.choice(FILES).unwrap();
        let (path, word) = (random_path(random, name), random.choice(["needle", "hay"]).unwrap());
        files.write(&path, format!("{}\n{word}\n", random.u64(..)));
    }
}

fn within(files: &Sandbox, folder: &str) -> Sandbox {
    let mut inner = files.clone();
    inner.root.push(folder);
    std::fs::create_dir_all(&inner.root).unwrap();
    inner
}

/// A repository with rules in every place that Git reads, some ignored files tracked, and changes of every kind.
fn grow(files: &Sandbox, random: &mut Rng, submodules: &[&str]) {
    files.git(&["init", "-q"]);
    files.git(&["config", "core.ignoreCase", "false"]);
    for name in submodules {
        let nested: &[&str] = if random.u8(..4) == 0 { &["inner"] } else { &[] };
        grow(&within(files, name), random, nested);
        files.git(&["add", "-f", name]);
    }
    scatter(files, random, 8);
    files.commit("before the rules");
    for _ in 0..3 {
        files.write(&random_path(random, ".gitignore"), random_rules(random));
    }
    files.write(".git/info/exclude", random_rules(random));
    scatter(files, random, 15);
    files.commit("with the rules");
    scatter(files, random, 15);
    for path in names(files, &["ls-files"]) {
        match random.u8(..10) {
            0 => drop(std::fs::remove_file(files.root.join(path))),
            1 if files.root.join(&path).is_file() => drop(files.write(&path, "needle, staged\n")),
            _ => {}
        }
    }
    if random.bool() {
        files.git(&["add", "-u"]);
        scatter(files, random, 5);
    }
}

fn names(files: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let run =
        Run::of(files.isolated("git").current_dir(&files.root).arg(arguments[0]).arg("-z").args(&arguments[1..]), "");
    assert_eq!(run.stderr, "", "git {arguments:?}");
    run.stdout.split_terminator('\0').map(str::to_owned).collect()
}

#[derive(Default)]
struct View {
    listed: BTreeSet<String>,
    found: BTreeSet<String>,
    unstaged: BTreeSet<String>,
    staged: BTreeSet<String>,
}

/// Git does not take untracked files from submodules, so it is asked in each.
fn add_gits_view(files: &Sandbox, above: &str, view: &mut View) {
    for path in names(files, &["ls-files", "--cached", "--others", "--exclude-standard"]) {
        if files.root.join(&path).is_dir() {
            add_gits_view(&within(files, &path), &format!("{above}{path}/"), view);
        } else if files.exists(&path) {
            view.listed.insert(format!("{above}{path}"));
        }
    }
    // With --untracked, git grep would pass over the tracked files that a rule matches.
    let untracked = names(files, &["ls-files", "--others", "--exclude-standard"]);
    let mut found = names(files, &["grep", "-l", "needle"]);
    found.extend(
        names(files, &["grep", "-l", "--untracked", "needle"]).into_iter().filter(|path| untracked.contains(path)),
    );
    view.found.extend(found.iter().map(|path| format!("{above}{path}")));
    let prefix = files.git(&["rev-parse", "--show-prefix"]);
    for line in names(files, &["status", "--porcelain", "-uall", "--no-renames", "--ignore-submodules=dirty", "."]) {
        let path = format!("{above}{}", &line[3 + prefix.trim_end().len()..]);
        if !line.starts_with([' ', '?']) {
            view.staged.insert(path.clone());
        }
        if &line[1..2] != " " {
            view.unstaged.insert(path);
        }
    }
}

fn our_view(server: &Server, workspace: usize) -> View {
    let paths = |tool: &str, arguments: Value, key: &str| {
        let result = server.call(tool, with(arguments, json!({"workspace": workspace})));
        assert!(result["has_more"] != true && result["files_omitted"].is_null(), "{result}");
        let items = result[key].as_array().unwrap().iter().filter(|item| item["type"] != "directory");
        items.flat_map(|item| [&item["path"], &item["old_path"]]).filter_map(Value::as_str).map(str::to_owned).collect()
    };
    View {
        listed: paths("list_files", json!({"depth": 100, "limit": 500}), "entries"),
        found: paths("search_files", json!({"query": "needle", "limit": 200}), "matches"),
        unstaged: paths("git_changes", json!({}), "files"),
        staged: paths("git_changes", json!({"staged": true}), "files"),
    }
}

#[test]
fn listing_searching_and_changes_agree_with_git_at_the_top_and_in_a_subfolder() {
    let rounds = std::env::var("GIT_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let mut subfolder_count = 0;
    for seed in 0..rounds {
        let (files, mut random) = (Sandbox::empty(), seeded(seed));
        files.write("../.config/git/ignore", random_rules(&mut random));
        files.write("src/a", "needle\n");
        grow(&files, &mut random, &["lib", "src/하위"]);
        let subfolder = within(&files, "src");
        files.configure(json!({"roots": [files.root, subfolder.root]}));
        let server = Server::on(&files);
        for (workspace, folder) in [&files, &subfolder].into_iter().enumerate() {
            // In a root that is itself ignored, the rules are set aside on purpose.
            let asked =
                Run::of(files.isolated("git").current_dir(&files.root).args(["check-ignore", "--no-index", "src"]), "");
            if workspace == 1 && asked.code == Some(0) {
                continue;
            }
            subfolder_count += workspace as u64;
            let mut expected = View::default();
            add_gits_view(folder, "", &mut expected);
            let ours = our_view(&server, workspace);
            for (what, ours, gits) in [
                ("listed", &ours.listed, &expected.listed),
                ("found", &ours.found, &expected.found),
                ("unstaged", &ours.unstaged, &expected.unstaged),
                ("staged", &ours.staged, &expected.staged),
            ] {
                let (extra, missing): (Vec<_>, Vec<_>) =
                    (ours.difference(gits).collect(), gits.difference(ours).collect());
                assert_eq!(
                    (extra, missing),
                    (vec![], vec![]),
                    "{what}, extra and missing, in workspace {workspace} of seed {seed}"
                );
            }
            assert!(!expected.found.is_empty());
        }
    }
    assert!(subfolder_count > rounds / 2);
}
