//! The config, the flags, the menu and the end.

use std::fs;

use onputer_testkit::*;

fn saved(files: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(files.config()).unwrap()).unwrap()
}

fn connection(files: &Sandbox) -> Vec<String> {
    fs::read_to_string(files.config().with_file_name("connection.txt")).unwrap().lines().map(str::to_owned).collect()
}

#[track_caller]
fn check_refused(files: &Sandbox, arguments: &[&str], parts: &[&str]) {
    let before = fs::read(files.config()).ok();
    let run = files.run(arguments);
    assert_eq!((run.code, fs::read(files.config()).ok()), (Some(1), before), "{}", run.stderr);
    assert!(run.stderr.starts_with("onputer: ") && !run.stderr.contains(TOKEN), "{}", run.stderr);
    assert_has(&run.stderr, parts);
}

#[test]
fn a_first_run_makes_a_token_that_lasts_until_it_is_rotated() {
    let files = Sandbox::empty();
    check_refused(&files, &[], &["--root"]);
    let mut server = Server::launch(&files, files.onputer().args(["--root", "작업 폴더", "--port", "0"]));
    let config = saved(&files);
    let (token, url) = (text(&config["token"]), format!("{}/mcp", server.origin));
    assert_eq!((token.len(), &config["roots"]), (64, &json!([files.root])));
    let expected = [
        "onputer connection",
        &format!("Server URL: {url}"),
        token,
        &format!("Authorization: Bearer {token}"),
        &format!("{url}/{token}"),
    ];
    assert_eq!([0, 2, 5, 8, 11].map(|line| connection(&files)[line].clone()), expected);
    assert!(!server.banner.contains(token));
    server.restart();
    assert_eq!(Client::new(&server.origin, token).call("server_status", json!({}))["workspace_count"], 1);
    assert_eq!(files.run(&["token", "rotate"]).code, Some(0));
    server.restart();
    assert_eq!(Client::new(&server.origin, token).post(&[], "{}").status, 401);
    assert_eq!(connection(&files)[5], saved(&files)["token"]);
    #[cfg(unix)]
    for path in [files.config(), files.config().with_file_name("connection.txt"), files.history()] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_config_of_onputer_0_3_opens_however_it_was_saved() {
    let files = Sandbox::new();
    let old = json!({
        "roots": ["~/작업 폴더"], "skillRoots": [], "host": "127.0.0.1", "port": 0, "token": TOKEN,
        "allowedHosts": ["localhost", "127.0.0.1", "[::1]"], "allowedOrigins": [], "allowCommands": true,
        "historyRetentionDays": 7, "allowedHost": "typo",
    });
    let written = format!("{old:#}\n");
    for bytes in [
        written.clone().into_bytes(),
        format!("\u{feff}{}", written.replace('\n', "\r\n")).into_bytes(),
        utf16(&written),
    ] {
        fs::write(files.config(), &bytes).unwrap();
        let server = Server::on(&files);
        assert_eq!(server.call("server_status", json!({}))["history_retention_days"], 7);
        assert_has(&server.log(), &["\"allowedHost\"", "\"allowedHosts\""]);
        assert_eq!(fs::read(files.config()).unwrap(), bytes);
    }
    assert_eq!(files.run(&["--setup-only", "--port=9", "--public-url", "https://a.example/mcp"]).code, Some(0));
    assert_eq!(saved(&files), with(old, json!({"port": 9, "publicUrl": "https://a.example/mcp"})));
    assert!(connection(&files).contains(&format!("https://a.example/mcp/{TOKEN}")));
}

#[test]
fn a_broken_config_or_flag_is_explained_and_nothing_is_saved() {
    let files = Sandbox::new();
    check_refused(&files, &["--port", "abc"], &["--port"]);
    check_refused(&files, &["--root", "missing"], &["missing", "not an existing folder"]);
    check_refused(&files, &["--public-url", "http://a.example"], &["https"]);
    check_refused(&files, &["--wat"], &["--wat"]);
    for (keys, part) in [
        (json!({"port": 70000}), "\"port\""),
        (json!({"port": TOKEN}), "\"port\""),
        (json!({"port": "8788"}), "up to 65535, without quotes"),
        (json!({"maxCommands": 4.0}), "a whole number"),
        (json!({"roots": "."}), "a list in square brackets"),
        (json!({"token": "short"}), "32"),
        (json!({"host": null}), "null"),
        (json!({"roots": [], "console": false}), "\"roots\""),
        (json!({"roots": ["gone"]}), "gone"),
        (json!({"version": 2}), "newer onputer"),
    ] {
        files.configure(keys);
        check_refused(&files, &["--setup-only"], &[part]);
    }
    fs::write(files.config(), r#"{"roots": ["C:\Users"]}"#).unwrap();
    check_refused(&files, &[], &["line 1", "Windows path"]);
}

#[test]
fn the_config_is_the_flag_then_the_variable_and_never_the_current_folder() {
    let files = Sandbox::empty();
    files.write(".onputer/config.json", json!({"roots": ["."], "token": TOKEN}).to_string());
    assert!(!files.onputer().current_dir(&files.root).arg("--setup-only").output().unwrap().status.success());
    for (flag, expected) in [(&["--config", "flag/c.json"][..], ["flag"].as_slice()), (&[], &["flag", "variable"])] {
        let mut setup = files.onputer();
        setup
            .env("ONPUTER_CONFIG", "variable/c.json")
            .args(["--setup-only", "--root", "작업 폴더"])
            .args(flag)
            .output()
            .unwrap();
        assert_eq!(
            ["flag", "variable", ".onputer"]
                .into_iter()
                .filter(|name| files.home.join(name).exists())
                .collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn a_taken_port_or_history_is_explained() {
    let server = Server::start();
    check_refused(&server.files, &["--port", server.origin.rsplit(':').next().unwrap()], &["--port"]);
    check_refused(&server.files, &[], &["another onputer"]);
    assert_eq!(connection(&server.files)[2], format!("Server URL: {}/mcp", server.origin));
}

#[test]
fn the_menu_speaks_the_systems_language_and_a_pipe_gets_the_banner_in_english() {
    let files = Sandbox::new();
    let shown = |variables: &[(&str, &str)]| {
        let mut command = files.onputer();
        command.args(["--workspaces", "--setup-only"]).env_remove("ONPUTER_LANGUAGE").env_remove("LANGUAGE");
        fs::write(files.home.join("answers"), "x\n\n").unwrap();
        command.envs(variables.iter().copied()).stdin(fs::File::open(files.home.join("answers")).unwrap());
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let korean = ["작업 폴더:", "Enter를 누르거나", "Workspace 0: ", "Connection details: "];
    assert_has(&shown(&[("ONPUTER_LANGUAGE", "ko")]), &korean);
    if cfg!(target_os = "linux") {
        assert_has(&shown(&[("LC_ALL", "ko_KR.UTF-8")]), &korean);
        assert_has(&shown(&[("LC_ALL", "ko_KR.UTF-8"), ("ONPUTER_LANGUAGE", "en")]), &["Press Enter"]);
    }
}

#[test]
fn the_menu_takes_piped_answers() {
    let files = Sandbox::empty();
    let [second, third] = ["둘", "셋"].map(|name| files.home.join(name));
    [&second, &third].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let menu = |answers: &str| {
        let run = files.run_with_input(&["--workspaces", "--setup-only"], answers);
        assert_eq!(run.code, Some(0), "{}", run.stderr);
        run.stdout
    };
    menu("작업 폴더\nq\n");
    assert!(!files.config().exists());
    let shown = menu("\u{feff}nowhere\r\n\"작업 폴더\"\r\nR\r\nA\r\n~/둘\r\na\r\n둘\r\nx\r\n\r\n");
    assert_has(&shown, &["\"nowhere\" is not", "last folder", "workspace 1 already", "Press Enter"]);
    assert_eq!(saved(&files)["roots"], json!([files.root, second]));
    menu("r\n0\n");
    assert_eq!(saved(&files)["roots"], json!([files.root, second]));
    menu("e\n9\nㄷ\n1\n셋\nr\n0\ns\n");
    assert_eq!(saved(&files)["roots"], json!([third]));
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_commands_and_records_that() {
    use std::os::unix::process::CommandExt;

    use rustix::process::Signal;
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let files = Sandbox::new();
        let mut command = files.onputer();
        // If the tests run under nohup, the server would inherit that and rightly go on.
        // SAFETY: setting a signal's action is allowed between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut server = Server::launch(&files, &mut command);
        let started = server.call(
            "run_command",
            json!({"command": "sleep 100 & echo $! > pid.new; mv pid.new pid; wait", "wait_seconds": 0}),
        );
        wait_until("the child runs", || server.files.exists("pid"));
        assert_eq!(server.end_with(signal), Some(0));
        assert!(!is_running(&server.files.text("pid")));
        server.restart();
        assert_eq!(server.call("read_process", json!({"process_id": started["process_id"]}))["state"], "stopped");
    }
}

#[test]
fn the_menu_keeps_what_was_saved_while_it_was_open() {
    use std::{
        io::{BufRead, BufReader, Write},
        process::Stdio,
    };

    let files = Sandbox::new();
    let [theirs, mine] = ["theirs", "mine"].map(|name| files.home.join(name));
    fs::create_dir(&mine).unwrap();
    let mut command = files.onputer();
    let mut menu =
        command.args(["--workspaces", "--setup-only"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut shown = BufReader::new(menu.stdout.take().unwrap()).lines();
    shown.find(|line| line.as_ref().unwrap().contains("Q quit"));
    let meanwhile = json!({"roots": [files.root, theirs], "token": "n".repeat(32), "readOnly": true, "port": 0});
    files.configure(meanwhile.clone());
    menu.stdin.take().unwrap().write_all(b"a\nmine\n\n").unwrap();
    assert!(menu.wait().unwrap().success());
    assert_eq!(saved(&files), with(meanwhile, json!({"roots": [files.root, mine, theirs], "notifications": false})));
}

#[test]
fn the_menu_takes_a_folder_as_each_terminal_pastes_it() {
    let files = Sandbox::empty();
    let folder = files.home.join("Kim's R&D (2) 연구");
    fs::create_dir(&folder).unwrap();
    let path = folder.to_str().unwrap();
    let mut pastes = vec![
        ("the Windows console", format!("\"{path}\"")),
        ("PowerShell in VS Code", format!("& '{}'", path.replace('\'', "''"))),
        ("a file manager's address", url::Url::from_file_path(path).unwrap().to_string()),
    ];
    if cfg!(unix) {
        pastes.push(("macOS's Terminal", format!(r"{}/Kim\'s\ R\&D\ \(2\)\ 연구 ", files.home.display())));
        pastes.push(("GNOME Terminal", format!("'{}' ", path.replace('\'', r"'\''"))));
    }
    for (terminal, paste) in pastes {
        files.configure(json!({}));
        files.run_with_input(&["--workspaces", "--setup-only"], &format!("a\n{paste}\n\n"));
        assert_eq!(saved(&files)["roots"], json!([files.root, folder]), "{terminal}");
    }
}

#[cfg(unix)]
#[test]
fn the_menu_prefers_the_folder_whose_name_is_just_what_was_typed() {
    let files = Sandbox::new();
    let [typed, unescaped] = [r"R\&D", "R&D"].map(|name| files.home.join(name));
    [&typed, &unescaped].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    files.run_with_input(&["--workspaces", "--setup-only"], "a\nR\\&D\n\n");
    assert_eq!(saved(&files)["roots"], json!([files.root, typed]));
}

#[test]
fn a_history_in_a_synced_folder_is_named() {
    let files = Sandbox::empty();
    files.configure(json!({"historyDir": "~/Dropbox/history"}));
    assert_has(&files.run(&["--setup-only"]).stderr, &["Dropbox copies", "historyDir"]);
}
