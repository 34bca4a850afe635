//! What Git's index says is staged, without the times and sizes that it notes to spare itself work. The layout is that
//! of gitformat-index(5), versions 2 to 4.

use onputer_base::hash::{ContentHash, Hasher};

/// An entry begins with ten numbers of four bytes. All but the mode describe the file in the working tree.
const STAT_BYTES: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
const HAS_EXTENDED_FLAGS: u8 = 0x40;
/// The index does not say whether its repository uses SHA-1 or SHA-256, but only one of them leads to its end.
const OBJECT_ID_BYTES: [usize; 2] = [20, 32];

/// `None` if the bytes are no index.
pub fn digest(index: &[u8]) -> Option<ContentHash> {
    OBJECT_ID_BYTES.into_iter().find_map(|id_bytes| digest_with(index, id_bytes))
}

fn digest_with(index: &[u8], id_bytes: usize) -> Option<ContentHash> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = take_number(&mut rest)?;
    let count = take_number(&mut rest)?;
    let mut hasher = Hasher::default();
    for _ in 0..count {
        let entry_start = rest.len();
        hasher.update(&rest.split_off(..STAT_BYTES)?[MODE]);
        let id_and_flags = rest.split_off(..id_bytes + 2)?;
        hasher.update(id_and_flags);
        if id_and_flags[id_bytes] & HAS_EXTENDED_FLAGS != 0 {
            hasher.update(rest.split_off(..2)?);
        }
        if version == 4 {
            // A number of varying length says how much of the path before to drop.
            let length = rest.iter().position(|byte| byte & 0x80 == 0)? + 1;
            hasher.update(rest.split_off(..length)?);
        }
        hasher.update(rest.split_off(..=memchr::memchr(0, rest)?)?);
        if version != 4 {
            let length = entry_start - rest.len();
            rest.split_off(..length.next_multiple_of(8) - length)?;
        }
    }
    while rest.len() > id_bytes {
        let signature = rest.split_off(..4)?;
        let length = take_number(&mut rest)?;
        let extension = rest.split_off(..length as usize)?;
        // An extension whose name begins with a capital is only a cache.
        if !signature[0].is_ascii_uppercase() {
            hasher.update(extension);
        }
    }
    if (2..=4).contains(&version) && rest.len() == id_bytes { Some(hasher.finish()) } else { None }
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}
