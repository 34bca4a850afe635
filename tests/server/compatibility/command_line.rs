//! Commands, flags, config keys and the JSON that commands print.

use onputer_testkit::*;

use super::Facts;
use crate::oauth::{App, public_server};

/// Notes the flags in a command's help, and goes on into its subcommands.
fn note_help(facts: &mut Facts, files: &Sandbox, command: &[&str]) {
    let name = [&["onputer"], command].concat().join(" ");
    let help = files.run(&[command, &["-h"]].concat()).stdout;
    facts.note(name.clone());
    let mut section = "";
    for line in help.lines() {
        let Some(entry) = line.strip_prefix("  ") else {
            section = line;
            continue;
        };
        let usage = entry.trim_start().split("  ").next().unwrap();
        if section == "Commands:" && usage != "help" {
            note_help(facts, files, &[command, &[usage]].concat());
        } else if section == "Options:" && usage.starts_with('-') {
            let value = if usage.contains('<') { " VALUE" } else { "" };
            for flag in usage.split([' ', ',']).filter(|word| word.starts_with('-')) {
                facts.note(format!("{name} {flag}{value}"));
            }
        }
    }
}

#[test]
fn every_command_and_flag_stays() {
    let mut facts = Facts::default();
    note_help(&mut facts, &Sandbox::empty(), &[]);
    facts.assert_nothing_is_lost("flags.txt");
}

#[test]
fn every_config_key_is_still_known() {
    let server = Server::with(json!({
        "version": 1, "skillRoots": [], "host": "127.0.0.1", "allowedHosts": ["127.0.0.1"], "allowedOrigins": [],
        "allowCommands": true, "historyDir": "~/kept", "historyArtifactMaxBytes": 1 << 20, "historyRetentionDays": 0,
        "publicUrl": "https://tunnel.example", "readOnly": false, "maxCommands": 1, "undo": true, "console": true,
        "owngit": [],
    }));
    assert_eq!(server.log(), "");
}

#[test]
fn printed_json_keeps_its_keys() {
    let server = public_server();
    let task_id = server.start_task();
    server.call("write_file", json!({"task_id": task_id, "path": "a", "content": "x"}));
    server.call("run_command", with(shell("true", "exit 0"), json!({"task_id": task_id})));
    App::register(&server, json!({})).sign_in("read");
    let mut facts = Facts::default();
    for (name, command) in [
        ("history list", &["history", "list"][..]),
        ("history show", &["history", "show", text(&task_id)]),
        ("history verify", &["history", "verify"]),
        ("connections list", &["connections", "list"]),
        ("connections pair", &["connections", "pair"]),
    ] {
        facts.note_shape(name, &server.files.run(&[command, &["--json"]].concat()).json());
    }
    facts.assert_nothing_is_lost("printed.txt");
}
