//! Python's `__all__` names a module's exports in strings, which its servers leave out of a rename.

use std::sync::LazyLock;

use onputer_workspace::WorkspacePath;
use regex::Regex;

use super::mentions::Mention;
use super::{Conversation, MentionReport, ServerError, Source, Target};

/// A statement that adds to `__all__`, up to the end of its list.
static EXPORT_LIST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__all__\s*(?::[^=\n]*)?(?:\+?=|\.extend\(|\.append)\s*[\[(][^\])]*").expect("a test compiles it")
});

/// Takes the entries that stand for the target out of `left`, which must still hold the namesakes.
pub(super) fn take_exported_names(
    conversation: &Conversation<'_>,
    target: &Target,
    left: &mut MentionReport,
    is_renamed_in: impl Fn(&WorkspacePath) -> bool,
) -> Result<Vec<Mention>, ServerError> {
    let mut taken = Vec::new();
    for in_file in left.mentions.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.read(&in_file[0].path)?;
        let (listed, others): (Vec<_>, Vec<_>) = in_file.iter().partition(|mention| is_listed(&source, mention));
        // The server may not know what a string means. It then means the target, if the module loses the name with it.
        let loses_the_name = is_renamed_in(&source.file.path)
            && is_at_top_level(conversation, target)?
            && !others
                .iter()
                .any(|mention| mention.is_resolved() && !source.text[..mention.range.start].ends_with('.'));
        for mention in listed {
            let is_target =
                if mention.is_resolved() { mention.definitions.overlap(&target.identity) } else { loses_the_name };
            if is_target {
                taken.push((mention.path.clone(), mention.range.start));
            }
        }
    }
    Ok(left.mentions.extract_if(.., |mention| taken.contains(&(mention.path.clone(), mention.range.start))).collect())
}

fn is_listed(source: &Source, mention: &Mention) -> bool {
    let (before, after) = (&source.text[..mention.range.start], &source.text[mention.range.end..]);
    let is_whole_string = ['"', '\''].into_iter().any(|quote| before.ends_with(quote) && after.starts_with(quote));
    is_whole_string && EXPORT_LIST.find_iter(&source.text).any(|list| list.range().contains(&mention.range.start))
}

/// Whether the target is defined outside any class or function.
fn is_at_top_level(conversation: &Conversation<'_>, target: &Target) -> Result<bool, ServerError> {
    for place in &target.definitions.shown {
        let source = conversation.read(&place.path)?;
        let lead = source.text[..place.range_in(&source)?.start].rsplit('\n').next().unwrap_or_default();
        if !lead.starts_with([' ', '\t']) && !lead.contains('(') {
            return Ok(true);
        }
    }
    Ok(false)
}
