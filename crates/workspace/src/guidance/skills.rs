//! Finding the skills of a workspace and of the owner's skill folders, and reading their front matter.

use std::collections::HashSet;
use std::mem;
use std::path::PathBuf;

use onputer_base::hash::ContentHash;
use onputer_base::text::first_chars;
use serde::Deserialize;

use super::Document;
use crate::{EntryKind, FileError, Walk, WalkOptions, Workspace, WorkspacePath, split};

const WORKSPACE_LOCATIONS: [&str; 3] = [".agents/skills", ".codex/skills", "skills"];
const SKILL_FILE: &str = "SKILL.md";
const WALK_DEPTH: usize = 4;
const MAX_LINKS: usize = 1000;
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

pub fn discover_skills(workspace: &Workspace, skill_roots: &[PathBuf]) -> Discovery {
    let mut found = Discovery::default();
    for location in WORKSPACE_LOCATIONS {
        match workspace.follow(location) {
            Ok(path) => found.search(workspace, &path),
            Err(FileError::NotADirectory(_)) => {}
            Err(error) => found.warnings.push(error.to_string()),
        }
    }
    for root in skill_roots {
        if root.is_symlink() {
            found.warnings.push(format!("{} is a link; skillRoots must name the real folder", root.display()));
        } else if let Ok(root) = workspace.open_with_same_rules(root) {
            found.search(&root, &WorkspacePath::default());
        }
    }
    found
}

#[derive(Default)]
pub struct Discovery {
    /// In the order in which they were found.
    pub skills: Vec<Skill>,
    /// One for each place or file that had to be passed over.
    pub warnings: Vec<String>,
    seen: HashSet<PathBuf>,
}

impl Discovery {
    /// Links are followed within `base`, and only one deep, so that no loop of them can make this endless.
    fn search(&mut self, base: &Workspace, start: &WorkspacePath) {
        let mut links = self.add_all_under(base, start);
        links.sort();
        for link in links.iter().filter(|link| !is_in_a_dependency(link, start)).take(MAX_LINKS) {
            let (folder, name) = split(link);
            match base.follow(link) {
                Ok(target) if name == SKILL_FILE && target.name() != SKILL_FILE => {
                    self.warnings.push(format!("{link} is a link to {target}; read that with read_file"));
                }
                Ok(target) => {
                    self.add_all_under(base, &target);
                }
                Err(error) if name == SKILL_FILE || folder == start.as_str() => self.warnings.push(error.to_string()),
                // A link deeper down is a part of some skill, and no skill of its own.
                Err(_) => {}
            }
        }
    }

    /// Adds the skills that are reached without a link, and gives the links that it has passed.
    fn add_all_under(&mut self, base: &Workspace, start: &WorkspacePath) -> Vec<String> {
        // Personal skills are often kept out of Git.
        let options = WalkOptions { depth: Some(WALK_DEPTH), include_ignored: true, ..WalkOptions::default() };
        let Ok(mut walk) = Walk::new(base, start, options) else { return Vec::new() };
        let mut files = Vec::new();
        for entry in walk.by_ref() {
            let path = entry.path;
            if entry.kind == EntryKind::File && path.name() == SKILL_FILE && !is_in_a_dependency(path.as_str(), start) {
                files.push(path);
            }
        }
        // A skill that lies directly in `start` comes first.
        files.sort_by_key(|path| split(path.as_str()).0 != start.as_str());
        for path in &files {
            self.add(base, path);
        }
        mem::take(&mut walk.skipped.links)
    }

    fn add(&mut self, base: &Workspace, path: &WorkspacePath) {
        if !self.seen.insert(base.absolute(path)) {
            return;
        }
        match Document::read(base, path.as_str()) {
            Ok(document) => self.skills.push(Skill::new(base.absolute(path), &document.content)),
            Err(error) => self.warnings.push(format!("in {}: {error}", base.root().display())),
        }
    }
}

/// `path` lies under `start`, and only the part of it below `start` counts.
fn is_in_a_dependency(path: &str, start: &WorkspacePath) -> bool {
    path[start.as_str().len()..].contains("node_modules/")
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
}

impl Skill {
    fn new(file: PathBuf, content: &str) -> Self {
        let id = first_chars(&ContentHash::of(file.to_string_lossy().as_bytes()).to_string(), 16).to_owned();
        let mut folder = file;
        folder.pop();
        let FrontMatter { name, description } = front_matter(content).unwrap_or_default();
        let name = name.as_deref().or_else(|| line_value(content, "name:")).filter(|name| !name.is_empty());
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = first_chars(name.unwrap_or(&folder_name).trim(), NAME_CHARS).to_owned();
        let description = description.as_deref().or_else(|| line_value(content, "description:")).unwrap_or_default();
        Self { id, name, description: first_chars(description.trim(), DESCRIPTION_CHARS).to_owned(), folder }
    }
}

fn front_matter(content: &str) -> Option<FrontMatter> {
    let (yaml, _) = content.strip_prefix("---")?.split_once("\n---")?;
    if yaml.len() > MAX_FRONT_MATTER_BYTES {
        return None;
    }
    yaml_serde::from_str(yaml).ok()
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
