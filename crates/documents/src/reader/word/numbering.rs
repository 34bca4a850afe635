//! Word's automatic numbers, such as 제1조, ① and 2.1. They are stored as rules, and people cite clauses by them.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::styles::{ParagraphStyle, RunStyle};
use crate::reader::numerals::Numerals;
use crate::reader::source::{children, descendant, number, switch, value};

const LEVELS: usize = 9;

struct Level {
    start: usize,
    /// This is `None` if the level's count is not shown.
    numerals: Option<Numerals>,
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
#[derive(Default)]
struct List {
    definition: usize,
    own_levels: HashMap<usize, Level>,
    restarts: HashMap<usize, usize>,
}

#[derive(Default)]
pub struct Numbering {
    /// The levels of all definitions, by the definition's id and the level's depth.
    levels: HashMap<(usize, usize), Level>,
    lists: HashMap<usize, List>,
    /// A definition may have no levels, and name a list style instead, which another definition makes up.
    named_list_styles: HashMap<usize, String>,
    list_styles: HashMap<String, usize>,
    /// The present count at each level, by the definition's id. A level that has not begun has no count.
    counts: HashMap<usize, [Option<usize>; LEVELS]>,
    restarted: HashSet<(usize, usize)>,
}

impl Level {
    fn read(level: Node<'_, '_>) -> Self {
        // A format that older versions of Word lack is wrapped, with a fallback.
        let format = descendant(level, "numFmt").and_then(|format| format.attribute("val")).unwrap_or_default();
        let pattern = value(level, &["lvlText"]).unwrap_or_default();
        let font = RunStyle::read(level).font();
        Self {
            start: number(value(level, &["start"])).unwrap_or_default(),
            numerals: numerals(format),
            pattern: if format == "bullet" { font.bullet(pattern) } else { font.decode_private(pattern) },
            style: value(level, &["pStyle"]).map(str::to_owned),
            never_restarts: value(level, &["lvlRestart"]) == Some("0"),
            is_legal: switch(level, "isLgl").unwrap_or_default(),
        }
    }
}

impl Numbering {
    pub fn read(root: Node<'_, '_>) -> Self {
        let mut numbering = Self::default();
        let depth_of = |node: Node<'_, '_>| number::<usize>(node.attribute("ilvl")).unwrap_or_default();
        for definition in children(root, "abstractNum") {
            let id = number(definition.attribute("abstractNumId")).unwrap_or_default();
            for level in children(definition, "lvl") {
                numbering.levels.insert((id, depth_of(level)), Level::read(level));
            }
            if let Some(style) = value(definition, &["numStyleLink"]) {
                numbering.named_list_styles.insert(id, style.to_owned());
            }
            if let Some(style) = value(definition, &["styleLink"]) {
                numbering.list_styles.insert(style.to_owned(), id);
            }
        }
        for node in children(root, "num") {
            let definition = number(value(node, &["abstractNumId"])).unwrap_or_default();
            let mut list = List { definition, ..List::default() };
            for change in children(node, "lvlOverride") {
                let depth = depth_of(change);
                list.restarts.extend(number(value(change, &["startOverride"])).map(|start: usize| (depth, start)));
                list.own_levels.extend(children(change, "lvl").map(|level| (depth, Level::read(level))));
            }
            numbering.lists.insert(number(node.attribute("numId")).unwrap_or_default(), list);
        }
        numbering
    }

    pub fn restart(&mut self) {
        self.counts.clear();
        self.restarted.clear();
    }

    /// Counts the next paragraph, and gives what stands before it.
    pub fn next_label(&mut self, paragraph: &ParagraphStyle) -> Option<String> {
        let id = paragraph.list?;
        let list = self.lists.get(&id)?;
        let linked = self.named_list_styles.get(&list.definition).and_then(|name| self.list_styles.get(name));
        let definition = *linked.unwrap_or(&list.definition);
        let level_at = |depth| list.own_levels.get(&depth).or(self.levels.get(&(definition, depth)));
        let is_for_style =
            |depth: &usize| paragraph.id.is_some() && level_at(*depth).is_some_and(|level| level.style == paragraph.id);
        let depth = paragraph.list_level.or((0..LEVELS).find(is_for_style)).unwrap_or_default().min(LEVELS - 1);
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

        let mut label = level.pattern.clone();
        for (above, count) in counts.iter_mut().enumerate().take(depth + 1) {
            if let Some(own) = level_at(above) {
                let count = *count.get_or_insert(own.start);
                let number = match own.numerals {
                    _ if level.is_legal && own.numerals != Some(Numerals::TwoDigits) => count.to_string(),
                    Some(numerals) => numerals.spell(count),
                    None => String::new(),
                };
                label = label.replace(&format!("%{}", above + 1), &number);
            }
        }
        if label.is_empty() { None } else { Some(format!("{}{label} ", "  ".repeat(depth))) }
    }
}

/// Digits stand in for a format that is not known.
fn numerals(format: &str) -> Option<Numerals> {
    Some(match format {
        "none" => return None,
        "decimalZero" => Numerals::TwoDigits,
        "upperRoman" => Numerals::UpperRoman,
        "lowerRoman" => Numerals::LowerRoman,
        "upperLetter" => Numerals::UpperLetters,
        "lowerLetter" => Numerals::LowerLetters,
        "ganada" => Numerals::Syllables,
        "chosung" => Numerals::Consonants,
        "koreanDigital" | "koreanCounting" => Numerals::KoreanNumbers,
        "chineseCounting" | "chineseCountingThousand" | "japaneseCounting" => Numerals::ChineseNumbers,
        "ideographTraditional" => Numerals::ChineseStems,
        "decimalEnclosedCircle" | "decimalEnclosedCircleChinese" => Numerals::CircledDigits,
        _ => Numerals::Digits,
    })
}
