//! A guarded connection's language server.

use super::*;
use crate::code::language_servers::{Stage, assert_finds_the_uses};

#[test]
fn a_language_server_writes_nothing_and_reads_no_private_file_however_new() {
    require!(has_bubblewrap(), "bubblewrap");
    let files = Sandbox::empty();
    Stage::set(&files, json!({}));
    files.write("spy.py", "SPY\n");
    let Guarded { server, chat } = Guarded::on(&files);
    let spied =
        |client: &Client| client.call("check_code", json!({"paths": ["spy.py"]}))["problems"][0]["message"].take();
    assert_finds_the_uses(&chat);
    assert!(!files.exists(".git"));

    // It is made while the server runs, and then replaced, as an editor would.
    for _ in 0..2 {
        files.write("next", SECRET);
        std::fs::rename(files.root.join("next"), files.root.join(".env")).unwrap();
        assert_eq!(spied(&chat), "read \"\", wrote: false");
    }
    assert_eq!(spied(&server), format!("read {SECRET:?}, wrote: true"));
    assert_eq!(spied(&chat), "read \"\", wrote: false");

    chat.text("rename_symbol", json!({"name": "close", "at": "door.py:1", "new_name": "shut"}));
    assert_eq!(files.text("door.py"), "door.shut = 1\n");
    assert_eq!(server.log_once_it_has("rename_symbol").matches("started in").count(), 4);
}
