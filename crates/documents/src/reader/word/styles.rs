//! What Word's styles and direct formatting say about a paragraph or a run. A setting that one does not make is
//! inherited from the style that it is based on.

use std::collections::HashMap;

use roxmltree::Node;

use crate::reader::model::{Look, Position};
use crate::reader::source::{child, children, name, number, switch, value};
use crate::reader::symbols::Font;

/// Styles may be based on each other in a circle.
const MAX_STYLE_DEPTH: usize = 20;
/// The outline level of body text. Those of headings are below it.
const BODY_LEVEL: u8 = 9;
const MAX_HEADING_LEVEL: u8 = 6;
/// This is in half points.
const MIN_EXPONENT_HEIGHT: i32 = 4;

#[derive(Default)]
pub struct Styles(HashMap<String, Style>);

struct Style {
    based_on: Option<String>,
    paragraph: ParagraphStyle,
    run: RunStyle,
}

#[derive(Default)]
pub struct ParagraphStyle {
    /// The id of the paragraph's own style.
    pub id: Option<String>,
    pub list: Option<usize>,
    pub list_level: Option<usize>,
    outline_level: Option<u8>,
}

#[derive(Clone, Copy, Default)]
pub struct RunStyle {
    position: Option<Position>,
    is_struck: Option<bool>,
    is_struck_twice: Option<bool>,
    is_hidden: Option<bool>,
    font: Option<Font>,
}

impl Styles {
    pub fn read(root: Node<'_, '_>) -> Self {
        let mut styles = HashMap::new();
        for style in children(root, "style") {
            let mut paragraph = ParagraphStyle::read(style);
            // Korean Word numbers its styles, so it is the name that says which is a heading, and not the id.
            let name = value(style, &["name"]).unwrap_or_default().to_lowercase();
            let named_level = if name == "title" { Some(1) } else { number::<u8>(name.strip_prefix("heading ")) };
            paragraph.outline_level = paragraph.outline_level.or(named_level.map(|level| level.saturating_sub(1)));
            let based_on = value(style, &["basedOn"]).map(str::to_owned);
            let id = style.attribute("styleId").unwrap_or_default().to_owned();
            styles.insert(id, Style { based_on, paragraph, run: RunStyle::read(style) });
        }
        Self(styles)
    }

    /// A style, and then those that it is based on.
    fn ancestry(&self, id: Option<&str>) -> impl Iterator<Item = &Style> {
        let own = id.and_then(|id| self.0.get(id));
        std::iter::successors(own, |style| self.0.get(style.based_on.as_ref()?)).take(MAX_STYLE_DEPTH)
    }

    pub fn of_paragraph(&self, paragraph: Node<'_, '_>) -> ParagraphStyle {
        let mut own = ParagraphStyle::read(paragraph);
        for style in self.ancestry(value(paragraph, &["pPr", "pStyle"])) {
            own.list = own.list.or(style.paragraph.list);
            own.list_level = own.list_level.or(style.paragraph.list_level);
            own.outline_level = own.outline_level.or(style.paragraph.outline_level);
        }
        own
    }

    /// What a style says about the runs that it applies to.
    pub fn of_runs(&self, id: Option<&str>) -> RunStyle {
        self.ancestry(id).fold(RunStyle::default(), |own, style| own.or(style.run))
    }

    pub fn of_run(&self, run: Node<'_, '_>, of_paragraph: RunStyle) -> RunStyle {
        let mut own = RunStyle::read(run);
        own.position = own.position.or_else(|| is_raised_by_hand(run).then_some(Position::Raised));
        own.or(self.of_runs(value(run, &["rPr", "rStyle"]))).or(of_paragraph)
    }
}

/// An exponent may be made by moving digits up. Whole lines are moved too, to align them, so the run before must stay.
fn is_raised_by_hand(run: Node<'_, '_>) -> bool {
    let height = |run: Node<'_, '_>| number::<i32>(value(run, &["rPr", "position"])).unwrap_or_default();
    let is_numeral = |text: &str| text.trim().parse::<i16>().is_ok();
    height(run) >= MIN_EXPONENT_HEIGHT
        && child(run, &["t"]).and_then(|text| text.text()).is_some_and(is_numeral)
        && run.prev_siblings().skip(1).find(|node| name(*node) == "r").is_some_and(|before| height(before) == 0)
}

impl ParagraphStyle {
    fn read(owner: Node<'_, '_>) -> Self {
        let Some(properties) = child(owner, &["pPr"]) else { return Self::default() };
        Self {
            id: value(properties, &["pStyle"]).map(str::to_owned),
            list: number(value(properties, &["numPr", "numId"])),
            list_level: number(value(properties, &["numPr", "ilvl"])),
            outline_level: number(value(properties, &["outlineLvl"])),
        }
    }

    pub fn heading_level(&self) -> u8 {
        match self.outline_level {
            Some(level) if level < BODY_LEVEL => (level + 1).min(MAX_HEADING_LEVEL),
            _ => 0,
        }
    }
}

impl RunStyle {
    pub fn read(owner: Node<'_, '_>) -> Self {
        let Some(properties) = child(owner, &["rPr"]) else { return Self::default() };
        let fonts = child(properties, &["rFonts"]);
        Self {
            position: value(properties, &["vertAlign"]).map(|alignment| match alignment {
                "superscript" => Position::Raised,
                "subscript" => Position::Lowered,
                _ => Position::Baseline,
            }),
            is_struck: switch(properties, "strike"),
            is_struck_twice: switch(properties, "dstrike"),
            is_hidden: switch(properties, "vanish"),
            font: fonts.and_then(|fonts| fonts.attribute("ascii").or(fonts.attribute("asciiTheme"))).map(Font::named),
        }
    }

    fn or(self, inherited: Self) -> Self {
        Self {
            position: self.position.or(inherited.position),
            is_struck: self.is_struck.or(inherited.is_struck),
            is_struck_twice: self.is_struck_twice.or(inherited.is_struck_twice),
            is_hidden: self.is_hidden.or(inherited.is_hidden),
            font: self.font.or(inherited.font),
        }
    }

    pub fn look(self) -> Look {
        Look {
            position: self.position.unwrap_or_default(),
            is_struck: self.is_struck == Some(true) || self.is_struck_twice == Some(true),
            is_hidden: self.is_hidden == Some(true),
        }
    }

    pub fn font(self) -> Font {
        self.font.unwrap_or_default()
    }
}
