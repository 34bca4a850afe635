//! The `read_skill` tool.

use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::{platform, text};
use onputer_journal::log::{ContextKind, ProvidedFile};
use onputer_workspace::FileError;
use onputer_workspace::guidance::{Document, discover_skills};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

/// Read a skill, or another file in its folder. Nothing is run. Offsets count characters.
#[derive(Deserialize, JsonSchema)]
pub struct ReadSkill {
    skill_id: String,
    #[serde(default = "skill_file")]
    file: PathText,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<20000>")]
    #[schemars(range(min = 1, max = 30000))]
    limit: usize,
}

fn skill_file() -> PathText {
    PathText("SKILL.md".to_owned())
}

#[derive(Serialize, JsonSchema)]
pub struct SkillPage {
    name: String,
    directory: String,
    file: String,
    sha256: ContentHash,
    offset: usize,
    content: String,
    next_offset: usize,
    has_more: bool,
}

impl Show for SkillPage {
    fn show(&self, page: &mut Page) {
        page.heading(format!("{} of the skill {}, in {}", self.file, self.name, self.directory));
        page.quote(&self.content);
        page.more(self.has_more, self.next_offset);
    }
}

impl Tool for ReadSkill {
    const NAME: &'static str = "read_skill";
    const PROFILE: Profile = Profile::READ;
    type Output = SkillPage;

    fn run(self, call: &mut Call<'_>) -> Result<SkillPage, ToolError> {
        let skills = discover_skills(call.workspace, &call.services.settings.skill_roots).skills;
        let skill = skills.into_iter().find(|skill| skill.id == self.skill_id);
        let skill = skill.ok_or_else(|| {
            ToolError::new(ErrorCode::SkillNotFound, "no skill has that id; use an `id` from list_skills")
        })?;
        let folder = call.workspace.open_with_same_rules(&skill.folder).map_err(FileError::io(&skill.name))?;
        let Document { path, content, sha256 } = Document::read(&folder, &self.file)?;
        let skipped = text::first_chars(&content, self.offset);
        let page = budget::fit_json(text::first_chars(&content[skipped.len()..], self.limit), PAGE_BYTES);
        let path = folder.absolute(&path).to_string_lossy().into_owned();
        let partial = page.len() < content.len();
        call.contexts.push(ProvidedFile { kind: ContextKind::Skill, path, sha256, partial });
        Ok(SkillPage {
            name: skill.name,
            directory: platform::shown(&skill.folder),
            file: self.file.echo(),
            sha256,
            offset: self.offset,
            content: page.to_owned(),
            next_offset: skipped.chars().count() + page.chars().count(),
            has_more: skipped.len() + page.len() < content.len(),
        })
    }
}
