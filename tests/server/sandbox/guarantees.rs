//! What a sandboxed command cannot do.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use super::*;

fn listen_at(path: &Path) -> UnixListener {
    let listener = UnixListener::bind(path).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    listener
}

#[test]
fn it_writes_only_in_its_workspace_and_a_temporary_folder_of_its_own() {
    require!(can_run(), "bubblewrap and Python");
    let (files, outside) = (Sandbox::new(), Sandbox::empty());
    files.write_all(&[("../.bashrc", "x"), ("../.cargo/bin/tool", "x")]);
    outside.sh("chmod 777 . ..; echo theirs > file; chmod 666 file");
    files.link(&outside.root, "link");
    let guarded = Guarded::on(&files);
    let mine = format!("/tmp/{}", uuid::Uuid::new_v4());
    guarded.can(&format!("mkdir -p a/b ~/.cache/tool && echo x > a/b/c && mv a/b/c a/d && echo x > {mine} && mktemp"));
    assert!(files.exists("a/d") && !Path::new(&mine).exists() && !files.exists("../.cache"));
    guarded.can(&format!("test ! -e {mine}"));
    for place in ["~/new", "~/.bashrc", "~/.cargo/bin/tool", "link/file", &format!("'{}/file'", outside.root.display())]
    {
        guarded.cannot(&format!("echo x >> {place}"));
    }
    assert_eq!([files.text("../.bashrc"), outside.text("file")], ["xx\n", "theirs\nx\nx\n"]);
}

#[test]
fn it_reads_a_repository_but_never_writes_in_one() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("a", "");
    files.commit("first");
    files.sh("git init -q lib/nested; git init -q --separate-git-dir .bare linked; git init -q tokened");
    files.sh(&format!("git -C tokened remote add origin https://me:{SECRET}@example.invalid/a.git"));
    files.sh("mkdir -p .git/modules/lib; cp -r tokened/.git .git/modules/lib/old");
    let guarded = Guarded::on(&files);
    assert_eq!(guarded.can("git log --format=%s; git status --short a; git -C tokened status --short"), "first\n");
    for attempt in [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor false",
        "echo x > lib/nested/.git/hooks/pre-commit",
        "echo x > .bare/hooks/pre-commit",
        "ln .git/HEAD head",
        "grep -q kept-from tokened/.git/config",
        "grep -q kept-from .git/modules/lib/old/config",
        "echo >> linked/.git",
        "mv lib moved",
        "mv .git old",
    ] {
        guarded.cannot(attempt);
    }
}

#[test]
fn it_makes_no_repository_at_the_top_and_leaves_no_trace_of_that() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let guarded = Guarded::on(&files);
    let ran = guarded.run("true");
    assert_eq!(
        (pick(&ran, &["changed_files", "not_saved"]), files.exists(".git")),
        (json!([[], null]), false),
        "{ran}"
    );

    // The end of one command must not uncover it for another.
    let waiting =
        json!({"command": "echo up; read go; git init -q", "tty": true, "wait_for": "up", "wait_seconds": 45});
    let process_id = guarded.chat.call("run_command", waiting)["process_id"].take();
    guarded.can("true");
    let late = json!({"process_id": process_id, "input": "\n", "wait_for": "never", "wait_seconds": 45});
    assert_eq!(
        (guarded.chat.call("write_process", late)["state"].take(), files.exists(".git")),
        (json!("failed"), false)
    );

    guarded.can("chmod 555 .");
    guarded.cannot("chmod 755 . && git init -q");
}

