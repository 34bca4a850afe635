//! The `list_skills` tool.

use onputer_workspace::fold;
use onputer_workspace::guidance::{Discovery, Skill, discover_skills};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, single_spaced};
use crate::tool::{Call, Profile, Tool, ToolError};

const MAX_SKILLS: usize = 1000;
const WARNING_BYTES: usize = 2000;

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
