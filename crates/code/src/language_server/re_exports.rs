//! `tsc` stops a rename at `export { old } from`, which it turns into `new as old`, so whatever imports from an
//! `index.ts` keeps the old name. The rename is carried on through such files.

use super::{
    Conversation, MentionReport, ServerError, Target,
    rename::{EditsByFile, edits_for},
};

/// `left` has the mentions that `edits` do not touch. Those that the added edits cover are taken out of it.
pub(super) fn pass_re_exports(
    conversation: &mut Conversation<'_>,
    target: &Target,
    new_name: &str,
    edits: &mut EditsByFile,
    left: &mut MentionReport,
) -> Result<(), ServerError> {
    let new_as_old = format!("{new_name} as {}", target.name);
    let old_as_new = format!("{} as {new_name}", target.name);
    let has_stopped = edits.values().flatten().any(|edit| edit.new_text == new_as_old);
    // With the alias, an importer that has not been seen still works.
    if !has_stopped || !left.unexamined.is_empty() {
        return Ok(());
    }
    let mut covered = Vec::new();
    for in_file in left.mentions.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.open(&in_file[0].path)?;
        for mention in in_file {
            let span = source.span(&mention.range);
            let is_covered = |edits: &EditsByFile| {
                edits.get(&mention.path).is_some_and(|edits| edits.iter().any(|edit| edit.range == span))
            };
            if !is_covered(edits) && mention.is_resolved() && mention.definitions.are_among(&target.identity) {
                for (path, more) in edits_for(conversation, &mention.path, span.start, new_name)? {
                    edits.entry(path).or_default().extend(more);
                }
            }
            covered.push(is_covered(edits));
        }
    }
    let mut covered = covered.into_iter();
    left.mentions.retain(|_| covered.next() != Some(true));
    for edit in edits.values_mut().flatten() {
        if edit.new_text == new_as_old || edit.new_text == old_as_new {
            new_name.clone_into(&mut edit.new_text);
        }
    }
    Ok(())
}