#[test]
fn it_neither_reads_nor_changes_a_denied_file_wherever_that_is() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let denied = [".env", "앱/설정/.ENV.local", "node_modules/a/b.pem", ".aws/credentials", "shut/id_rsa"];
    for path in denied {
        files.write(path, SECRET);
    }
    files.write_all(&[
        (".gitignore", "node_modules\n"),
        (".env.example", "A=\n"),
        ("lib/certifi/cacert.pem", "public\n"),
    ]);
    files.link(Path::new(".env"), "link");
    let guarded = Guarded::on(&files);
    assert_eq!(guarded.can("cat .env.example lib/certifi/cacert.pem; mv .gitignore 앱/설정"), "A=\npublic\n");
    // Unlike mv, this does not fall back on copying.
    guarded.can(&python(r#"os.rename("앱/설정/.gitignore", ".gitignore")"#));
    guarded.can("chmod 000 shut");
    guarded.cannot("chmod 755 shut; cat shut/id_rsa");
    for path in denied {
        guarded.cannot(&format!("cat {path}"));
        guarded.cannot(&format!("echo x >> {path}"));
        assert_eq!(files.text(path), format!("{SECRET}x\n"));
    }
    for attempt in
        ["cat link", "grep -rqs kept-from .", "ln .env hard", "mv 앱 moved", "mv .env plain", "rm -r node_modules"]
    {
        guarded.cannot(attempt);
    }
}

#[test]
fn it_sees_neither_the_home_folder_nor_another_workspace_nor_the_servers_files() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let hidden = [
        "../notes.txt",
        "../.ssh/id_ed25519",
        "../other/a",
        "private/a",
        "../.cargo/credentials.toml",
        "../.fly/config.yml",
        "../.fly/lib/conf/.env",
    ];
    for path in hidden {
        files.write(path, SECRET);
    }
    files.write("../.fly/bin/fly", "");
    files.write("../.cargo/config.toml", format!("[registry]\ntoken = \"{SECRET}\"\n"));
    files.write("../.nvm/versions/node/v1/etc/npmrc", format!("//registry/:_authToken={SECRET}\n"));
    files.configure(
        json!({"roots": [files.root, "~/other", files.root.join("private")], "historyDir": files.root.join("kept")}),
    );
    files.sh("mkdir conf; mv ../.onputer/config.json conf/onputer.json");
    let config = files.root.join("conf/onputer.json");
    let path = format!("{0}:{0}/.fly/bin:{0}/other:/usr/bin:/bin", files.home.display());
    let guarded = Guarded::with(&files, &[("ONPUTER_CONFIG", config.to_str().unwrap()), ("PATH", &path)]);
    assert_eq!(guarded.can("test -e ~/.fly/bin/fly && cat ~/.cargo/config.toml"), "[registry]\n");
    guarded.cannot("grep -q kept-from ~/.cargo/config.toml");
    guarded.cannot("grep -rq kept-from ~/.nvm");
    for path in hidden.iter().chain(&["conf/onputer.json", "conf/connection.txt", "conf/oauth.json", "kept/.lock"]) {
        guarded.cannot(&format!("cat {path}"));
    }
    guarded.cannot("echo '{\"version\": 1, \"remembered\": []}' > conf/approvals.json");
    guarded.cannot("mv private moved && mv moved private");
    guarded.cannot("mv conf moved && mv moved conf");
}

