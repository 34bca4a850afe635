//! Instructions and skills.

use std::path::MAIN_SEPARATOR_STR;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use onputer_base::{error_code::ErrorCode, hash::ContentHash, platform, text};
use onputer_journal::history::{Context, ContextKind};
use onputer_workspace::{
    FileError, fold,
    guidance::{Discovery, Document, InstructionChain, Skill, discover_skills, instruction_chain},
};

use crate::{
    output::{
        budget::{self, PAGE_BYTES},
        page::{Page, Show, single_spaced},
    },
    tool::{
        call::{Call, Tool},
        error::ToolError,
        profile::Profile,
        schema::{PathText, number},
    },
};

const GUIDANCE: &str = "Read these before editing. A deeper file governs its own subtree; the user outranks them all.";
const MAX_SKILLS: usize = 1000;
const WARNING_BYTES: usize = 2000;

/// The AGENTS.md files that govern a path, outermost first. Read them before editing in a subfolder.
#[derive(Deserialize, JsonSchema)]
pub struct ReadInstructions {
    #[serde(default)]
    path: PathText,
}

#[derive(Serialize, JsonSchema)]
pub struct Instructions {
    target: String,
    files: Vec<InstructionFile>,
    guidance: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct InstructionFile {
    path: String,
    content: String,
}

impl Instructions {
    pub fn new(call: &mut Call<'_>, target: &PathText, mut budget: usize) -> Result<Self, FileError> {
        let InstructionChain { documents, mut warnings } =
            instruction_chain(call.workspace, &call.workspace.resolve(target)?)?;
        let mut files = Vec::new();
        for Document { path, content, sha256 } in documents {
            let shown = budget::fit_json(&content, budget);
            budget -= budget::json_bytes(shown);
            let partial = shown.len() < content.len();
            if partial {
                let line = text::EndingCounter::of(shown).count() + 1;
                warnings.push(format!("{path} is cut; get the rest with read_file from start_line {line}"));
            }
            let stored_path = path.as_str().replace('/', MAIN_SEPARATOR_STR);
            call.contexts.push(Context { kind: ContextKind::Instructions, path: stored_path, sha256, partial });
            files.push(InstructionFile { path: path.to_string(), content: shown.to_owned() });
        }
        Ok(Self { target: target.echo(), files, guidance: GUIDANCE, warnings })
    }

    /// Writes nothing if there are no files and no warnings.
    pub fn show_files(&self, page: &mut Page) {
        for InstructionFile { path, content } in &self.files {
            page.heading(format!("instructions in {path}"));
            page.quote(content);
        }
        if self.files.len() > 1 {
            page.line(self.guidance);
        }
        page.warn_each(&self.warnings);
    }
}

impl Show for Instructions {
    fn show(&self, page: &mut Page) {
        if self.files.is_empty() {
            page.line("no instructions");
        }
        self.show_files(page);
    }
}

impl Tool for ReadInstructions {
    const NAME: &'static str = "read_instructions";
    const PROFILE: Profile = Profile::READ;
    type Output = Instructions;

    fn run(self, call: &mut Call<'_>) -> Result<Instructions, ToolError> {
        Ok(Instructions::new(call, &self.path, PAGE_BYTES)?)
    }
}

/// Skills (task guides) from the workspace and the user's skill folders. Read one that fits with read_skill.
#[derive(Deserialize, JsonSchema)]
pub struct ListSkills {
    /// Words in the name or description.
    #[schemars(length(min = 1, max = 500))]
    query: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Skills {
    #[serde(flatten)]
    list: SkillList,
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct SkillList {
    skills: Vec<ListedSkill>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ListedSkill {
    id: String,
    name: String,
    description: String,
}

impl SkillList {
    pub fn new(call: &Call<'_>, query: Option<&str>, budget: usize) -> Self {
        let Discovery { skills: mut found, warnings: problems, .. } =
            discover_skills(call.workspace, &call.services.settings.skill_roots);
        let query = fold(query.unwrap_or_default());
        found.retain(|skill| {
            let text = fold(&format!("{} {}", skill.name, skill.description));
            query.split_whitespace().all(|word| text.contains(word))
        });
        let total = found.len();
        let problem_count = problems.len();
        let listed = found.into_iter().map(|Skill { id, name, description, .. }| ListedSkill { id, name, description });
        let skills: Vec<_> = budget::take_json(listed.take(MAX_SKILLS), budget).collect();
        let mut warnings: Vec<_> = budget::take_json(problems, WARNING_BYTES).collect();
        if warnings.len() < problem_count {
            warnings.push(format!("{} more skills could not be read", problem_count - warnings.len()));
        }
        if skills.len() < total {
            warnings.push(format!(
                "{} more skills are not shown; find them with list_skills and a query",
                total - skills.len()
            ));
        }
        Self { skills, warnings }
    }
}

/// Writes nothing if there are no skills and no warnings.
impl Show for SkillList {
    fn show(&self, page: &mut Page) {
        if !self.skills.is_empty() {
            page.heading("skills, each after its skill_id");
        }
        for ListedSkill { id, name, description } in &self.skills {
            page.item(format!("{id} {name}: {}", single_spaced(description)));
        }
        page.warn_each(&self.warnings);
    }
}

impl Show for Skills {
    fn show(&self, page: &mut Page) {
        if self.list.skills.is_empty() {
            page.line("no skills");
        }
        self.list.show(page);
    }
}

impl Tool for ListSkills {
    const NAME: &'static str = "list_skills";
    const PROFILE: Profile = Profile::READ;
    type Output = Skills;

    fn run(self, call: &mut Call<'_>) -> Result<Skills, ToolError> {
        Ok(Skills { list: SkillList::new(call, self.query.as_deref(), PAGE_BYTES), limit: MAX_SKILLS })
    }
}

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
        let folder = call.workspace.beside(&skill.folder).map_err(FileError::io(&skill.name))?;
        let Document { path, content, sha256 } = Document::read(&folder, &self.file)?;
        let skipped = text::first_chars(&content, self.offset);
        let page = budget::fit_json(text::first_chars(&content[skipped.len()..], self.limit), PAGE_BYTES);
        let path = folder.absolute(&path).to_string_lossy().into_owned();
        let partial = page.len() < content.len();
        call.contexts.push(Context { kind: ContextKind::Skill, path, sha256, partial });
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
