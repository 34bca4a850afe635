//! An id means one folder for good.

use std::fs;

use onputer_testkit::*;

use super::{connect, grant, home_with, listed, roots, serve};

#[test]
fn removing_a_root_in_the_menu_shifts_no_id() {
    let mut server = serve(&["A", "B", "C"]);
    server.kill();
    let files = server.files.clone();
    let edited = files.run_with_input(&["--workspaces", "--setup-only"], "r\n0\n\n");
    assert_has(&edited.stdout, &["Workspace 1: ", "Workspace 2: "]);

    let server = Server::on(&files);
    assert!(!server.banner.contains("Workspace 0: "), "{}", server.banner);
    server.text("write_file", json!({"workspace": 1, "path": "new", "content": "x"}));
    assert_eq!(["A", "B", "C"].map(|name| files.exists(&format!("../{name}/new"))), [false, true, false]);
    let stray = json!({"workspace": 0, "path": "stray", "content": "x"});
    assert_has(&server.refuses("write_file", stray, "unknown_workspace"), &["removed workspace 0"]);
}

#[test]
fn a_root_that_comes_back_after_restarts_has_its_old_id() {
    let files = home_with(&["A", "B", "C"]);
    for (names, expected) in [
        (&["B", "A"][..], json!([[0, "B"], [1, "A"]])),
        (&["C"], json!([[2, "C"]])),
        (&["A", "C", "B"], json!([[0, "B"], [1, "A"], [2, "C"]])),
    ] {
        files.configure(roots(&files, names));
        assert_eq!(listed(&Server::on(&files)), expected);
    }
}

#[test]
fn the_command_line_uses_the_same_ids_with_no_server() {
    let mut server = serve(&["A", "B"]);
    server.text("write_file", json!({"workspace": 1, "path": "in B", "content": "x"}));
    server.kill();
    let files = &server.files;
    files.configure(roots(files, &["B", "A"]));
    let changes = files.run(&["changes", "--workspace", "1", "--json"]).json();
    assert_eq!(column(&changes["changes"], "path"), json!(["in B"]));
}

#[test]
fn a_link_keeps_its_id_while_it_is_away_but_not_once_it_leads_elsewhere() {
    let files = home_with(&["A", "B", "C"]);
    require!(files.link(&files.home.join("B"), "../link"), "symbolic links");
    files.configure(roots(&files, &["A", "link"]));
    assert_eq!(listed(&Server::on(&files)), json!([[0, "A"], [1, "B"]]));

    fs::rename(files.home.join("link"), files.home.join("unplugged")).unwrap();
    assert_eq!(listed(&Server::on(&files)), json!([[0, "A"], [1, "link"]]));

    files.link(&files.home.join("C"), "../link");
    assert_eq!(listed(&Server::on(&files)), json!([[0, "A"], [2, "C"]]));
}

#[test]
fn a_new_config_numbers_from_zero_unless_an_earlier_chat_can_still_call() {
    let files = home_with(&["A", "B", "C"]);
    let start_anew = |name: &str| {
        let _ = fs::remove_file(files.config());
        Server::launch(&files, files.onputer().args(["--port", "0", "--root", name])).banner.clone()
    };
    assert_has(&start_anew("A"), &["Workspace 0: "]);
    assert_has(&start_anew("B"), &["Workspace 0: "]);
    connect(&files, &["B"]);
    assert_has(&start_anew("C"), &["Workspace 1: "]);
}

#[test]
fn the_ids_and_defaults_of_the_last_run_of_0_4_0_are_kept() {
    let files = home_with(&["A", "B", "C"]);
    files.configure(roots(&files, &["C", "B", "A"]));
    let (token, id) = connect(&files, &["B"]);
    let last_run = json!({"v": 1, "port": 1, "workspaces": roots(&files, &["A", "B"])["roots"]});
    files.write("../.onputer/address.json", last_run.to_string());
    grant(&files, &id, &["A", "B"]);

    let server = Server::on(&files);
    assert_eq!(listed(&server), json!([[0, "A"], [1, "B"], [2, "C"]]));
    assert_eq!(Client::new(&server.origin, &token).call("read_file", json!({"path": "name"}))["content"], "1: B");
}

#[test]
fn the_positions_in_the_roots_of_0_3_are_kept_when_a_flag_replaces_them() {
    let files = home_with(&["A", "B"]);
    files.configure(roots(&files, &["A", "B"]));
    fs::create_dir(files.history()).unwrap();
    assert_eq!(listed(&Server::launch(&files, files.onputer().args(["--root", "B"]))), json!([[1, "B"]]));
}

#[test]
fn damaged_ids_stop_the_start_and_name_the_remedy() {
    let files = Sandbox::new();
    files.write("../.onputer/workspaces.json", "{\"version\": 1, \"workspaces\": [");
    let run = files.run(&[]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, &["workspaces.json", "is damaged", "new chats"]);
    assert_has(&files.run(&["doctor"]).stdout, &["workspaces.json", "is damaged"]);
}

#[test]
fn a_second_config_in_the_same_folder_has_ids_of_its_own() {
    let mut server = serve(&["A", "B"]);
    server.kill();
    let files = server.files.clone();
    let flags = ["--config", ".onputer/other.json", "--port", "0", "--root", "B"];
    assert_has(&Server::launch(&files, files.onputer().args(flags)).banner, &["Workspace 0: "]);
    assert_eq!(listed(&Server::on(&files)), json!([[0, "A"], [1, "B"]]));
}
