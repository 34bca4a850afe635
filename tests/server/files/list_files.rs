//! list_files.

use onputer_testkit::*;

#[test]
fn a_listing_is_in_path_order_and_counts_what_it_ignores() {
    let server = Server::start();
    server.files.write(".gitignore", "\u{feff}*.log\r\n!keep.log\r\nout/\r\n");
    for path in ["a/b/c.rs", "a.txt", "B", "x.log", "keep.log", "out/x", "node_modules/m/i.js", "dist/d.js"] {
        server.files.write(path, "needle");
    }
    let list = |arguments| server.call("list_files", arguments);
    let all = list(json!({}));
    assert_eq!(
        column(&all["entries"], "path"),
        json!([".gitignore", "B", "a", "a.txt", "a/b", "dist", "dist/d.js", "keep.log"])
    );
    assert_eq!(all["ignored_entries"], 3);
    let entries = json!([{"path": "B", "type": "file", "bytes": 6}, {"path": "a", "type": "directory"}]);
    assert_eq!(
        pick(&list(json!({"offset": 1, "limit": 2})), &["entries", "next_offset", "has_more"]),
        json!([entries, 3, true])
    );
    assert_eq!(column(&list(json!({"glob": "**/*.{rs,js}"}))["entries"], "path"), json!(["a/b/c.rs", "dist/d.js"]));
}
