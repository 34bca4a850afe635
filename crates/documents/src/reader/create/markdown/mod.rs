//! Markdown, to the content of a document. Whatever has no meaning here stays as text.

mod lines;
mod repair;

use std::collections::HashMap;
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use onputer_base::text::{abridge, printable};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use url::Url;

use super::columns::usual_alignment;
use super::content::{
    Alignment, BULLET_WIDTH, Block, Content, Inline, LIST_LEVELS, LIST_STEP, Look, Marker, Numbering, Paragraph, Role,
    Span, Table,
};
use super::not_made;
use crate::Refusal;
use lines::Lines;
use repair::restored;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES);
/// Excel takes no longer address in a link.
const MAX_URL_BYTES: usize = 2079;
/// Word's lists count no further.
const MAX_LIST_NUMBER: usize = 32_767;

pub fn parse(markdown: &str) -> Result<Content, Refusal> {
    check_characters(markdown)?;
    let mut content = Content { is_korean: markdown.contains(is_hangul), ..Content::default() };
    let source = repair::repaired(markdown, &mut content.warnings);
    let mut builder = Builder { source: &source, content, ..Builder::default() };
    for (event, range) in Parser::new_ext(&source, OPTIONS).into_offset_iter() {
        // An entity such as `&#7;` spells what the Markdown itself does not hold.
        match &event {
            Event::Text(text) | Event::Start(Tag::Link { title: text, .. } | Tag::Image { title: text, .. }) => {
                check_characters(&restored(text))?;
            }
            _ => {}
        }
        builder.take(event, range);
    }
    Ok(builder.finish())
}

fn is_hangul(letter: char) -> bool {
    matches!(letter, '가'..='힣' | '\u{1100}'..='\u{11ff}')
}

fn check_characters(text: &str) -> Result<(), Refusal> {
    let is_forbidden = |character: &char| match character {
        '\t' | '\n' | '\r' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => *character < ' ',
    };
    match text.chars().find(is_forbidden) {
        Some(character) => {
            Err(not_made(format!("no document can hold the control character U+{:04X}", u32::from(character))))
        }
        None => Ok(()),
    }
}

#[derive(Default)]
struct Builder<'a> {
    source: &'a str,
    content: Content,
    lines: Lines,
    look: Look,
    /// For each emphasis that is open: the look before it, and its marks if they are only text.
    emphases: Vec<(Look, &'a str)>,
    link: Option<Rc<str>>,
    /// What is to follow the text of the link that is open.
    link_suffix: String,
    /// The index, the description and the title of each picture that is open. One may be in another's description.
    pictures: Vec<(usize, String, String)>,
    picture_indexes: HashMap<String, usize>,
    lists: Vec<List>,
    /// The marker of the list item that has had no paragraph yet.
    marker: Option<Marker>,
    quote_depth: usize,
    table: Option<Table>,
    /// The label of the footnote whose definition is open.
    note_label: Option<String>,
    definitions: Vec<(String, Vec<Paragraph>)>,
    /// The index of each footnote that has been referred to, by its label in lower case.
    note_indexes: HashMap<String, usize>,
}

#[derive(Default)]
struct List {
    is_numbered: bool,
    /// The marker of its latest item, and the number that was typed for that.
    latest: Option<(Marker, usize)>,
    /// The column at which the text of its latest item starts.
    text_column: usize,
    /// Whether its latest item has had a numbered list in it.
    has_numbered_child: bool,
}

