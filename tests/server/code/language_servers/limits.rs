//! The limits that clangd has unless it is told otherwise.

use super::*;

/// Python's server is the scripted one under clangd's name, with these further arguments.
fn with_clangd(version: u32, arguments: &[&str]) -> Server {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, json!({}));
    stage.direct(json!({"clangd_version": version, "publishes": "versioned"}));
    let program = stage.folder.join(format!("clangd{}", env::consts::EXE_SUFFIX));
    let scripted = format!("scripted-language-server{}", env::consts::EXE_SUFFIX);
    fs::rename(stage.folder.join(scripted), &program).unwrap();
    let command = [&[program.to_str().unwrap(), stage.folder.to_str().unwrap()], arguments].concat();
    files.configure(json!({"languageServers": {"python": command}}));
    Server::on(&files)
}

#[test]
fn clangd_gives_more_than_a_thousand_references() {
    for version in [14, 19] {
        let server = with_clangd(version, &[]);
        server.files.write("many.py", "door.close()\n".repeat(1200));
        assert_eq!(server.call("search_code", uses_of_close())["total"], 1202, "version {version}");
    }
}

#[test]
fn clangd_renames_in_more_than_fifty_files() {
    let server = with_clangd(19, &[]);
    for number in 0..60 {
        server.files.write(&format!("{number}.py"), "door.close()\n");
    }
    server.text("rename_symbol", close_to_shut());
    assert_eq!(server.files.text("59.py"), "door.shut()\n");
}

#[test]
fn a_limit_in_the_config_is_left_as_it_is() {
    let server = with_clangd(19, &["--limit-references=5"]);
    let report = server.files.run(&["doctor"]).stdout;
    assert_has(&report, &["stage --limit-references=5 --rename-file-limit=0\n"]);
}