#[test]
fn it_reaches_no_port_and_no_socket_but_its_own() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("../.cargo/run/a", "");
    let guarded = Guarded::on(&files);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for port in [&listener.local_addr().unwrap().port().to_string(), guarded.server.origin.rsplit(':').next().unwrap()]
    {
        guarded.cannot(&python(&format!(r#"socket.create_connection(("127.0.0.1", {port}))"#)));
    }
    assert_eq!(guarded.can(&python("print([name for _, name in socket.if_nameindex()])")), "['lo']\n");

    let unnamed = format!("test-{}", uuid::Uuid::new_v4());
    let _unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&unnamed).unwrap()).unwrap();
    guarded.cannot(&python(&format!(r#"socket.socket(socket.AF_UNIX).connect("\0{unnamed}")"#)));
    for path in [files.home.join("agent"), files.root.join("app.sock"), files.home.join(".cargo/run/daemon")] {
        let _listener = listen_at(&path);
        guarded.cannot(&python(&format!(r#"socket.socket(socket.AF_UNIX).connect("{}")"#, path.display())));
    }
    // The one in the workspace has no listener any more, so a test's own server can take its place.
    guarded.can(&python(
        r#"os.remove("app.sock"); own = socket.create_server("app.sock", family=socket.AF_UNIX); socket.socket(socket.AF_UNIX).connect("app.sock")"#,
    ));
    guarded
        .can(&python(r#"own = socket.create_server(("127.0.0.1", 0)); socket.create_connection(own.getsockname())"#));
}

#[test]
fn it_sees_no_other_process_and_few_variables() {
    require!(can_run(), "bubblewrap and Python");
    let variables = [
        ("MY_SETTING", SECRET),
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "a.b"),
        ("GIT_CONFIG_VALUE_0", SECRET),
    ];
    let guarded = Guarded::with(&Sandbox::new(), &variables);
    let pid = guarded.server.pid();
    guarded.cannot(&format!("kill -0 {pid}"));
    guarded.cannot(&format!("cat /proc/{pid}/cmdline"));
    guarded.cannot("printenv MY_SETTING");
    guarded.cannot("grep -qs kept-from /proc/*/environ");
    guarded.cannot("git config a.b");
    guarded.can("git config core.editor && test \"$HOME\" -a \"$LC_ALL\" = C.UTF-8");
    guarded.cannot("unshare --user true");
}

#[test]
fn it_does_not_inherit_a_file_that_the_server_was_started_with() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("../notes.txt", SECRET);
    let mut command = files.isolated("sh");
    command.args(["-c", "exec \"$0\" 3<notes.txt 7<notes.txt"]).arg(program());
    let server = Server::launch(&files, &mut command);
    let guarded = Guarded { chat: server.connect("guarded").0, server };
    guarded.cannot("grep kept <&3");
    guarded.cannot("grep kept <&7");
}

#[test]
fn a_running_command_cannot_steer_what_the_next_one_is_shown() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write_all(&[("../vault/a", SECRET), ("sub/.env", SECRET), ("data/a", "")]);
    files.configure(json!({"sandbox": {"read": [files.root.join("later"), files.root.join("linked")]}}));
    let guarded = Guarded::on(&files);
    let flipping = "mkdir -p x/.git; ln -s ~/vault linked; echo up; \
        while :; do mv sub bus; mv bus sub; mkdir later; rmdir later; ln -s ~/vault later; rm later; done 2>/dev/null";
    let running = guarded.chat.call("run_command", json!({"command": flipping, "wait_for": "up", "wait_seconds": 45}));
    for _ in 0..20 {
        let seen = guarded.run("cat */.env later/a linked/a ~/vault/a");
        assert!(!text(&seen["output"]).contains(SECRET), "{seen}");
    }
    assert_has(text(&guarded.run("git -C x log")["notice"]), &["another sandboxed command"]);
    guarded.chat.text("stop_process", json!({"process_id": running["process_id"], "wait_seconds": 45}));
    assert_eq!(files.text("sub/.env"), SECRET);
    assert_has(text(&guarded.server.call("run_command", shell("cat linked/a", ""))["output"]), &[SECRET]);
}

#[test]
fn the_git_tools_show_it_no_more_through_a_repository_of_its_making() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let commit = "git -c user.name=T -c user.email=t@example.invalid commit -q";
    files.sh(&format!("git init -q ../vault; cd ../vault; echo {SECRET} > a; git add a; {commit} -m {SECRET}"));
    files.sh(&format!("git init -q own; cd own; echo one > a; git add a; {commit} -m ours; echo two > a"));
    let guarded = Guarded::on(&files);
    guarded.can("mkdir pointer && echo \"gitdir: $HOME/vault/.git\" > pointer/.git && mkdir link && ln -s ~/vault/.git link/.git");
    for path in ["pointer", "link"] {
        for tool in ["git_changes", "git_history"] {
            assert_has(&guarded.server.call(tool, json!({"path": path})).to_string(), &[SECRET]);
            guarded.chat.refuses(tool, json!({"path": path}), "not_a_repository");
        }
    }
    for tool in ["git_changes", "git_history"] {
        assert_eq!(guarded.chat.call(tool, json!({"path": "own"})), guarded.server.call(tool, json!({"path": "own"})));
    }
}
