//! What Git's index says is staged, without the times and sizes that it notes to spare itself work. The layout is that
//! of gitformat-index(5), versions 2 to 4.

use onputer_base::hash::{ContentHash, Hasher};

/// An entry begins with ten numbers of four bytes. All but the mode describe the file in the working tree.
const STAT_BYTES: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
const HAS_EXTENDED_FLAGS: u8 = 0x40;
/// The index does not say whether its repository uses SHA-1 or SHA-256, but only one of them leads to its end.
const OBJECT_ID_BYTES: [usize; 2] = [20, 32];
/// An entry of this mode is a submodule's commit, which lies in another repository.
const SUBMODULE_MODE: [u8; 4] = 0o160_000_u32.to_be_bytes();

pub struct Staged<'a> {
    pub digest: ContentHash,
    /// The ids of the staged files' contents.
    pub object_ids: Vec<&'a [u8]>,
}

/// `None` if the bytes are no index.
pub fn staged(index: &[u8]) -> Option<Staged<'_>> {
    OBJECT_ID_BYTES.into_iter().find_map(|id_bytes| staged_with(index, id_bytes))
}

fn staged_with(index: &[u8], id_bytes: usize) -> Option<Staged<'_>> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = take_number(&mut rest)?;
    let count = take_number(&mut rest)?;
    let mut hasher = Hasher::default();
    let mut object_ids = Vec::new();
    for _ in 0..count {
        let entry_start = rest.len();
        let mode = &rest.split_off(..STAT_BYTES)?[MODE];
        hasher.update(mode);
        let id_and_flags = rest.split_off(..id_bytes + 2)?;
        if mode != SUBMODULE_MODE {
            object_ids.push(&id_and_flags[..id_bytes]);
        }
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
    if (2..=4).contains(&version) && rest.len() == id_bytes {
        Some(Staged { digest: hasher.finish(), object_ids })
    } else {
        None
    }
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}
