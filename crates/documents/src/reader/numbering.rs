//! Word's automatic numbers, such as 제1조, ① and 2.1. They are stored as rules, and people cite clauses by them.

use std::collections::{HashMap, HashSet};
use std::io;

use super::markup::{self, Element, Piece};

const LEVELS: usize = 9;
const MAX_STYLE_DEPTH: usize = 20;

#[derive(Clone, Default)]
struct Level {
    start: usize,
    format: String,
    /// The form of the label, such as `제%1조`, where `%1` is the count at the first level.
    pattern: String,
    /// The style whose paragraphs are at this level.
    style: Option<String>,
    /// Whether the level counts on from one chapter to the next, as the articles of a law do.
    never_restarts: bool,
    /// Whether the numbers in the pattern are digits, whatever their own levels use.
    is_legal: bool,
}

/// What a paragraph refers to. Lists that share a definition count on from each other.
#[derive(Clone, Default)]
struct List {
    definition: usize,
    own_levels: HashMap<usize, Level>,
    restarts: HashMap<usize, usize>,
}

/// What a paragraph or a style says of its numbering. The rest comes from `style`.
#[derive(Clone, Default)]
pub struct Reference {
    style: Option<String>,
    list: Option<usize>,
    level: Option<usize>,
}

impl Reference {
    pub fn take_in(&mut self, element: &Element<'_>) {
        match element.name {
            "pStyle" | "basedOn" => self.style = element.attribute("val"),
            "numId" => self.list = element.number("val"),
            "ilvl" => self.level = element.number("val"),
            _ => {}
        }
    }
}

#[derive(Clone, Default)]
pub struct Numbering {
    /// The levels of all definitions, by the definition's id and the level's depth.
    levels: HashMap<(usize, usize), Level>,
    lists: HashMap<usize, List>,
    styles: HashMap<String, Reference>,
    /// A definition may have no levels, and name a list style instead, which another definition makes up.
    named_list_styles: HashMap<usize, String>,
    list_styles: HashMap<String, usize>,
    /// The present count at each level, by the definition's id. A level that has not begun has no count.
    counts: HashMap<usize, [Option<usize>; LEVELS]>,
    restarted: HashSet<(usize, usize)>,
}

/// Where in `numbering.xml` a walk is.
#[derive(Clone, Copy)]
enum Place {
    Definition(usize),
    List(usize),
}

impl Numbering {
    pub fn read(numbering_xml: &str, styles_xml: &str) -> io::Result<Self> {
        let mut numbering = Self::default();
        numbering.read_lists(numbering_xml)?;
        let mut style = Reference::default();
        let mut id = String::new();
        markup::walk(styles_xml, |piece, _| match piece {
            Piece::Start(element) if element.name == "style" => {
                id = element.attribute("styleId").unwrap_or_default();
                style = Reference::default();
            }
            Piece::Start(element) => style.take_in(element),
            Piece::End("style") => {
                numbering.styles.insert(id.clone(), style.clone());
            }
            Piece::End(_) | Piece::Text => {}
        })?;
        Ok(numbering)
    }

    fn read_lists(&mut self, xml: &str) -> io::Result<()> {
        let mut place = Place::Definition(0);
        let mut depth = 0;
        let mut level = Level::default();
        markup::walk(xml, |piece, _| match (piece, place) {
            (Piece::Start(element), _) => {
                let number = |name| element.number(name).unwrap_or_default();
                match (element.name, place) {
                    ("abstractNum", _) => place = Place::Definition(number("abstractNumId")),
                    ("num", _) => place = Place::List(number("numId")),
                    ("lvl" | "lvlOverride", _) => {
                        depth = number("ilvl");
                        level = Level::default();
                    }
                    ("start", _) => level.start = number("val"),
                    ("numFmt", _) => level.format = element.attribute("val").unwrap_or_default(),
                    ("lvlText", _) => level.pattern = element.attribute("val").unwrap_or_default(),
                    ("pStyle", _) => level.style = element.attribute("val"),
                    ("lvlRestart", _) => level.never_restarts = number("val") == 0,
                    ("isLgl", _) => level.is_legal = element.number("val") != Some(0),
                    ("numStyleLink", Place::Definition(id)) => {
                        self.named_list_styles.insert(id, element.attribute("val").unwrap_or_default());
                    }
                    ("styleLink", Place::Definition(id)) => {
                        self.list_styles.insert(element.attribute("val").unwrap_or_default(), id);
                    }
                    ("abstractNumId", Place::List(id)) => self.lists.entry(id).or_default().definition = number("val"),
                    ("startOverride", Place::List(id)) => {
                        self.lists.entry(id).or_default().restarts.insert(depth, number("val"));
                    }
                    _ => {}
                }
            }
            (Piece::End("lvl"), Place::Definition(id)) => {
                self.levels.insert((id, depth), level.clone());
            }
            (Piece::End("lvl"), Place::List(id)) => {
                self.lists.entry(id).or_default().own_levels.insert(depth, level.clone());
            }
            (Piece::End(_) | Piece::Text, _) => {}
        })
    }

