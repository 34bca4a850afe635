//! Finding what a server has missed. A mention is any place where a name is written; the server is asked what each one
//! refers to.

use std::collections::BTreeSet;
use std::ops::Range;

use onputer_workspace::WorkspacePath;

use super::navigation::{Places, definitions_at};
use super::unseen_files::warn_of_unseen_uses;
use super::{Conversation, ServerError, Source, Target};

/// Each place with the name takes one question to the server, so no more than this many are examined.
const MAX_ASKED: usize = 5000;

/// A place where the name is written.
pub struct Mention {
    pub path: WorkspacePath,
    pub range: Range<usize>,
    pub line: usize,
    pub column: usize,
    pub text: String,
    /// This is empty if the server does not know what the name means here.
    pub(super) definitions: Places,
}

impl Mention {
    /// Whether the server knows what the name means here.
    pub fn is_resolved(&self) -> bool {
        !self.definitions.is_empty()
    }
}

#[derive(Default)]
pub struct MentionReport {
    /// The mentions are sorted by path, and within a file by place.
    pub mentions: Vec<Mention>,
    /// How many mentions were dropped for being of other symbols.
    pub namesakes: usize,
    /// The file and the line of each other symbol's definition in the workspace. They are reported because a server may
    /// not know that two symbols are related.
    pub namesakes_defined_at: BTreeSet<(WorkspacePath, usize)>,
    /// The files that hold the name but were not asked about, because the time or the limit ran out.
    pub unexamined: Vec<WorkspacePath>,
}

/// The places with the target's name that `sift` keeps, and that the server cannot show to be something else.
pub fn doubtful_mentions(
    conversation: &mut Conversation<'_>,
    target: &Target,
    sift: impl Fn(&Source, &mut Vec<Range<usize>>),
) -> Result<MentionReport, ServerError> {
    let mut report = find_mentions(conversation, &target.name, sift)?;
    drop_namesakes(conversation, &mut report, &target.identity);
    warn_of_unseen_uses(conversation, &target.name, &[])?;
    Ok(report)
}

/// The lines of those places in a file at which the server does not know what the name means.
pub fn unresolved_lines(
    conversation: &mut Conversation<'_>,
    source: &Source,
    names: Vec<Range<usize>>,
) -> Result<BTreeSet<usize>, ServerError> {
    let mentions = conversation.while_open(source, |server| mentions_in(server, source, names))?;
    Ok(mentions.iter().filter(|mention| !mention.is_resolved()).map(|mention| mention.line).collect())
}

pub(super) fn drop_namesakes(conversation: &Conversation<'_>, report: &mut MentionReport, identity: &Places) {
    let is_namesake = |mention: &mut Mention| {
        let Places { shown, withheld } = &mention.definitions;
        // An ignored file of the project's, such as `dist/index.d.ts`, may be built from this very symbol.
        let is_proven =
            !withheld.is_empty() || shown.iter().any(|place| !conversation.known_files.is_ignored(&place.path));
        is_proven && !mention.definitions.overlap(identity)
    };
    for namesake in report.mentions.extract_if(.., is_namesake) {
        report.namesakes += 1;
        if let Some(place) =
            namesake.definitions.shown.iter().find(|place| conversation.known_files.follows(&place.path))
        {
            report.namesakes_defined_at.insert((place.path.clone(), place.span.start.line as usize + 1));
        }
    }
}

/// Asks about each place with the name in the files of this language, less those that `sift` drops.
pub(super) fn find_mentions(
    conversation: &mut Conversation<'_>,
    name: &str,
    sift: impl Fn(&Source, &mut Vec<Range<usize>>),
) -> Result<MentionReport, ServerError> {
    let mut report = MentionReport::default();
    let mut room = MAX_ASKED;
    for path in conversation.known_files.files_with(name) {
        let source = conversation.read(&path)?;
        let mut ranges: Vec<_> = source.occurrences(name).collect();
        sift(&source, &mut ranges);
        if ranges.len() > room {
            report.unexamined.push(path);
        } else if !ranges.is_empty() {
            room -= ranges.len();
            match conversation.while_open(&source, |server| mentions_in(server, &source, ranges)) {
                Err(error) if error.is_out_of_time() => {
                    report.unexamined.push(path);
                    room = 0;
                }
                mentions => report.mentions.extend(mentions?),
            }
        }
    }
    Ok(report)
}

fn mentions_in(
    conversation: &mut Conversation<'_>,
    source: &Source,
    ranges: Vec<Range<usize>>,
) -> Result<Vec<Mention>, ServerError> {
    let path = &source.file.path;
    let mut mentions = Vec::new();
    for range in ranges {
        let definitions = definitions_at(conversation, path, source.position(range.start))?;
        let (line, column) = source.line_and_column(range.start);
        let text = source.line_around(&range);
        mentions.push(Mention { path: path.clone(), range, line, column, text, definitions });
    }
    Ok(mentions)
}