impl<'a> Builder<'a> {
    fn take(&mut self, event: Event<'a>, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(tag) => self.end(tag, range),
            Event::Text(text) | Event::Html(text) | Event::InlineMath(text) | Event::DisplayMath(text) => {
                self.text(&text)
            }
            Event::Code(text) => {
                self.look.is_code = true;
                self.text(&text);
                self.look.is_code = false;
            }
            Event::InlineHtml(html) => match html.to_lowercase().replace(' ', "").as_str() {
                "<br>" | "<br/>" => self.lines.break_line(0, true),
                "<b>" | "<strong>" => self.look.is_bold = true,
                "</b>" | "</strong>" if self.look.is_bold => self.look.is_bold = false,
                "<u>" => self.look.is_underlined = true,
                "</u>" if self.look.is_underlined => self.look.is_underlined = false,
                "<sup>" => self.look.is_raised = true,
                "<sub>" => self.look.is_lowered = true,
                "</sup>" if self.look.is_raised => self.look.is_raised = false,
                "</sub>" if self.look.is_lowered => self.look.is_lowered = false,
                _ => self.text(&html),
            },
            Event::SoftBreak | Event::HardBreak if !self.pictures.is_empty() => self.text(" "),
            Event::SoftBreak => self.lines.break_line(self.indent_after(range.start), false),
            Event::HardBreak => self.lines.break_line(self.indent_after(range.start), true),
            Event::Rule => self.add_block(Block::Rule),
            Event::FootnoteReference(label) => self.refer_to_note(&label),
            Event::TaskListMarker(is_ticked) => {
                self.marker.take_if(|marker| matches!(marker, Marker::Bullet { .. }));
                self.text(if is_ticked { "☑ " } else { "☐ " });
            }
        }
    }

    fn start(&mut self, tag: Tag<'a>, range: Range<usize>) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => {
                let marks = literal_marks(self.source, &tag, range.start);
                self.emphases.push((self.look, marks));
                match tag {
                    _ if !marks.is_empty() => self.text(marks),
                    Tag::Emphasis => self.look.is_italic = true,
                    Tag::Strong => self.look.is_bold = true,
                    _ => self.look.is_struck = true,
                }
            }
            Tag::Link { link_type, dest_url, title, .. } => self.start_link(link_type, &restored(&dest_url), &title),
            Tag::Image { dest_url, title, .. } => {
                let names = &mut self.content.picture_names;
                let index = *self.picture_indexes.entry(restored(&dest_url)).or_insert_with_key(|name| {
                    names.push(name.clone());
                    names.len() - 1
                });
                self.pictures.push((index, String::new(), restored(&title)));
            }
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|table| table.rows.push(Vec::new())),
            Tag::TableCell => {}
            tag => {
                self.flush_tight_item();
                self.start_block(tag, range);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'a>, range: Range<usize>) {
        match tag {
            Tag::Paragraph if self.lists.is_empty() && self.quote_depth == 0 && self.note_label.is_none() => {
                self.lines.start_line(self.column_of(range.start));
            }
            Tag::BlockQuote(_) => self.quote_depth += 1,
            Tag::List(start) => {
                self.flush_bare_marker();
                self.lists.push(List { is_numbered: start.is_some(), ..List::default() });
            }
            Tag::Item => self.start_item(range.start),
            Tag::FootnoteDefinition(label) => self.note_label = Some(label.to_string()),
            Tag::Table(_) => self.table = Some(Table { alignments: Vec::new(), has_header: true, rows: Vec::new() }),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => {
                let (before, marks) = self.emphases.pop().unwrap_or_default();
                self.text(marks);
                let Look { is_bold, is_italic, is_struck, .. } = before;
                self.look = Look { is_bold, is_italic, is_struck, ..self.look };
            }
            TagEnd::Link => {
                self.link = None;
                let suffix = mem::take(&mut self.link_suffix);
                self.text(&suffix);
            }
            TagEnd::Image => {
                let (index, mut description, title) = self.pictures.pop().unwrap_or_default();
                if !title.is_empty() && title != description {
                    description = if description.is_empty() { title } else { format!("{description}: {title}") };
                }
                self.lines.add(Inline::Picture { index, description });
            }
            // Three dashes below a line are meant as a rule, and not to make a heading of that line.
            TagEnd::Heading(_) if self.source[range.clone()].trim_end().ends_with("\n---") => {
                self.flush(self.text_role());
                self.add_block(Block::Rule);
            }
            TagEnd::Heading(level) => self.flush(Role::Heading(level as usize)),
            TagEnd::CodeBlock => {
                self.flush(Role::Code);
            }
            TagEnd::TableCell => {
                self.look = Look::default();
                let mut cell = self.lines.take(Role::Cell);
                if cell.is_empty() {
                    cell.push(Paragraph { role: Role::Cell, ..Paragraph::default() });
                }
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::Table => self.end_table(range),
            TagEnd::Item => {
                self.flush_tight_item();
                self.flush_bare_marker();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if let (true, Some(Block::Paragraph(last))) = (self.lists.is_empty(), self.content.blocks.last_mut()) {
                    last.is_tight = false;
                }
            }
            TagEnd::BlockQuote(_) => self.quote_depth -= 1,
            TagEnd::FootnoteDefinition => self.note_label = None,
            _ => self.flush(self.text_role()),
        }
    }

    fn text(&mut self, text: &str) {
        let text = restored(text).replace('\r', "");
        if let Some((_, description, _)) = self.pictures.last_mut() {
            return description.push_str(&text.replace('\n', " "));
        }
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.lines.break_line(0, true);
            }
            self.lines.add_text(line, self.look, self.link.as_ref());
        }
    }

    fn start_link(&mut self, kind: LinkType, target: &str, title: &str) {
        let target = if kind == LinkType::Email { format!("mailto:{target}") } else { target.to_owned() };
        let url = Url::parse(&target).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
        self.link =
            url.filter(|url| url.as_str().len() <= MAX_URL_BYTES).map(|url| url.as_str().replace(' ', "%20").into());
        if self.link.is_none() && kind != LinkType::Autolink && !target.is_empty() && !target.starts_with('#') {
            self.link_suffix = format!(" ({})", printable(&target));
            let quoted = abridge(&printable(&target), 80);
            self.content.warnings.push(format!("{quoted} stays as text: only http, https and mailto become links."));
        }
        if !title.is_empty() {
            self.link_suffix += &format!(" ({title})");
        }
    }

    fn refer_to_note(&mut self, label: &str) {
        if self.note_label.is_some() || !self.pictures.is_empty() {
            return self.text(&format!("[^{label}]"));
        }
        let next = self.note_indexes.len();
        match *self.note_indexes.entry(label.to_lowercase()).or_insert(next) {
            index if index == next => self.lines.add(Inline::Note(index)),
            index => self.lines.add_text(&(index + 1).to_string(), Look { is_raised: true, ..self.look }, None),
        }
    }

    fn start_item(&mut self, start: usize) {
        let typed = self.source[start..].trim_start_matches([' ', '\t', '>']);
        let after_digits = typed.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let digits = &typed[..typed.len() - after_digits.len()];
        let typed_number = digits.parse().unwrap_or(1);
        let text_column = self.column_of(self.source.len() - after_digits.len()) + ". ".len();
        let depth = (self.lists.len() - 1).min(LIST_LEVELS - 1);
        let Some((list, outer_lists)) = self.lists.split_last_mut() else { return };
        let outer = outer_lists.last_mut();
        let marker = match (list.latest, outer.as_deref()) {
            _ if !list.is_numbered => Marker::Bullet { depth },
            // To give every item the same number is Markdown's way of having them counted.
            (Some((Marker::Number { numbering, level, number }, typed_before)), _)
                if typed_number == number + 1 || typed_number == typed_before =>
            {
                Marker::Number { numbering, level, number: number + 1 }
            }
            (
                None,
                Some(&List { latest: Some((Marker::Number { numbering, level, .. }, _)), has_numbered_child, .. }),
            ) if typed_number == 1 && !has_numbered_child && level + 1 < LIST_LEVELS => {
                Marker::Number { numbering, level: level + 1, number: 1 }
            }
            _ if !(1..=MAX_LIST_NUMBER).contains(&typed_number) => Marker::Bullet { depth },
            _ => {
                let has_parenthesis = after_digits.starts_with(')');
                self.content.numberings.push(Numbering { depth, start: typed_number, has_parenthesis });
                Marker::Number { numbering: self.content.numberings.len() - 1, level: 0, number: typed_number }
            }
        };
        if let Some(outer) = outer {
            outer.has_numbered_child |= list.is_numbered;
        }
        (list.latest, list.text_column, list.has_numbered_child) = (Some((marker, typed_number)), text_column, false);
        if list.is_numbered && matches!(marker, Marker::Bullet { .. }) {
            // Not every program counts from this number, so it stays as text.
            self.text(&format!("{digits}{} ", after_digits.chars().next().unwrap_or('.')));
        } else {
            self.marker = Some(marker);
        }
    }

    fn end_table(&mut self, range: Range<usize>) {
        let Some(mut table) = self.table.take() else { return };
        let dashes = self.source[range].lines().nth(1).unwrap_or_default();
        let mut marks = dashes.split('|').map(str::trim).filter(|cell| cell.contains('-'));
        for column in 0..table.rows[0].len() {
            let mark = marks.next().unwrap_or_default();
            table.alignments.push(match (mark.starts_with(':'), mark.ends_with(':')) {
                (true, true) => Alignment::Center,
                (true, false) => Alignment::Left,
                (false, true) => Alignment::Right,
                (false, false) => usual_alignment(&table.rows[1..], column, self.content.is_korean),
            });
        }
        // Markdown has no table without a header, so one is written with an empty header.
        if table.rows.len() > 1 && table.rows[0].iter().flatten().all(|paragraph| paragraph.inlines.is_empty()) {
            table.rows.remove(0);
            table.has_header = false;
        }
        self.add_block(Block::Table(table));
    }

    fn text_role(&self) -> Role {
        match (self.quote_depth, self.lists.len()) {
            (1.., _) => Role::Quote,
            (0, 1..) => Role::ListItem,
            (0, 0) if self.note_label.is_some() => Role::Note,
            (0, 0) => Role::Body,
        }
    }

    /// The items of a list without blank lines have their text in no paragraph.
    fn flush_tight_item(&mut self) {
        if !self.lines.is_empty() {
            self.flush(self.text_role());
            if let Some(Block::Paragraph(last)) = self.content.blocks.last_mut() {
                last.is_tight = last.role != Role::Caption;
            }
        }
    }

    fn flush_bare_marker(&mut self) {
        if self.marker.is_some() {
            self.lines.start_line(0);
            self.flush_tight_item();
        }
    }

    fn flush(&mut self, role: Role) {
        self.look = Look::default();
        let paragraphs = self.lines.take(role);
        if let (Role::Note, Some(label)) = (role, &self.note_label) {
            match self.definitions.last_mut() {
                Some((last, earlier)) if last == label => earlier.extend(paragraphs),
                _ => self.definitions.push((label.clone(), paragraphs)),
            }
            return;
        }
        let margin = self.lists.len().min(LIST_LEVELS) * LIST_STEP;
        let quote_margin = self.quote_depth.saturating_sub(1).min(LIST_LEVELS) * LIST_STEP;
        for mut paragraph in paragraphs {
            paragraph.marker = self.marker.take();
            let is_task = margin > 0 && paragraph.text().starts_with(['☐', '☑']);
            (paragraph.indent, paragraph.hanging) = match paragraph.marker {
                Some(Marker::Number { .. }) => (margin - LIST_STEP, LIST_STEP),
                Some(Marker::Bullet { .. }) => (margin - BULLET_WIDTH, BULLET_WIDTH),
                None if is_task => (margin - BULLET_WIDTH, BULLET_WIDTH),
                None => (margin + quote_margin + paragraph.indent, paragraph.hanging),
            };
            self.content.blocks.push(Block::Paragraph(paragraph));
        }
    }

    fn add_block(&mut self, block: Block) {
        self.flush_tight_item();
        self.flush_bare_marker();
        self.content.blocks.push(block);
    }

    fn column_of(&self, offset: usize) -> usize {
        self.source.as_bytes()[..offset].iter().rev().take(200).take_while(|byte| **byte != b'\n').count()
    }

    /// By how many spaces the line after `offset` is indented within its list item.
    fn indent_after(&self, offset: usize) -> usize {
        let next_line = self.source[offset..].split_once('\n').map_or("", |(_, rest)| rest);
        let spaces = next_line.len() - next_line.trim_start_matches(' ').len();
        spaces.saturating_sub(self.lists.last().map_or(0, |list| list.text_column))
    }

    fn finish(self) -> Content {
        let Self { mut content, definitions, note_indexes, .. } = self;
        content.notes = vec![Vec::new(); note_indexes.len()];
        for (label, mut paragraphs) in definitions {
            if let Some(index) = note_indexes.get(&label.to_lowercase()) {
                content.notes[*index].extend(paragraphs);
                continue;
            }
            // Nothing refers to this note, so it goes to the end of the body.
            if let Some(first) = paragraphs.first_mut() {
                first.inlines.insert(0, Inline::Text(Span::plain(format!("[^{}]: ", restored(&label)))));
            }
            content
                .blocks
                .extend(paragraphs.into_iter().map(|line| Block::Paragraph(Paragraph { role: Role::Body, ..line })));
        }
        for note in content.notes.iter_mut().filter(|note| note.is_empty()) {
            note.push(Paragraph { role: Role::Note, ..Paragraph::default() });
        }
        let top_headings = content.paragraphs().iter().filter(|paragraph| paragraph.role == Role::Heading(1)).count();
        let opening = content
            .blocks
            .iter_mut()
            .find(|block| !matches!(block, Block::Paragraph(logo) if logo.role == Role::Picture));
        if let (1, Some(Block::Paragraph(first @ Paragraph { role: Role::Heading(1), .. }))) = (top_headings, opening) {
            first.role = Role::Title;
            // What is a second-level heading below a title in Markdown is a first-level one in an office.
            for block in &mut content.blocks {
                if let Block::Paragraph(Paragraph { role: Role::Heading(level), .. }) = block {
                    *level -= 1;
                }
            }
        }
        content
    }
}

