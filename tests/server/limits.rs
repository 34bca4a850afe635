//! What is exactly at a limit is whole, and what is beyond one is said to be left out.

use onputer_testkit::*;

const CUT_WARNING: &str = "Lines are cut";

/// Searches a file in which a line of context and then a matching line have these lengths.
fn search_lines_of(context_chars: usize, match_chars: usize) -> String {
    let server = Server::start();
    server.files.write("a.txt", format!("{}\nneedle{}\n", "가".repeat(context_chars), "b".repeat(match_chars - 6)));
    server.text("search_files", json!({"query": "needle", "context_lines": 1}))
}

#[test]
fn lines_of_exactly_500_characters_are_shown_whole() {
    let shown = search_lines_of(500, 500);
    assert_has(&shown, &[&"가".repeat(500), &"b".repeat(494)]);
    assert!(!shown.contains('…') && !shown.contains(CUT_WARNING), "{shown}");
}

#[test]
fn a_longer_match_is_shown_as_cut() {
    assert_has(&search_lines_of(1, 501), &[&format!("needle{}…", "b".repeat(494)), CUT_WARNING]);
}

#[test]
fn a_longer_line_of_context_is_shown_as_cut() {
    assert_has(&search_lines_of(501, 6), &[&format!("1- {}…", "가".repeat(500)), CUT_WARNING]);
}

#[test]
fn a_match_at_the_end_of_a_long_line_is_cut_only_at_its_start() {
    let server = Server::start();
    server.files.write("a.txt", format!("{}needle{}\n", "a".repeat(1000), "b".repeat(394)));
    let shown = server.text("search_files", json!({"query": "needle"}));
    assert_has(&shown, &[&format!("1: …{}needle{}\n", "a".repeat(100), "b".repeat(394)), CUT_WARNING]);
}

#[test]
fn the_history_counts_more_of_a_commands_files_than_it_names() {
    let server = Server::start();
    let command = shell("for n in $(seq 10 41); do echo x > f$n; done", "for /l %n in (10,1,41) do @echo x> f%n");
    server.text("run_command", with(command, json!({"wait_seconds": 45})));

    let list = server.files.run(&["history", "list"]).stdout;
    let row: Vec<_> = list.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[3..5], ["1", "32"], "{list}");
    let shown = server.files.run(&["history", "show", row[0]]).stdout;
    assert_has(&shown, &["Files:", "created  f10  (by a command)", "and 2 more by that command"]);
}
