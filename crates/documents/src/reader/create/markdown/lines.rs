//! The text of one block of Markdown, gathered as lines. A line becomes a paragraph of its own, since Word stretches a
//! justified line that ends in a mere break.

use std::mem;
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

use crate::reader::create::columns::text_width;
use crate::reader::create::content::{Inline, Look, Paragraph, Role, Span, is_typed_number};

/// Prose that was wrapped by hand has lines of these lengths.
const WRAPPED_LINE_CHARS: std::ops::RangeInclusive<usize> = 60..=120;
/// In half ems. A page has room for some ninety.
const MAX_INDENT: usize = 56;
/// The signs with which Korean offices start the points of a report.
const POINT_SIGNS: &str = "□■○●◦◯ㅇ❍◎◇◆▷▶►▪•·-※*☐☑→⇒";

#[derive(Default)]
pub struct Lines {
    lines: Vec<Paragraph>,
    has_hard_break: bool,
}

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn add(&mut self, inline: Inline) {
        if self.lines.is_empty() {
            self.start_line(0);
        }
        let last = self.lines.len() - 1;
        self.lines[last].inlines.push(inline);
    }

    pub fn add_text(&mut self, text: &str, look: Look, link: Option<&Rc<str>>) {
        match self.lines.last_mut().and_then(|line| line.inlines.last_mut()) {
            Some(Inline::Text(last)) if last.look == look && last.link.as_ref() == link => last.text += text,
            _ if text.is_empty() => {}
            _ => self.add(Inline::Text(Span { text: text.to_owned(), look, link: link.cloned() })),
        }
    }

    pub fn start_line(&mut self, indent: usize) {
        self.lines.push(Paragraph { indent, ..Paragraph::default() });
    }

    /// A `<br>` at the end of a line is one break, and not two.
    pub fn break_line(&mut self, indent: usize, is_hard: bool) {
        self.has_hard_break |= is_hard;
        if self.lines.is_empty() {
            self.start_line(0);
        }
        if !is_hard && self.lines.len() > 1 {
            self.lines.pop_if(|line| line.inlines.is_empty());
        }
        self.start_line(indent);
    }

    /// Gives what has been gathered as paragraphs of a role, and starts again.
    pub fn take(&mut self, role: Role) -> Vec<Paragraph> {
        let Self { mut lines, has_hard_break } = mem::take(self);
        if lines.len() > 1 {
            lines.pop_if(|line| line.inlines.is_empty());
        }
        if matches!(role, Role::Heading(_)) {
            lines = joined(lines, "\n");
        } else if role != Role::Code && !has_hard_break && is_wrapped_prose(&lines) {
            lines = joined(lines, " ");
        }
        let mut paragraphs = Vec::new();
        for mut line in lines {
            for inline in &mut line.inlines {
                if let Inline::Text(span) = inline {
                    span.text = span.text.nfc().collect();
                }
            }
            (line.role, line.is_tight) = (role, true);
            match role {
                Role::Heading(_) | Role::Code => paragraphs.push(line),
                _ => paragraphs.extend(with_caption(indented(line))),
            }
        }
        if let Some(last) = paragraphs.last_mut() {
            last.is_tight = false;
        }
        paragraphs
    }
}

/// Whether lines were broken only for their length, which shows in one that starts in mid-sentence.
fn is_wrapped_prose(lines: &[Paragraph]) -> bool {
    let Some((_, full_lines)) = lines.split_last() else { return false };
    let goes_on = |text: String| {
        let word = text.split(' ').next().unwrap_or_default();
        word.starts_with(char::is_lowercase) && !word.contains(['@', ':', '/']) && !is_typed_number(word)
    };
    full_lines.iter().all(|line| WRAPPED_LINE_CHARS.contains(&line.text().chars().count()))
        && lines[1..].iter().map(Paragraph::text).any(goes_on)
}

fn joined(lines: Vec<Paragraph>, separator: &str) -> Vec<Paragraph> {
    let whole = lines.into_iter().reduce(|mut whole, line| {
        whole.inlines.push(Inline::Text(Span::plain(separator)));
        whole.inlines.extend(line.inlines);
        whole
    });
    Vec::from_iter(whole)
}

/// Turns leading spaces into an indent, and lets a typed sign or number hang before the lines that follow it.
fn indented(mut line: Paragraph) -> Paragraph {
    if let Some(Inline::Text(first)) = line.inlines.first_mut() {
        let spaces = first.text.len() - first.text.trim_start_matches(' ').len();
        first.text.drain(..spaces);
        line.indent += spaces;
    }
    line.indent = line.indent.min(MAX_INDENT);
    if let Some((word, _)) = line.text().split_once(' ')
        && ((word.chars().count() == 1 && POINT_SIGNS.contains(word)) || is_typed_number(word))
        && !word.starts_with('제')
    {
        line.hanging = text_width(word) + 1;
    }
    line
}

/// A picture that has a line to itself is centred, and its description stands below it.
fn with_caption(line: Paragraph) -> Vec<Paragraph> {
    let mut shown =
        line.inlines.iter().filter(|inline| !matches!(inline, Inline::Text(span) if span.text.trim().is_empty()));
    let (Some(picture @ Inline::Picture { description, .. }), None) = (shown.next(), shown.next()) else {
        return vec![line];
    };
    let is_tight = !description.is_empty();
    let picture = Paragraph { role: Role::Picture, is_tight, inlines: vec![picture.clone()], ..Paragraph::default() };
    if description.is_empty() {
        return vec![picture];
    }
    let inlines = vec![Inline::Text(Span::plain(description.nfc().collect::<String>()))];
    vec![picture, Paragraph { role: Role::Caption, inlines, ..Paragraph::default() }]
}
