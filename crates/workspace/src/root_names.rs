//! Short names for workspaces, for the owner to read.

use std::path::Path;

/// The last name of each root, with as many of the names before it as it takes to tell it from the others.
pub fn short_names(roots: &[&Path]) -> Vec<String> {
    roots.iter().map(|root| short_name(root, roots)).collect()
}

fn short_name(root: &Path, roots: &[&Path]) -> String {
    let shared = |other: &&Path| root.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let needed = roots.iter().filter(|other| **other != root).map(shared).max().unwrap_or_default() + 1;
    let names: Vec<_> = root.iter().map(|name| name.to_string_lossy()).collect();
    match names.len().checked_sub(needed) {
        // A path's first component (on Windows, its first two) is the top of the drive, which is no name.
        Some(first) if first > usize::from(cfg!(windows)) => names[first..].join("/"),
        _ => root.display().to_string(),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_namesakes_get_longer_names() {
        let roots = ["/u/work/app", "/u/home/app", "/u/문서", "/app", "/"].map(Path::new);
        assert_eq!(short_names(&roots), ["work/app", "home/app", "문서", "/app", "/"]);
    }
}
