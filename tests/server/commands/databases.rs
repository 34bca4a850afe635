//! A database that a program has open is not corrupted, by a scan or by an undo.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use onputer_testkit::*;

use super::changed_files::unix::{begin, finish, run};

/// Adds to `app.db` as many rows as each line of its input says, and answers with an empty line.
const APP: &str = "
import sqlite3, sys
database = sqlite3.connect('app.db', isolation_level=None)
database.executescript(f'PRAGMA journal_mode = {sys.argv[1]}; PRAGMA synchronous = OFF; CREATE TABLE t (a); CREATE INDEX i ON t (a)')
add = 'WITH RECURSIVE n (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < ?) INSERT INTO t SELECT hex(randomblob(200)) FROM n'
for line in sys.stdin:
    if line.strip() == 'keep writing':
        print(flush=True)
        while True:
            database.execute('UPDATE t SET a = hex(randomblob(200)) WHERE rowid % 50 = abs(random()) % 50')
    database.execute(add, [int(line)])
    print(flush=True)
";

/// The owner's program, which is ended when this is dropped.
struct App(Child);

impl App {
    fn start(files: &Sandbox, journal_mode: &str) -> Self {
        let mut python = files.isolated("python3");
        python.args(["-c", APP, journal_mode]).current_dir(&files.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(python.spawn().unwrap())
    }

    /// A number of rows to add, or `keep writing`.
    fn tell(&mut self, order: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{order}").unwrap();
        assert_eq!(BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap(), 1);
    }

    fn close(mut self) {
        drop(self.0.stdin.take());
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What SQLite says of the database's integrity, and the number of its rows.
fn check(files: &Sandbox) -> String {
    let script = "import sqlite3; d = sqlite3.connect('app.db'); \
        print(*d.execute('PRAGMA integrity_check').fetchone(), *d.execute('SELECT count(*) FROM t').fetchone())";
    let checked = Run::of(files.isolated("python3").args(["-c", script]).current_dir(&files.root), "");
    format!("{}{}", checked.stdout.trim(), checked.stderr)
}

#[test]
fn rows_that_an_app_commits_during_an_unrelated_command_stay() {
    require!(has_program("python3"), "Python");
    for (journal_mode, is_scanned_meanwhile) in [("wal", false), ("delete", false), ("wal", true), ("delete", true)] {
        let server = Server::start();
        let mut app = App::start(&server.files, journal_mode);
        app.tell("100");
        let started = begin(&server, "other", "echo > made", "true");
        app.tell("75");
        if is_scanned_meanwhile {
            server.call("list_changes", json!({}));
        }
        finish(&server, "other", &started);
        assert_has(&warnings(&server.chat_undo(&started)), &["app.db"]);
        let named = server.text("undo_changes", with(target(&started), json!({"include_uncertain": true})));
        assert_has(&warnings(&named), &["has these databases open"]);
        app.close();
        server.chat_undo(&started);
        assert_eq!((check(&server.files).as_str(), server.files.exists("made")), ("ok 175", false), "{journal_mode}");
    }
}

#[test]
fn a_commands_own_change_to_a_database_is_undone_once_it_is_closed() {
    require!(has_program("python3"), "Python");
    let server = Server::start();
    let mut app = App::start(&server.files, "wal");
    app.tell("100");
    app.close();
    let ran = run(&server, r#"python3 -c "import sqlite3; sqlite3.connect('app.db').executescript('DELETE FROM t')""#);
    let opened = std::fs::File::options().write(true).open(server.files.root.join("app.db")).unwrap();
    assert_has(&warnings(&server.chat_undo(&ran)), &["has these databases open", "app.db"]);
    drop(opened);
    assert_eq!(check(&server.files), "ok 0");
    server.chat_undo(&ran);
    assert_eq!(check(&server.files), "ok 100");
}

#[test]
fn a_database_that_is_written_during_the_scan_comes_back_sound_or_is_named() {
    require!(has_program("python3"), "Python");
    for journal_mode in ["wal", "delete", "wal", "delete"] {
        let server = Server::start();
        let mut app = App::start(&server.files, journal_mode);
        app.tell("3000");
        app.tell("keep writing");
        let started = begin(&server, "rm", "true", "rm app.db*");
        drop(app);
        let ran = finish(&server, "rm", &started);
        server.chat_undo(&ran);
        if server.files.exists("app.db") {
            assert_eq!(check(&server.files), "ok 3000", "{journal_mode}");
        } else {
            assert_eq!(ran["not_saved"], json!([{"path": "app.db", "reason": "in_use", "lost": true}]));
        }
    }
}

#[test]
fn a_database_comes_back_with_the_rows_that_only_its_journal_held() {
    require!(has_program("python3"), "Python");
    let server = Server::start();
    let mut app = App::start(&server.files, "wal");
    app.tell("100");
    let ran = run(&server, "rm app.db*");
    drop(app);
    server.chat_undo(&ran);
    assert_eq!(check(&server.files), "ok 100");
}
