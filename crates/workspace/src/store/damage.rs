//! Telling what is sound in a store's file, and saving that from a file that SQLite cannot use any more.

use std::path::Path;

use rusqlite::{Connection, Error, ErrorCode, OpenFlags, OptionalExtension, Result};

use super::piece::Piece;

/// Whether an error says that the file itself is damaged, and not that the disk is full or the file busy.
pub fn is_damage(error: &Error) -> bool {
    match error {
        // The statements are fixed, so one that does not compile has met a damaged schema.
        Error::SqliteFailure(failure, _) => {
            matches!(failure.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
        }
        // A value that is not of its column's type.
        _ => true,
    }
}

/// The piece in the last row below `row`, with that row.
pub fn piece_below(database: &Connection, row: i64) -> Result<Option<(i64, Piece)>> {
    let mut query = database
        .prepare_cached("SELECT hash, is_list, size, data, rowid FROM pieces WHERE rowid < ? ORDER BY rowid DESC")?;
    query.query_row([row], |row| Ok((row.get(4)?, Piece::from_row(row)?))).optional()
}

/// Whether a piece can be found by its hash, and holds what that says. A list must find each of its parts.
pub fn is_sound(database: &Connection, piece: &Piece) -> Result<bool> {
    let mut wanted = vec![piece.hash];
    if piece.is_list {
        let Ok(parts) = piece.parts() else { return Ok(false) };
        wanted.extend(parts);
    } else if !piece.matches_its_hash() {
        return Ok(false);
    }
    for hash in wanted {
        if !Piece::exists(database, hash)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Looks at each row once more, since a server may have deleted it and used its number again. Says how many went.
pub fn delete_if_damaged(database: &Connection, rows: &[i64]) -> Result<usize> {
    let mut deleted = 0;
    for row in rows {
        if let Some((found, piece)) = piece_below(database, row.saturating_add(1))?
            && !is_sound(database, &piece)?
        {
            deleted += database.execute("DELETE FROM pieces WHERE rowid = ?", [found])?;
        }
    }
    delete_broken_lists(database)?;
    Ok(deleted)
}

/// Deletes the lists that have lost a part, so that their contents count as not saved.
fn delete_broken_lists(database: &Connection) -> Result<()> {
    let mut query = database.prepare("SELECT hash, is_list, size, data FROM pieces WHERE is_list")?;
    for list in query.query_map([], Piece::from_row)?.collect::<Result<Vec<_>>>()? {
        if !is_sound(database, &list)? {
            database.execute("DELETE FROM pieces WHERE hash = ?", [list.hash.as_bytes()])?;
        }
    }
    Ok(())
}

/// Copies each piece that can still be read. The listings are left, since a part of them would mislead a scan.
pub fn salvage(damaged_file: &Path, into: &mut Connection) -> Result<()> {
    /// Rows that cannot be read are stepped over. After so many in a run, the rest of the file is taken to be gone.
    const MAX_UNREADABLE_ROWS: i64 = 100_000;

    let damaged = Connection::open_with_flags(damaged_file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Without this, SQLite refuses a file that has been cut short.
    damaged.execute_batch("PRAGMA writable_schema = ON")?;
    let mut query =
        damaged.prepare("SELECT hash, is_list, size, data, rowid FROM pieces WHERE rowid > ? ORDER BY rowid")?;
    let transaction = into.transaction()?;
    let mut last_row = 0_i64;
    let mut unreadable_rows = 0;
    while unreadable_rows < MAX_UNREADABLE_ROWS {
        match query.query_row([last_row], |row| Ok((row.get(4)?, Piece::from_row(row)?))).optional() {
            Ok(Some((row, piece))) => {
                if piece.is_list || piece.matches_its_hash() {
                    piece.insert(&transaction)?;
                }
                last_row = i64::max(row, last_row.saturating_add(1));
                unreadable_rows = 0;
            }
            Ok(None) => break,
            Err(_) => {
                // The steps grow, since each try locks the file, which is slow on Windows.
                let step = 1 + unreadable_rows / 32;
                last_row = last_row.saturating_add(step);
                unreadable_rows += step;
            }
        }
    }
    delete_broken_lists(&transaction)?;
    transaction.commit()
}
