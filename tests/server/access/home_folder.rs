//! A workspace that is the home folder, or a part of it.

use onputer_testkit::*;

const CREDENTIALS: [&str; 18] = [
    ".config/gh/hosts.yml",
    "AppData/Roaming/GitHub CLI/hosts.yml",
    ".docker/config.json",
    ".kube/config",
    ".config/gcloud/application_default_credentials.json",
    ".cargo/credentials.toml",
    ".mozilla/firefox/abc.default/logins.json",
    "snap/firefox/common/.mozilla/firefox/abc.default/logins.json",
    ".config/google-chrome/Default/Cookies",
    "snap/chromium/common/chromium/Default/Cookies",
    ".var/app/com.google.Chrome/config/google-chrome/Default/Cookies",
    "AppData/Local/Microsoft/Edge/User Data/Local State",
    "Library/Application Support/Google/Chrome/Default/Login Data",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    "AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine/ConsoleHost_history.txt",
    "백업/.docker/config.json",
];

/// A server whose only root is this folder of the home.
fn serve(folder: &str) -> Server {
    let mut files = Sandbox::empty();
    files.root = if folder.is_empty() { files.home.clone() } else { files.home.join(folder) };
    files.write("plain", "");
    files.configure(json!({}));
    Server::on(&files)
}

fn write(path: &str) -> Value {
    json!({"path": path, "content": "echo planted"})
}

/// Makes a call that has to wait for the owner, answers it, and gives what came of it.
fn answered(server: &Server, client: &Client, tool: &str, arguments: Value, answer: &str) -> Value {
    let waiting = || server.files.run(&["approvals", "list", "--json"]).json()["approvals"].take();
    std::thread::scope(|scope| {
        let call = scope.spawn(|| client.attempt(tool, arguments).unwrap());
        wait_until("it asks", || waiting()[0].is_object() || call.is_finished());
        server.files.run(&["approvals", answer, waiting()[0]["id"].as_str().unwrap_or("none")]);
        call.join().unwrap()
    })
}

#[test]
fn credentials_are_neither_read_nor_found_nor_moved_into_the_open() {
    let server = serve("");
    let ordinary = [".bashrc", ".config/app/config.json", ".docker/Dockerfile", "project/gh/hosts.yml"];
    for path in CREDENTIALS.iter().chain(&ordinary) {
        server.files.write(path, "needle");
    }
    for path in CREDENTIALS {
        server.refuses("read_file", json!({"path": path}), "denied_path");
    }
    server.refuses("read_file", json!({"path": ".Config/GH/hosts.yml"}), "denied_path");
    let found = server.call("search_files", json!({"query": "needle", "include_ignored": true}));
    let mut paths: Vec<String> = serde_json::from_value(column(&found["matches"], "path")).unwrap();
    paths.retain(|path| path != "log");
    assert_eq!(paths, ordinary);
    for action in ["copy", "move"] {
        let operation = json!({"action": action, "path": ".docker", "to": "open"});
        server.refuses("manage_files", json!({"operations": [operation]}), "denied_path");
    }
}

#[test]
fn credentials_are_denied_in_a_workspace_that_starts_just_above_them() {
    let server = serve(".config");
    server.files.write("gh/hosts.yml", "needle");
    server.refuses("read_file", json!({"path": "gh/hosts.yml"}), "denied_path");
    assert_eq!(server.call("search_files", json!({"query": "needle"}))["matches"], json!([]));
}

#[cfg(target_os = "linux")]
#[test]
fn the_sandbox_hides_credentials_that_lie_in_a_project() {
    let server = Server::start();
    require!(server.call("server_status", json!({}))["sandbox"]["available"] == true, "a sandbox");
    server.files.write_all(&[(".docker/config.json", "needle"), (".config/gh/hosts.yml", "needle"), ("a", "needle")]);
    let ran = server.connect("guarded").0.call("run_command", shell("grep -rsl needle .", ""));
    assert_eq!(pick(&ran, &["sandboxed", "output"]), json!([true, "./a\n"]));
}

#[test]
fn write_access_changes_nothing_that_runs_at_login() {
    let server = serve("");
    let files = &server.files;
    let hash = files.write(".bashrc", "old\n");
    files.write("staged/autostart/a.desktop", "");
    let (client, _) = server.connect("write");
    let before = || (files.text(".bashrc"), files.exists(".config"), files.exists(".gitconfig"));
    let manage = |action, path, to| json!({"operations": [{"action": action, "path": path, "to": to}]});
    for (tool, arguments) in [
        ("write_file", write(".gitconfig")),
        ("write_file", write(".config/autostart/a.desktop")),
        ("write_file", write("AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup/a.bat")),
        ("write_file", write("OneDrive/문서/WindowsPowerShell/profile.ps1")),
        ("write_file", write("Documents/PowerShell/Modules/a/a.psm1")),
        ("write_file", write("Library/LaunchAgents/a.plist")),
        ("edit_file", json!({"path": ".bashrc", "old_text": "old", "new_text": "new", "expected_hash": hash})),
        ("apply_patch", json!({"patch": "*** Begin Patch\n*** Add File: .zshrc\n+x\n*** End Patch\n"})),
        ("manage_files", manage("copy", "plain", ".profile")),
        ("manage_files", manage("move", "staged", ".config")),
        ("manage_files", manage("move", ".bashrc", "aside")),
    ] {
        assert_has(&client.refuses(tool, arguments, "not_permitted"), &["at login"]);
    }
    assert_eq!(before(), ("old\n".to_owned(), false, false));

    client.text("read_file", json!({"path": ".bashrc"}));
    client.text("manage_files", manage("copy", ".bashrc", "copy"));
    for path in [
        "문서/메모.txt",
        "project/.bashrc",
        "project/WindowsPowerShell/profile.ps1",
        "Library/CloudStorage/Drive/메모.txt",
    ] {
        client.text("write_file", write(path));
    }
}

