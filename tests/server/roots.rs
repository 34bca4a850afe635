//! A root may be anywhere.

use crate::harness::*;

/// `scripts/cross` gives wine a share of this kind, and Windows has one for each drive.
#[cfg(windows)]
#[test]
fn a_root_on_a_share_is_listed_searched_written_and_undone() {
    let files = Sandbox::empty();
    let (drive, rest) = files.root.to_str().unwrap().split_once(':').unwrap();
    let share = format!(r"\\localhost\{drive}${rest}");
    require!(std::path::Path::new(&share).is_dir(), "an administrative share");
    files.write("폴더/a", "needle\n");
    files.configure(json!({"roots": [share]}));
    let server = Server::on(&files);
    assert!(text(&server.call("open_workspace", json!({}))["root"]).starts_with("//"), "it must stay a share");
    assert_eq!(column(&server.call("list_files", json!({}))["entries"], "path"), json!(["폴더", "폴더/a"]));
    assert_eq!(server.call("search_files", json!({"query": "needle"}))["matches"][0]["path"], "폴더/a");
    assert_eq!(server.call("read_file", json!({"path": format!(r"{share}\폴더\a")}))["total_lines"], 2);
    let before = files.tree();
    let patch = "*** Update File: 폴더/a\n*** Move to: new/b\n-needle\n+thread\n";
    let moved = server.call("apply_patch", crate::patch::arguments(&server, patch));
    assert_eq!((files.text("new/b"), files.exists("폴더")), ("thread\n".to_owned(), false));
    server.undo(&moved);
    assert_eq!(files.tree(), before);
}
