//! What a path means going by its text alone. The syntax is a parameter, so that every system tests both.

use unicode_normalization::UnicodeNormalization;

use crate::relative;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathSyntax {
    Unix,
    Windows,
}

impl PathSyntax {
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Unix };
}

#[derive(Debug, PartialEq, Eq)]
pub enum PathRefusal {
    Outside,
    Invalid(&'static str),
}

/// The names that lead from `root` to `path`, with `.` and `..` folded away.
pub fn names_below(root: &str, path: &str, syntax: PathSyntax) -> Result<Vec<String>, PathRefusal> {
    let (root, path) = (plain(root, syntax), plain(path, syntax));
    let (root_volume, root_rest) = split_volume(&root, syntax);
    let (volume, rest) = split_volume(&path, syntax);
    let same = |left: &str, right: &str| match syntax {
        PathSyntax::Unix => left.nfc().eq(right.nfc()),
        PathSyntax::Windows => crate::fold(left) == crate::fold(right),
    };
    if !volume.is_empty() && !same(volume, root_volume) {
        return Err(PathRefusal::Outside);
    }
    let root_names: Vec<_> = relative::names(root_rest).collect();
    let is_absolute = rest.starts_with('/') || volume.starts_with("//");
    if !volume.is_empty() && !is_absolute {
        return Err(PathRefusal::Invalid("a drive letter must be followed by a separator"));
    }
    let mut names = if is_absolute { Vec::new() } else { root_names.clone() };
    for name in relative::names(rest) {
        match name {
            "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    if names.len() < root_names.len() || !root_names.iter().zip(&names).all(|(left, right)| same(left, right)) {
        return Err(PathRefusal::Outside);
    }
    names[root_names.len()..].iter().map(|name| check_name(name, syntax).map(|()| (*name).to_owned())).collect()
}

/// A path with `/` for its separators, and without Windows' `\\?\` form.
fn plain(path: &str, syntax: PathSyntax) -> String {
    if syntax == PathSyntax::Unix {
        return path.to_owned();
    }
    let path = path.replace('\\', "/");
    match path.strip_prefix("//?/") {
        Some(rest) if rest.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("UNC/")) => {
            format!("/{}", &rest[3..])
        }
        Some(rest) if rest.get(1..2) == Some(":") => rest.to_owned(),
        _ => path,
    }
}

/// Splits off `C:` or `//server/share`.
fn split_volume(path: &str, syntax: PathSyntax) -> (&str, &str) {
    path.split_at(match path.as_bytes() {
        _ if syntax == PathSyntax::Unix => 0,
        [b'/', b'/', ..] => path.match_indices('/').nth(3).map_or(path.len(), |(at, _)| at),
        [letter, b':', ..] if letter.is_ascii_alphabetic() => 2,
        _ => 0,
    })
}

fn check_name(name: &str, syntax: PathSyntax) -> Result<(), PathRefusal> {
    let reason = if name.contains('\0') {
        "it holds a NUL character"
    } else if syntax == PathSyntax::Unix {
        return Ok(());
    } else if name.contains([':', '<', '>', '"', '|', '?', '*']) || name.contains(|character| character < ' ') {
        "a Windows name cannot hold a control character or any of :<>\"|?*"
    } else if name.ends_with(['.', ' ']) {
        "a Windows name cannot end in a dot or a space"
    } else if is_device(name) {
        "it is the name of a Windows device"
    } else {
        return Ok(());
    };
    Err(PathRefusal::Invalid(reason))
}

/// Windows takes these for devices in every folder, and with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&stem.as_str())
        || port.is_some_and(|number| number.chars().count() == 1 && "0123456789¹²³".contains(number))
}

#[cfg(test)]
mod tests {
    use super::{PathRefusal::*, PathSyntax::*, *};

    #[track_caller]
    fn check(syntax: PathSyntax, root: &str, path: &str, expected: Result<&str, PathRefusal>) {
        assert_eq!(names_below(root, path, syntax).map(|names| names.join("/")), expected.map(str::to_owned));
    }

    #[test]
    fn unix_paths() {
        check(Unix, "/p", "a/./b/../c", Ok("a/c"));
        check(Unix, "/p", "../p/a", Ok("a"));
        check(Unix, "/p", "/p", Ok(""));
        check(Unix, "/", "/a", Ok("a"));
        check(Unix, "/p", r"a\b:c", Ok(r"a\b:c"));
        check(Unix, "/p", "/P/a", Err(Outside));
        check(Unix, "/p", "/p2/a", Err(Outside));
        check(Unix, "/p", "a/../..", Err(Outside));
    }

    #[test]
    fn windows_paths() {
        check(Windows, r"G:\p", r"g:\P\a", Ok("a"));
        check(Windows, r"G:\", r"g:/a", Ok("a"));
        check(Windows, r"G:\p", r"\\?\G:\p\a\b", Ok("a/b"));
        check(Windows, r"G:\p", r"\p\a", Ok("a"));
        check(Windows, r"\\nas\s\", r"\\nas\s\d", Ok("d"));
        check(Windows, r"\\nas\s\", r"\\?\UNC\NAS\s\d", Ok("d"));
        check(Windows, r"\\nas\s\", r"\\nas\s2\d", Err(Outside));
        check(Windows, r"G:\p", r"C:\p\a", Err(Outside));
        check(Windows, r"G:\p", r"..\a", Err(Outside));
        check(Windows, r"G:\p", r"\\.\pipe\x", Err(Outside));
        for path in ["G:a", "a.txt:stream", ".git.", ".git /config", "NUL", "dir/con .txt", "COM¹"] {
            assert!(matches!(names_below(r"G:\p", path, Windows), Err(Invalid(_))), "{path}");
        }
        check(Windows, r"G:\p", "console.log", Ok("console.log"));
    }
}
