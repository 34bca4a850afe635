//! Python's servers rename a method without its overrides or its base, and ty without the calls through `super()`. That
//! breaks the program with no error, so their renames are completed from what they say of each place.

use onputer_base::text::brief_list;

use super::mentions::Mention;
use super::navigation::{Places, places_of, position_params};
use super::protocol::{Location, Span};
use super::{Conversation, MentionReport, ServerError, Source, Target};

const NAMED_METHODS: usize = 10;

/// Gives the definitions of the target, and of the methods that it overrides or that override it, at any remove.
/// Gives `None` if the target is no method.
pub(super) fn find_related_methods(
    conversation: &mut Conversation<'_>,
    target: &Target,
    others: &MentionReport,
) -> Result<Option<Places>, ServerError> {
    let mut related_methods = Places::default();
    for place in &target.definitions.shown {
        let source = conversation.read(&place.path)?;
        let range = place.range_in(&source)?;
        if source.text[range.clone()] == target.name && defines_a_method(&source, range.start) {
            related_methods.add(&target.definitions);
            related_methods.add(&with_overrides(conversation, &source, place.span)?.unwrap_or_default());
        }
    }
    if related_methods.is_empty() {
        return Ok(None);
    }
    let mut override_groups = Vec::new();
    let mut undecided = Vec::new();
    for in_file in others.mentions.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.read(&in_file[0].path)?;
        for method in in_file.iter().filter(|mention| defines_a_method(&source, mention.range.start)) {
            match with_overrides(conversation, &source, source.span(&method.range))? {
                Some(mut group) => {
                    // A method's other definitions are its overloads, or a property's setter.
                    group.add(&method.definitions);
                    override_groups.push(group);
                }
                None => undecided.push(format!("{}:{}", method.path, method.line)),
            }
        }
    }
    while let Some(index) = override_groups.iter().position(|group| group.overlap(&related_methods)) {
        related_methods.add(&override_groups.swap_remove(index));
    }
    if !undecided.is_empty() {
        let server = conversation.server_name();
        let methods = brief_list(&undecided, NAMED_METHODS);
        conversation
            .warnings
            .push(format!("{server} cannot tell overrides, so rename these too if they are related: {methods}"));
    }
    Ok(Some(related_methods))
}

/// A call on a union is of several methods, of which only one has been renamed.
pub(super) fn warn_of_shared_calls(
    conversation: &mut Conversation<'_>,
    edited: &[Mention],
    related_methods: &Places,
) -> Result<(), ServerError> {
    // A property's setter is a definition of its own, which the server renames with the getter.
    let mut renamed = Places::default();
    renamed.add(related_methods);
    for in_file in edited.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.read(&in_file[0].path)?;
        for method in in_file.iter().filter(|mention| defines_a_method(&source, mention.range.start)) {
            renamed.add(&Places::of(&method.path, source.span(&method.range)));
        }
    }
    let shared = edited.iter().filter(|mention| !mention.definitions.are_among(&renamed));
    let places: Vec<_> = shared.map(|mention| format!("{}:{}", mention.path, mention.line)).collect();
    if !places.is_empty() {
        let places = brief_list(&places, NAMED_METHODS);
        conversation
            .warnings
            .push(format!("These also call another class's method, which keeps the old name: {places}"));
    }
    Ok(())
}

/// Gives a method's place with those of its overrides, or `None` if the server cannot tell them.
fn with_overrides(
    conversation: &mut Conversation<'_>,
    source: &Source,
    span: Span,
) -> Result<Option<Places>, ServerError> {
    let path = &source.file.path;
    let params = position_params(conversation, path, span.start);
    let locations: Option<Vec<Location>> =
        match conversation.while_open(source, |server| server.ask("textDocument/implementation", params)) {
            Err(ServerError::Refused { .. }) => return Ok(None),
            answer => answer?,
        };
    let mut places = places_of(conversation, locations.unwrap_or_default());
    places.add(&Places::of(path, span));
    Ok(Some(places))
}

/// A function within a function is taken for one too, and simply has no overrides.
fn defines_a_method(source: &Source, name_start: usize) -> bool {
    let lead = source.text[..name_start].rsplit('\n').next().unwrap_or_default();
    lead.starts_with([' ', '\t']) && lead.split_whitespace().next_back() == Some("def")
}