/// The marks that open an emphasis at `start`, if they are meant as text: in a range such as `10~20`, a product such as
/// `3*4`, a masked name or number such as `홍*동` and `010-****-1234`, or a blank to fill in.
fn literal_marks<'a>(source: &'a str, tag: &Tag<'_>, start: usize) -> &'a str {
    let (before, after) = source.split_at(start);
    let mark = char::from(after.as_bytes()[0]);
    let run = before.chars().rev().take(4).take_while(|other| *other == mark).count()
        + after.chars().take(4).take_while(|other| *other == mark).count();
    let previous = before.chars().next_back().unwrap_or(' ');
    let length = if *tag == Tag::Emphasis || run == 1 { 1 } else { 2 };
    let next = after[length..].chars().next().unwrap_or(' ');
    let is_literal = match (mark, run) {
        ('~', 1) | ('_', 3..) | (_, 4..) => true,
        (_, 1) => previous.is_alphanumeric(),
        _ => previous.is_ascii_alphanumeric() && next.is_ascii_digit(),
    };
    if is_literal { &after[..length] } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` has a line for each paragraph and each cell, with brackets around what is bold.
    #[track_caller]
    fn check(markdown: &str, expected: &str) {
        let shown = |span: &Span| if span.look.is_bold { format!("[{}]", span.text) } else { span.text.clone() };
        let content = parse(markdown).unwrap();
        let lines = content.paragraphs().into_iter().map(|paragraph| String::from_iter(paragraph.spans().map(shown)));
        assert_eq!(Vec::from_iter(lines).join("\n"), expected);
    }

    #[test]
    fn emphasis_may_end_before_a_particle() {
        check("**굵게**는 **10%**가 **(가)**를", "[굵게]는 [10%]가 [(가)]를");
    }

    #[test]
    fn marks_that_are_meant_as_text_stay() {
        for text in
            ["10~20명, 3~4월", "홍*동과 김*수", "010-****-1234", "2*3*4", "2026. 1. 5.", "<참고> 자료", "[붙임]: 1부"]
        {
            check(text, text);
        }
    }

    #[test]
    fn a_line_stays_a_line() {
        check("수신: 가\r\n참조: 나<br>다", "수신: 가\n참조: 나\n다");
    }

    #[test]
    fn no_cell_is_dropped() {
        check("|a|\n|-|\n|b|c|\n끝", "a\n\nb\nc\n끝");
        check("| a | b |\n| c | d\\|e |", "a\nb\nc\nd|e");
    }

    #[test]
    fn a_link_that_is_not_to_the_web_is_written_out() {
        check("[a](file:///b) [c](https://example.invalid)", "a (file:///b) c");
    }

    #[test]
    fn a_task_has_a_box() {
        check("- [x] a\n- [ ] b", "☑ a\n☐ b");
    }
}
