use std::{collections::HashSet, path::PathBuf};

use serde::Deserialize;

use super::Document;
use crate::{
    hash::ContentHash,
    text::first_chars,
    workspace::{EntryKind, FileError, WalkOptions, Workspace, WorkspacePath},
};

const WORKSPACE_LOCATIONS: [&str; 3] = [".agents/skills", ".codex/skills", "skills"];
const SKILL_FILE: &str = "SKILL.md";
const WALK_DEPTH: usize = 4;
const NAME_CHARS: usize = 200;
const DESCRIPTION_CHARS: usize = 1000;
/// Front matter is a few lines. The parser's time on deep nesting grows faster than its input.
const MAX_FRONT_MATTER_BYTES: usize = 16 * 1024;

pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub folder: PathBuf,
}

/// The skills in their order of discovery, and a warning for each place or file that had to be passed over.
pub fn discover_skills(workspace: &Workspace, skill_roots: &[PathBuf]) -> (Vec<Skill>, Vec<String>) {
    let (mut skills, mut warnings, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut locations = Vec::new();
    for location in WORKSPACE_LOCATIONS {
        match workspace.resolve(location) {
            Ok(path) => locations.push(workspace.absolute(&path)),
            Err(FileError::NotADirectory(_)) => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    for root in skill_roots {
        if root.is_symlink() {
            warnings.push(FileError::LinkRefused(root.display().to_string()).to_string());
        } else {
            locations.push(root.clone());
        }
    }
    for location in locations.iter().filter_map(|location| workspace.beside(location).ok()) {
        // Personal skills are often kept out of Git.
        let options = WalkOptions { depth: Some(WALK_DEPTH), include_ignored: true, ..WalkOptions::default() };
        let entries = location.walk(&WorkspacePath::default(), options).into_iter().flatten();
        let is_skill = |path: &WorkspacePath| path.name() == SKILL_FILE && !path.as_str().contains("node_modules/");
        let mut files: Vec<_> =
            entries.filter(|entry| entry.kind == EntryKind::File).map(|entry| entry.path).filter(is_skill).collect();
        files.sort_by_key(|path| path.as_str() != SKILL_FILE);
        for path in files.iter().filter(|path| seen.insert(location.absolute(path))) {
            match Document::read(&location, path.as_str()) {
                Ok(document) => skills.push(Skill::new(location.absolute(path), &document.content)),
                Err(error) => warnings.push(format!("in {}: {error}", location.root().display())),
            }
        }
    }
    (skills, warnings)
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
}

impl Skill {
    fn new(mut file: PathBuf, content: &str) -> Self {
        let id = first_chars(&ContentHash::of(file.to_string_lossy().as_bytes()).to_string(), 16).to_owned();
        file.pop();
        let FrontMatter { name, description } = front_matter(content).unwrap_or_default();
        let name = name.as_deref().or_else(|| line_value(content, "name:")).filter(|name| !name.is_empty());
        let folder_name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = first_chars(name.unwrap_or(&folder_name).trim(), NAME_CHARS).to_owned();
        let description = description.as_deref().or_else(|| line_value(content, "description:")).unwrap_or_default();
        Self { id, name, description: first_chars(description.trim(), DESCRIPTION_CHARS).to_owned(), folder: file }
    }
}

fn front_matter(content: &str) -> Option<FrontMatter> {
    let (yaml, _) = content.strip_prefix("---")?.split_once("\n---")?;
    (yaml.len() <= MAX_FRONT_MATTER_BYTES).then(|| yaml_serde::from_str(yaml).ok())?
}

/// The rule of onputer 0.3, which reads `description: a: b` although that is not YAML.
fn line_value<'a>(content: &'a str, key: &str) -> Option<&'a str> {
    let value = content.lines().find_map(|line| line.strip_prefix(key))?.trim();
    let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
    Some(value.strip_suffix(['"', '\'']).unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(content: &str, expected: (&str, &str)) {
        let skill = Skill::new("/srv/demo/skills/x/SKILL.md".into(), content);
        assert_eq!(
            (skill.id.as_str(), (skill.name.as_str(), skill.description.as_str())),
            ("3fe6db8795498b26", expected)
        );
    }

    #[test]
    fn front_matter_is_yaml_or_else_one_line_each() {
        check("---\r\nname: 배포\r\ndescription: >\r\n  two\r\n  lines\r\n---\r\n", ("배포", "two lines"));
        check("---\nname: 'a'\ndescription: use: often\n---\n", ("a", "use: often"));
        check("# Title\ndescription: \"anywhere\"\n", ("x", "anywhere"));
        check("", ("x", ""));
    }
}
