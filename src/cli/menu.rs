//! The workspace menu. It works on lines, so that answers can be piped in.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    config::{MAX_ROOTS, expand_home},
    text::printable,
    workspace::canonical,
};

/// The roots to save, or `None` if the owner quit.
pub fn choose_roots(mut roots: Vec<String>) -> Option<Vec<String>> {
    if roots.is_empty() {
        say!("Which folder may the model work in? Paste its path, or drag it into this window.");
        say!("모델이 작업할 폴더의 경로를 붙여 넣거나, 폴더를 이 창으로 끌어다 놓으세요.");
    }
    while roots.is_empty() {
        let offer = offered_folder();
        let answer =
            ask(&offer.as_ref().map_or_else(|| "Folder".to_owned(), |offer| format!("Folder [{}]", printable(offer))))?;
        match folder(if answer.is_empty() { offer.as_deref().unwrap_or_default() } else { &answer }, &roots, None) {
            Ok(path) => roots.push(path),
            Err(_) if answer.eq_ignore_ascii_case("q") => return None,
            Err(problem) => say!("{problem}"),
        }
    }
    loop {
        say!("\nWorkspaces (작업 폴더):");
        for (id, root) in roots.iter().enumerate() {
            say!("  [{id}] {}{}", printable(root), if real_folder(root).is_some() { "" } else { "  (not found)" });
        }
        say!("Enter start (시작)   A add (추가)   E edit (수정)   R remove (제거)   Q quit (종료)");
        // With the Korean keyboard layout on, the same keys give these letters.
        let outcome = match ask("Choice")?.to_lowercase().as_str() {
            "" | "s" | "ㄴ" if roots.iter().all(|root| real_folder(root).is_none()) => {
                Err("No folder is found. Connect its drive, or edit the list.".into())
            }
            "" | "s" | "ㄴ" if roots.len() > MAX_ROOTS => {
                Err(format!("Remove some: at most {MAX_ROOTS} folders are allowed."))
            }
            "" | "s" | "ㄴ" => return Some(roots),
            "a" | "ㅁ" if roots.len() >= MAX_ROOTS => Err(format!("At most {MAX_ROOTS} folders are allowed.")),
            "a" | "ㅁ" => put(&mut roots, None)?,
            "e" | "ㄷ" => match number(&roots)? {
                Ok(Some(id)) => put(&mut roots, Some(id))?,
                other => other.map(drop),
            },
            "r" | "ㄱ" if roots.len() == 1 => Err("The last folder cannot be removed; edit it instead.".into()),
            "r" | "ㄱ" => number(&roots)?.map(|id| drop(id.map(|id| roots.remove(id)))),
            "q" | "ㅂ" => return None,
            _ => Err("Press Enter, or type A, E, R or Q.".into()),
        };
        if let Err(problem) = outcome {
            say!("{problem}");
        }
    }
}

/// `None` at the end of input.
fn ask(prompt: &str) -> Option<String> {
    let _ = write!(io::stdout(), "{prompt}: ").and_then(|()| io::stdout().flush());
    let mut line = Vec::new();
    let count = io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line).ok()?;
    // PowerShell puts a byte-order mark before piped text.
    (count > 0).then(|| String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())
}

/// The current directory, unless it is one that nobody means to share: the home, a drive, or onputer's own.
fn offered_folder() -> Option<String> {
    let here = canonical(&std::env::current_dir().ok()?).ok()?;
    let holds =
        |path: Option<PathBuf>| path.and_then(|path| canonical(&path).ok()).is_some_and(|path| path.starts_with(&here));
    (!holds(std::env::home_dir()) && !holds(std::env::current_exe().ok()) && here.parent().is_some())
        .then(|| here.to_string_lossy().into_owned())
}

fn number(roots: &[String]) -> Option<Result<Option<usize>, String>> {
    let answer = ask("Number")?;
    Some(match answer.parse() {
        _ if answer.is_empty() => Ok(None),
        Ok(id) if id < roots.len() => Ok(Some(id)),
        _ => Err(format!("Type a number from 0 to {}.", roots.len() - 1)),
    })
}

fn put(roots: &mut Vec<String>, replaced: Option<usize>) -> Option<Result<(), String>> {
    let answer = ask("Folder")?;
    if answer.is_empty() {
        return Some(Ok(()));
    }
    Some(folder(&answer, roots, replaced).map(|path| match replaced {
        Some(id) => roots[id] = path,
        None => roots.push(path),
    }))
}

fn real_folder(path: &str) -> Option<PathBuf> {
    canonical(&expand_home(Path::new(path))).ok().filter(|path| path.is_dir())
}

fn folder(answer: &str, roots: &[String], replaced: Option<usize>) -> Result<String, String> {
    let unquoted =
        ['"', '\''].iter().find_map(|quote| answer.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(answer);
    // macOS's Terminal escapes the spaces of a folder that is dragged in.
    let path = real_folder(unquoted).or_else(|| real_folder(&unquoted.replace("~\\", "~/").replace("\\ ", " ")));
    let path = path.ok_or_else(|| format!("\"{}\" is not an existing folder.", printable(unquoted)))?;
    match roots.iter().enumerate().find(|(id, root)| Some(*id) != replaced && real_folder(root).as_ref() == Some(&path))
    {
        Some((id, _)) => Err(format!("That folder is workspace {id} already.")),
        None => path.into_os_string().into_string().map_err(|_| "That folder's name is not valid Unicode.".to_owned()),
    }
}
