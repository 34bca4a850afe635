//! What a page really draws. The library's layout gives good paragraphs and tables, but changes three things on the
//! way, and this puts them back: a list's markers, numbers near the page's edge, and narrow spaces after Korean
//! letters.

use std::collections::HashSet;

use unpdf::parser::LayoutAnalyzer;
use unpdf::parser::backend::{PageId, PdfBackend, PdfValue, get_number_from_value};

/// A gap is a space if it exceeds the run's own letter spacing by this many thousandths of the font's size. TeX draws
/// no spaces, and leaves about 230 between words, where the library asks for 500.
const MIN_WORD_GAP: f32 = 150.0;
const CONTEXT_CHARS: usize = 2;

#[derive(Default)]
pub struct Source {
    /// The page's list items. Each is taken out once its marker has been used.
    items: Vec<Item>,
    /// The letters on either side of each narrow space.
    word_breaks: HashSet<(Vec<char>, Vec<char>)>,
    /// The text near the page's edges that the library drops as page numbers. A total at the foot of an invoice looks
    /// the same.
    pub at_top: String,
    pub at_foot: String,
}

/// The first line of a list's item.
struct Item {
    marker: String,
    /// The letters that follow the marker, without spaces.
    rest: Vec<char>,
}

impl Source {
    pub fn of(backend: &dyn PdfBackend, number: u32, id: PageId) -> unpdf::Result<Self> {
        let analyzer = LayoutAnalyzer::new(backend).with_ocr_suppression(false);
        let all = analyzer.extract_page_spans(number)?;
        let mut kept = all.clone();
        analyzer.filter_spans_for_page(&mut kept, number);
        let mut source = Self::default();
        let middle = backend.page_box(id).height() / 2.0;
        let mut next_kept = kept.iter().peekable();
        for span in all {
            if next_kept.next_if(|kept| (kept.x, kept.y, &kept.text) == (span.x, span.y, &span.text)).is_none() {
                let edge = if span.y > middle { &mut source.at_top } else { &mut source.at_foot };
                edge.extend([span.text.trim(), " "]);
            }
        }
        let has_korean = kept.iter().any(|span| span.text.contains(is_korean));
        for line in analyzer.group_spans_into_lines_pub(kept) {
            for block in analyzer.group_lines_into_blocks_pub(vec![line]) {
                let rest = block.list_item_text();
                if let Some(marker) = block.text().strip_suffix(&rest).map(str::trim)
                    && !marker.is_empty()
                {
                    source.items.push(Item { marker: marker.to_owned(), rest: letters(&rest) });
                }
            }
        }
        if has_korean {
            source.find_word_breaks(backend, id)?;
        }
        Ok(source)
    }

    /// A `TJ` draws strings, and moves between them by numbers, which are negative for a gap.
    fn find_word_breaks(&mut self, backend: &dyn PdfBackend, id: PageId) -> unpdf::Result<()> {
        let mut font = Vec::new();
        for operation in backend.decode_content(&backend.page_content(id)?)? {
            match (operation.operator.as_str(), operation.operands.first()) {
                ("Tf", Some(PdfValue::Name(name))) => font.clone_from(name),
                ("TJ", Some(PdfValue::Array(items))) => {
                    let mut run = Vec::new();
                    let mut gap = 0.0;
                    for item in items {
                        let PdfValue::Str(bytes) = item else {
                            gap -= get_number_from_value(item).unwrap_or_default();
                            continue;
                        };
                        for letter in backend.decode_text(operation.scope(id), &font, bytes).text.chars() {
                            run.push((gap, letter));
                            gap = 0.0;
                        }
                    }
                    self.add_run(&run);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Notes the word breaks in a run, in which each letter comes with the gap before it. A run that draws its spaces
    /// needs no help.
    fn add_run(&mut self, run: &[(f32, char)]) {
        let text: Vec<_> = run.iter().map(|(_, letter)| *letter).collect();
        if text.contains(&' ') {
            return;
        }
        let letter_spacing = run.iter().skip(1).map(|(gap, _)| gap.max(0.0)).fold(f32::INFINITY, f32::min);
        for at in 1..run.len() {
            if is_korean(text[at - 1]) && run[at].0 > letter_spacing + MIN_WORD_GAP {
                let (before, after) = context(&text, at, CONTEXT_CHARS, CONTEXT_CHARS);
                self.word_breaks.insert((before.to_vec(), after.to_vec()));
            }
        }
    }

    pub fn with_spaces(&self, text: String) -> String {
        if self.word_breaks.is_empty() {
            return text;
        }
        let letters = letters(&text);
        // A run may start or end within the context.
        let is_break = |at| {
            [(CONTEXT_CHARS, CONTEXT_CHARS), (1, CONTEXT_CHARS), (CONTEXT_CHARS, 1)].iter().any(|&(left, right)| {
                let (before, after) = context(&letters, at, left, right);
                self.word_breaks.contains(&(before.to_vec(), after.to_vec()))
            })
        };
        let mut spaced = String::new();
        let mut at = 0;
        for character in text.chars() {
            if !character.is_whitespace() {
                if spaced.ends_with(is_korean) && is_break(at) {
                    spaced.push(' ');
                }
                at += 1;
            }
            spaced.push(character);
        }
        spaced
    }

    /// What is drawn before the text of a list's item, such as `①` or a minus sign. The line that is nearest to it in
    /// length decides, and of equals the first.
    pub fn take_marker(&mut self, text: &str) -> Option<String> {
        let text = letters(text);
        let fitting = self
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| text.starts_with(&item.rest) || item.rest.starts_with(&text));
        let (index, _) = fitting.min_by_key(|(_, item)| item.rest.len().abs_diff(text.len()))?;
        Some(self.items.remove(index).marker)
    }
}

fn context(letters: &[char], at: usize, left: usize, right: usize) -> (&[char], &[char]) {
    (&letters[at.saturating_sub(left)..at], &letters[at..letters.len().min(at + right)])
}

fn letters(text: &str) -> Vec<char> {
    text.chars().filter(|character| !character.is_whitespace()).collect()
}

fn is_korean(character: char) -> bool {
    ('가'..='힣').contains(&character)
}
