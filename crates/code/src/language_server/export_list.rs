//! Python's `__all__` names a module's exports in strings, which its servers leave out of a rename.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use onputer_workspace::{WorkspacePath, split, stem_and_extension};
use regex::Regex;

use super::mentions::Mention;
use super::{Conversation, MentionReport, ServerError, Target};

/// A statement that adds to `__all__`. It ends with its line, unless a bracket is open. One in a comment closes nothing.
static EXPORT_LIST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__all__\s*(?::[^=\n]*)?(?:\+?=|\.extend|\.append)(?:[\[(](?:#[^\n]*|[^\])#])*|[^\n#])*")
        .expect("a test compiles it")
});
/// It captures the last name of the module.
static STAR_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bfrom [\w.]*?(\w+) +import +\*").expect("a test compiles it"));
/// The blocks that have no names of their own.
static PLAIN_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:if|elif|else|try|except|finally|with)\b").expect("a test compiles it"));

/// Takes the entries that stand for the target out of `left`, which must still hold the namesakes.
pub(super) fn take_exported_names(
    conversation: &Conversation<'_>,
    target: &Target,
    left: &mut MentionReport,
    is_renamed_in: impl Fn(&WorkspacePath) -> bool,
) -> Result<Vec<Mention>, ServerError> {
    let mut taken = BTreeSet::new();
    let is_of_a_module = is_defined_by_a_module(conversation, target)?;
    for in_file in left.mentions.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.read(&in_file[0].path)?;
        let lists = export_lists(&source.text);
        let (listed, others): (Vec<_>, Vec<_>) =
            in_file.iter().partition(|mention| is_listed(&source.text, &lists, &mention.range));
        let mut star_imports = STAR_IMPORT.captures_iter(&source.text);
        let imports_it_unnamed = star_imports
            .any(|import| target.definitions.shown.iter().any(|place| module_name(&place.path) == &import[1]));
        // The server may not know what a string means. It then means the target, if the module loses the name with it.
        let loses_the_name = (is_renamed_in(&source.file.path) || imports_it_unnamed)
            && is_of_a_module
            && !others
                .iter()
                .any(|mention| mention.is_resolved() && !source.text[..mention.range.start].ends_with('.'));
        for mention in listed {
            let is_target =
                if mention.is_resolved() { mention.definitions.overlap(&target.identity) } else { loses_the_name };
            if is_target {
                taken.insert((mention.path.clone(), mention.range.start));
            }
        }
    }
    Ok(left.mentions.extract_if(.., |mention| taken.contains(&(mention.path.clone(), mention.range.start))).collect())
}

fn export_lists(text: &str) -> Vec<Range<usize>> {
    EXPORT_LIST.find_iter(text).map(|list| list.range()).collect()
}

fn is_listed(text: &str, lists: &[Range<usize>], name: &Range<usize>) -> bool {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let is_whole_string = ['"', '\''].into_iter().any(|quote| before.ends_with(quote) && after.starts_with(quote));
    is_whole_string && lists.iter().any(|list| list.contains(&name.start))
}

fn module_name(path: &WorkspacePath) -> &str {
    let (folder, file) = split(path.as_str());
    match stem_and_extension(file).0 {
        "__init__" => split(folder).1,
        stem => stem,
    }
}

fn is_defined_by_a_module(conversation: &Conversation<'_>, target: &Target) -> Result<bool, ServerError> {
    for place in &target.definitions.shown {
        let source = conversation.read(&place.path)?;
        if ends_at_top_level(&source.text[..place.range_in(&source)?.start]) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether what follows a text is outside any class or function.
fn ends_at_top_level(text: &str) -> bool {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let (above, lead) = text.rsplit_once('\n').unwrap_or(("", text));
    let mut depth = indentation(lead);
    for line in above.lines().rev() {
        let code = line.trim_start();
        if indentation(line) < depth && !code.is_empty() && !code.starts_with('#') {
            if !PLAIN_BLOCK.is_match(code) {
                return false;
            }
            depth = indentation(line);
        }
    }
    !lead.contains('(')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_listed_in_each_way_of_writing_the_list() {
        for (text, expected) in [
            ("__all__ = ['a',  # one (see b)\r\n  'NAME']", true),
            ("__all__ = 'a', 'NAME'", true),
            ("__all__: list[str] = base.__all__ + ['a'] + [\n'NAME']", true),
            ("__all__.extend([\n'NAME'])", true),
            ("__all__ = ['a']\nprint('NAME')", false),
            ("__all__ = ['a']  # not 'NAME'", false),
            ("__all__ = ['a.NAME']", false),
        ] {
            let start = text.find("NAME").unwrap();
            assert_eq!(is_listed(text, &export_lists(text), &(start..start + 4)), expected, "{text}");
        }
    }

    #[test]
    fn only_a_class_or_a_function_takes_a_name_from_the_top_level() {
        for (text, expected) in [
            ("class A:\n    pass\ndef ", true),
            ("try:\n    import a\nexcept OSError:\n# why\n\n    if b:\n        def ", true),
            ("class A:\n    if b:\n        def ", false),
            ("def f(\n    ", false),
            ("def f(", false),
        ] {
            assert_eq!(ends_at_top_level(text), expected, "{text}");
        }
    }

    #[test]
    fn a_star_import_gives_the_last_name_of_its_module() {
        assert_eq!(&STAR_IMPORT.captures("from ..shop.tax import *").unwrap()[1], "tax");
    }
}