    /// Counts the next paragraph, and gives what stands before it, as XML text.
    pub fn next_label(&mut self, paragraph: Reference) -> Option<String> {
        let style = paragraph.style.clone();
        let reference = self.with_inherited(paragraph);
        let id = reference.list?;
        let list = self.lists.get(&id)?;
        let linked = self.named_list_styles.get(&list.definition).and_then(|name| self.list_styles.get(name));
        let definition = *linked.unwrap_or(&list.definition);
        let level_at = |depth| list.own_levels.get(&depth).or(self.levels.get(&(definition, depth)));
        let is_for_style =
            |depth: &usize| style.is_some() && level_at(*depth).is_some_and(|level| level.style == style);
        let depth = reference.level.or((0..LEVELS).find(is_for_style)).unwrap_or_default().min(LEVELS - 1);
        let level = level_at(depth)?;

        let counts = self.counts.entry(definition).or_default();
        counts[depth] = Some(match (list.restarts.get(&depth), counts[depth]) {
            (Some(start), _) if self.restarted.insert((id, depth)) => *start,
            (_, Some(count)) => count.saturating_add(1),
            (_, None) => level.start,
        });
        for (below, count) in counts.iter_mut().enumerate().skip(depth + 1) {
            if !level_at(below).is_some_and(|level| level.never_restarts) {
                *count = None;
            }
        }

        let mut label = if level.format == "bullet" { "-".to_owned() } else { level.pattern.clone() };
        for (above, count) in counts.iter_mut().enumerate().take(depth + 1) {
            if let Some(own) = level_at(above) {
                let format = if level.is_legal && own.format != "decimalZero" { "decimal" } else { &own.format };
                let number = spell(*count.get_or_insert(own.start), format);
                label = label.replace(&format!("%{}", above + 1), &number);
            }
        }
        if label.is_empty() { None } else { Some(format!("{}{label} ", "  ".repeat(depth))) }
    }

    fn with_inherited(&self, mut reference: Reference) -> Reference {
        for _ in 0..MAX_STYLE_DEPTH {
            let Some(style) = reference.style.take().and_then(|id| self.styles.get(&id)) else { break };
            reference.style.clone_from(&style.style);
            reference.list = reference.list.or(style.list);
            reference.level = reference.level.or(style.level);
        }
        reference
    }
}

/// Writes a count in one of Word's formats. Digits are used if the format is not known, or the count is beyond its
/// letters.
fn spell(count: usize, format: &str) -> String {
    let letters = match format {
        "none" => return String::new(),
        "decimalZero" => return format!("{count:02}"),
        "upperRoman" if (1..40).contains(&count) => return roman(count),
        "lowerRoman" if (1..40).contains(&count) => return roman(count).to_lowercase(),
        "upperLetter" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
        "lowerLetter" => "abcdefghijklmnopqrstuvwxyz",
        "ganada" => "가나다라마바사아자차카타파하",
        "chosung" => "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
        "koreanDigital" | "koreanCounting" => "일이삼사오육칠팔구",
        "decimalEnclosedCircle" => "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
        _ => "",
    };
    match count.checked_sub(1).and_then(|index| letters.chars().nth(index)) {
        Some(letter) => letter.to_string(),
        None => count.to_string(),
    }
}

fn roman(count: usize) -> String {
    const UNITS: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
    "X".repeat(count / 10) + UNITS[count % 10]
}