#[test]
fn guarded_access_asks_before_it_changes_what_runs_at_login() {
    let server = serve("");
    let (client, _) = server.connect("guarded");
    let denied = answered(&server, &client, "write_file", write(".bashrc"), "deny");
    assert_eq!((&denied["error"]["code"], server.files.exists(".bashrc")), (&json!("approval_denied"), false));
    assert_eq!(answered(&server, &client, "write_file", write(".gitconfig"), "allow")["created"], true);
}

#[test]
fn an_undo_changes_what_runs_at_login_only_with_the_owner() {
    let server = serve("");
    let written = server.call("write_file", write(".bashrc"));
    let (client, _) = server.connect("guarded");
    assert_has(&client.refuses("undo_changes", target(&written), "not_permitted"), &[".bashrc", "`paths`"]);
    let by_name = with(target(&written), json!({"paths": [".bashrc"]}));
    assert_eq!(answered(&server, &client, "undo_changes", by_name, "allow")["applied"], true);
}

#[test]
fn a_part_of_the_home_guards_only_its_startup_files() {
    let server = serve(".config");
    let (client, _) = server.connect("write");
    client.refuses("write_file", write("git/config"), "not_permitted");
    client.text("write_file", write("app/settings.json"));
}

/// Runs a copy of our program that lies at `name` in the workspace, or beside it.
fn serve_from(files: &Sandbox, name: &str) -> Server {
    let placed = files.root.join(name);
    std::fs::create_dir_all(placed.parent().unwrap()).unwrap();
    std::fs::hard_link(program(), &placed).or_else(|_| std::fs::copy(program(), &placed).map(drop)).unwrap();
    Server::launch(files, &mut files.isolated(&placed))
}

#[cfg(target_os = "linux")]
#[test]
fn no_command_is_sandboxed_if_the_config_lets_it_replace_our_own_program() {
    require!(crate::sandbox::has_bubblewrap(), "bubblewrap");
    let files = Sandbox::empty();
    files.configure(json!({"sandbox": {"write": ["~/tools"]}}));
    let server = serve_from(&files, "../tools/bin/onputer");
    let command = json!({"command": "echo planted", "wait_seconds": 0});
    assert_has(&server.connect("guarded").0.refuses("run_command", command, "approval_pending"), &["own program"]);
}

#[cfg(windows)]
#[test]
fn no_library_is_put_beside_our_own_program_at_the_top_of_a_workspace() {
    let server = serve_from(&Sandbox::new(), "onputer.exe");
    let (client, _) = server.connect("write");
    client.refuses("write_file", write("Version.DLL"), "not_permitted");
    client.text("write_file", write("build/version.dll"));
}

#[test]
fn our_own_program_in_a_workspace_is_guarded_from_tools_and_commands() {
    let name = format!("unpacked/onputer{}", std::env::consts::EXE_SUFFIX);
    let server = serve_from(&Sandbox::new(), &name);
    let (client, _) = server.connect("write");
    client.refuses("write_file", write(&name), "not_permitted");
    client.text("write_file", write("other.txt"));
    let command = json!({"command": "echo planted", "wait_seconds": 0});
    server.connect("guarded").0.refuses("run_command", command, "approval_pending");
}

#[cfg(unix)]
#[test]
fn the_file_that_a_profile_links_to_is_guarded_from_tools_and_commands() {
    for link in
        ["ln -s dotfiles/linked .bashrc", "mkdir -p .config/fish/conf.d; ln -s ~/dotfiles/linked .config/fish/conf.d"]
    {
        let server = serve("dotfiles");
        let hash = server.files.write("linked", "old\n");
        server.files.sh(&format!("cd; {link}"));
        let replace = with(write("linked"), json!({"expected_hash": hash}));
        server.connect("write").0.refuses("write_file", replace, "not_permitted");
        let command = json!({"command": "echo planted > linked", "wait_seconds": 0});
        server.connect("guarded").0.refuses("run_command", command, "approval_pending");
        assert_eq!(server.files.text("linked"), "old\n");
    }
}

#[test]
fn powershells_profile_is_guarded_in_a_workspace_that_is_the_documents_folder() {
    let server = serve("Documents");
    let (client, _) = server.connect("write");
    client.refuses("write_file", write("WindowsPowerShell/profile.ps1"), "not_permitted");
    client.text("write_file", write("보고서.txt"));
}
