//! The `apply_patch` tool.

use std::collections::BTreeMap;

use onputer_base::hash::ExpectedHash;
use onputer_base::text::Text;
use onputer_workspace::Writer;
use onputer_workspace::change::Node;
use onputer_workspace::patch::{Patch, Targets};
use schemars::JsonSchema;
use serde::Deserialize;

use super::base64_content;
use super::commit::{LineCounts, Report, commit, review};
use super::{text_as_document, write_warnings};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Create, change, delete or move many files at once, all or nothing. Takes a unified diff (counts may be wrong, and
/// `@@` bare) or the `*** Begin Patch` format. Context must match, trailing blanks aside.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    #[schemars(length(min = 1))]
    patch: String,
    /// Path to sha256, needed for each file that it changes, moves, deletes or replaces.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    expected_hashes: BTreeMap<String, ExpectedHash>,
    #[serde(default)]
    dry_run: bool,
}

impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Report;

    fn effects(&self) -> Effects {
        match Patch::parse(&self.patch) {
            Ok(patch) if !self.dry_run => Effects::WritesPaths(patch.into_names()),
            _ => Effects::AsInProfile,
        }
    }

    fn run(self, call: &mut Call<'_>) -> Result<Report, ToolError> {
        let patch = Patch::parse(&self.patch)?;
        let targets = Targets::resolve(call.workspace, &patch)?;
        let writer = Writer::lock(call.workspace, &call.services.locks, targets.paths());
        let plan = targets.plan(&writer, &self.expected_hashes)?;
        base64_content::refuse(&plan)?;
        text_as_document::refuse(&plan)?;
        let mut report = Report::of(call, &plan, self.dry_run, |index, change| {
            let file = &patch.files[index];
            let (additions, mut deletions) = file.counts();
            // Such a patch does not show the lines that it deletes or replaces, so they are counted in the file.
            if let Some(old) = &change.before
                && (file.deletes_unseen || file.old.is_none())
            {
                let bytes = Node::bytes(Some(&old.node), &plan.contents).unwrap_or_default();
                deletions = Text::decode(&bytes, None).map_or(0, |text| text.content.lines().count());
            }
            LineCounts { additions, deletions }
        });
        report.warnings.extend(review(call.workspace, &plan)?);
        report.warnings.extend(write_warnings::of(&plan, None));
        if !self.dry_run {
            report.warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
            report.applied = true;
        }
        Ok(report)
    }
}
