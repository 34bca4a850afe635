//! The launchers, from a folder with spaces, parentheses and Korean in its name.

use std::fs;
use std::path::Path;
use std::process::Command;

use onputer_testkit::*;

const FOLDER: &str = "내 도구 (1)";
const LAUNCHERS: &[&str] =
    if cfg!(windows) { &["start-onputer.bat"] } else { &["start-onputer.sh", "start-onputer.command"] };

fn unpack(files: &Sandbox, folder: &str) {
    fs::create_dir_all(files.home.join(folder)).unwrap();
    for name in LAUNCHERS {
        let (source, copy) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("launchers").join(name), files.home.join(folder).join(name));
        fs::write(copy, fs::read(source).unwrap()).unwrap();
    }
}

fn put_binary(files: &Sandbox, folder: &str) {
    let built = env!("CARGO_BIN_EXE_onputer");
    let beside = files.home.join(folder).join(format!("onputer{}", std::env::consts::EXE_SUFFIX));
    #[cfg(unix)]
    std::os::unix::fs::symlink(built, beside).unwrap();
    #[cfg(windows)]
    fs::copy(built, beside).unwrap();
}

fn launcher(files: &Sandbox, folder: &str, name: &str) -> Command {
    let path = files.home.join(folder).join(name);
    let mut command = files.isolated(if cfg!(windows) { path.as_os_str() } else { "/bin/sh".as_ref() });
    command.args(cfg!(unix).then_some(&path));
    command
}

#[test]
fn a_launcher_starts_the_binary_beside_it_and_passes_everything_on() {
    for name in LAUNCHERS {
        let files = Sandbox::empty();
        unpack(&files, FOLDER);
        let missing = Run::of(&mut launcher(&files, FOLDER, name), "\n");
        assert_eq!(
            (missing.code, missing.stderr.contains("not beside this launcher")),
            (Some(1), true),
            "{}",
            missing.stderr
        );
        put_binary(&files, FOLDER);
        let refused = Run::of(launcher(&files, FOLDER, name).arg("--wrong"), "\n");
        assert_eq!((refused.code, refused.stderr.contains("--wrong")), (Some(1), true));
        assert_eq!(Run::of(launcher(&files, FOLDER, name).arg("--version"), "").code, Some(0));

        let server =
            Server::launch(&files, launcher(&files, FOLDER, name).args(["--port", "0", "--root", "작업 폴더"]));
        let config: Value = serde_json::from_slice(&fs::read(files.config()).unwrap()).unwrap();
        let client = Client::new(&server.origin, text(&config["token"]));
        client.text("write_file", json!({"path": "a", "content": "through the launcher"}));
        assert_eq!(files.text("a"), "through the launcher");
        // Ending the launcher would leave the server running.
        let pid = server.banner.split_once("(process ").unwrap().1.split(')').next().unwrap().to_owned();
        let (program, flags) =
            if cfg!(windows) { ("taskkill", &["/f", "/pid"][..]) } else { ("/bin/sh", &["-c", "kill $0"][..]) };
        assert_eq!(Run::of(Command::new(program).args(flags).arg(pid), "").code, Some(0));
    }
}

#[test]
fn in_a_checkout_without_cargo_it_says_what_to_install() {
    let (files, folder) = (Sandbox::empty(), format!("{FOLDER}/launchers"));
    unpack(&files, &folder);
    files.write(&format!("../{FOLDER}/Cargo.toml"), "");
    let system = if cfg!(windows) { r"C:\Windows\System32" } else { "/usr/bin:/bin" };
    require!(!Path::new("/usr/bin/cargo").exists(), "a system without its own cargo");
    let run = Run::of(launcher(&files, &folder, LAUNCHERS[0]).env("PATH", system), "\n");
    assert_eq!((run.code, run.stderr.contains("https://rustup.rs")), (Some(1), true), "{}", run.stderr);
}

#[test]
fn a_new_installation_stores_nothing_beside_its_launcher() {
    let (files, folder) = (Sandbox::empty(), "OneDrive/바탕 화면/onputer");
    unpack(&files, folder);
    put_binary(&files, folder);
    let run = Run::of(launcher(&files, folder, LAUNCHERS[0]).args(["--setup-only", "--root", "작업 폴더"]), "");
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    assert_eq!((files.config().exists(), files.home.join(folder).join(".onputer").exists()), (true, false));
}

#[test]
fn what_is_stored_beside_a_launcher_still_opens() {
    let files = Sandbox::new();
    let task_id = Server::on(&files).call("write_file", json!({"path": "a", "content": "x"}))["task_id"].take();
    unpack(&files, FOLDER);
    put_binary(&files, FOLDER);
    fs::rename(files.home.join(".onputer"), files.home.join(FOLDER).join(".onputer")).unwrap();
    // The bundle for Claude Desktop may have a config of its own there.
    files.configure(json!({}));
    let run = Run::of(launcher(&files, FOLDER, LAUNCHERS[0]).args(["history", "show", text(&task_id)]), "");
    assert_eq!((run.code, run.stdout.contains("write_file")), (Some(0), true), "{}", run.stderr);
}

#[test]
fn the_owner_of_an_installation_in_a_synced_folder_is_told_where_to_move_it() {
    for (folder, service) in [
        ("OneDrive - 회사/바탕 화면/onputer", Some("OneDrive")),
        ("Dropbox (Personal)/onputer", Some("Dropbox")),
        ("Library/Mobile Documents/com~apple~CloudDocs/onputer", Some("iCloud")),
        ("Desktop/onputer", Some("iCloud")),
        ("Documents/onputer", None),
        ("OneDriver/onputer", None),
    ] {
        let files = Sandbox::empty();
        fs::create_dir_all(files.home.join("Library/Mobile Documents/com~apple~CloudDocs/Desktop")).unwrap();
        unpack(&files, folder);
        put_binary(&files, folder);
        fs::create_dir(files.home.join(folder).join(".onputer")).unwrap();
        let run = Run::of(launcher(&files, folder, LAUNCHERS[0]).args(["--setup-only", "--root", "작업 폴더"]), "");
        match service {
            Some(service) => assert_has(&run.stderr, &[service, &format!("into {}", files.home.display())]),
            None => assert_eq!((run.code, run.stderr.as_str()), (Some(0), "")),
        }
    }
}
