//! Photos, videos, sound and archives: files that do not compress, and whose versions share no bytes.

use crate::relative::stem_and_extension;

const EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "png", "gif", "webp", "heic", "heif", "avif", "tif", "tiff", "raw", "dng", "cr2", "cr3", "nef",
    "arw", "orf", "raf", "rw2", "mp4", "m4v", "mov", "avi", "mkv", "webm", "wmv", "mts", "m2ts", "mpg", "3gp", "mp3",
    "m4a", "aac", "flac", "wav", "ogg", "opus", "zip", "7z", "rar", "gz", "tgz", "xz", "zst", "iso", "dmg", "pack",
];

pub fn is_media_name(name: &str) -> bool {
    let extension = stem_and_extension(name).1;
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
