//! Databases, whose files make sense only together and only as they were at one moment.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;

use onputer_base::platform;

use crate::{Workspace, stem_and_extension};

const SQLITE_SIGNATURE: &[u8; 16] = b"SQLite format 3\0";
const EXTENSIONS: [&str; 9] = ["db", "db3", "sqlite", "sqlite3", "sqlitedb", "duckdb", "mdb", "accdb", "realm"];
/// SQLite keeps the part of a database that is not in its file yet under its name with one of these endings.
pub const JOURNAL_ENDINGS: [&str; 2] = ["-wal", "-journal"];
/// SQLite makes this file again from the others.
const SHARED_MEMORY_ENDING: &str = "-shm";

/// The path of the database that a file belongs to, if the file is named like a journal, and otherwise its own.
pub fn main_file(path: &str) -> &str {
    let mut endings = JOURNAL_ENDINGS.iter().chain([&SHARED_MEMORY_ENDING]);
    endings.find_map(|ending| path.strip_suffix(ending)).unwrap_or(path)
}

/// Whether a file is named like a database, or like the journal of one.
pub fn has_database_name(path: &str) -> bool {
    let main = main_file(path);
    main != path || EXTENSIONS.iter().any(|known| stem_and_extension(main).1.eq_ignore_ascii_case(known))
}

pub fn is_sqlite(start: &[u8]) -> bool {
    start.starts_with(SQLITE_SIGNATURE)
}

/// The main files of the databases that these paths belong to, and that another program has open. `workspace` must
/// deny no name.
pub fn open_databases<'a>(workspace: &Workspace, paths: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let databases: BTreeSet<_> =
        paths.filter(|path| has_database_name(path) || holds_sqlite(workspace, path)).map(main_file).collect();
    let files_of = |main: &str| ["", JOURNAL_ENDINGS[0]].map(|ending| workspace.join(&format!("{main}{ending}")));
    let files: HashSet<_> = databases.iter().flat_map(|main| files_of(main)).collect();
    let open = platform::open_in_other_programs(&files);
    databases.into_iter().filter(|main| files_of(main).iter().any(|file| open.contains(file))).collect()
}

fn holds_sqlite(workspace: &Workspace, path: &str) -> bool {
    let Ok(path) = workspace.stored_path(path) else { return false };
    if workspace.is_placeholder(&path) {
        return false;
    }
    let Ok(Some((mut file, _))) = workspace.open_file_if_present(&path, u64::MAX) else { return false };
    let mut start = [0; SQLITE_SIGNATURE.len()];
    file.read_exact(&mut start).is_ok() && is_sqlite(&start)
}
