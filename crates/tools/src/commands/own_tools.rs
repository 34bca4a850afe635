//! Which of our own tools does a command's job with no approval.

/// Each tool, with the beginnings of the commands that it stands in for, in lower case.
const STAND_INS: [(&str, &[&str]); 6] = [
    ("git_changes", &["git status", "git diff"]),
    ("git_history", &["git log", "git show", "git blame"]),
    ("list_files", &["ls", "dir", "tree", "find", "get-childitem", "gci"]),
    ("read_file", &["cat", "type", "head", "tail", "sed -n", "get-content", "gc"]),
    ("search_files", &["grep", "rg", "git grep", "findstr", "select-string"]),
    (
        "manage_files",
        &[
            "mv",
            "cp",
            "rm",
            "mkdir",
            "rmdir",
            "move",
            "copy",
            "del",
            "ren",
            "move-item",
            "copy-item",
            "remove-item",
            "rename-item",
        ],
    ),
];

pub fn instead_of(command: &str) -> Option<&'static str> {
    let first_words = Vec::from_iter(command.split_whitespace().take(2)).join(" ").to_lowercase() + " ";
    let begins_it = |beginning: &&str| first_words.starts_with(&format!("{beginning} "));
    STAND_INS.iter().find(|(_, beginnings)| beginnings.iter().any(begins_it)).map(|(tool, _)| *tool)
}
