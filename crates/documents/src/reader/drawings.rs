//! The text of Office's drawings: a shape's paragraphs, a slide's table, and SmartArt.

use roxmltree::Node;

use super::equations;
use super::model::{AsideKind, Block, Cell, Inline, Look, Paragraph, Position, Table};
use super::numerals::Numerals;
use super::source::{Part, child, children, elements, name, number};
use super::symbols::Font;

const LEVELS: usize = 9;

/// The paragraphs of a text body. The blank ones are left out, since they have neither a bullet nor a number.
pub fn paragraphs(part: &Part<'_>, body: Node<'_, '_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut counts = Counts::default();
    for paragraph in children(body, "p") {
        // A slide's number on a line of its own says nothing that the slide's marker does not.
        let mut runs = elements(paragraph).filter(|run| matches!(name(*run), "r" | "fld")).peekable();
        if runs.peek().is_some() && runs.all(|run| run.attribute("type") == Some("slidenum")) {
            part.leave_out(paragraph);
            continue;
        }
        let mut content = Vec::new();
        add_content(part, paragraph, &mut content);
        if content.iter().any(|inline| !matches!(inline, Inline::Text(piece) if piece.text.trim().is_empty())) {
            let label = counts.next_label(body, child(paragraph, &["pPr"]));
            blocks.push(Block::Paragraph(Paragraph {
                heading_level: 0,
                label,
                content,
                place: Some(part.place(paragraph)),
            }));
        }
    }
    blocks
}

fn add_content(part: &Part<'_>, parent: Node<'_, '_>, content: &mut Vec<Inline>) {
    for node in elements(parent) {
        match name(node) {
            "t" => add_text(part, node, child(parent, &["rPr"]), content),
            "br" => content.push(part.character(node, "\n", Look::default())),
            "oMath" => content.push(equations::read(part, node)),
            "AlternateContent" => {
                if let Some(version) = part.choose(node) {
                    add_content(part, version, content);
                }
            }
            _ => add_content(part, node, content),
        }
    }
}

fn add_text(part: &Part<'_>, text: Node<'_, '_>, properties: Option<Node<'_, '_>>, content: &mut Vec<Inline>) {
    let Some(properties) = properties else { return content.extend(part.plain_pieces(text)) };
    let baseline = number(properties.attribute("baseline").map(|share| share.trim_end_matches('%')));
    let look = Look {
        position: position(baseline.unwrap_or_default()),
        is_struck: matches!(properties.attribute("strike"), Some("sngStrike" | "dblStrike")),
        is_hidden: false,
    };
    let symbols = font(child(properties, &["sym"]));
    for mut inline in part.pieces(text, look, font(child(properties, &["latin"]))) {
        if let Inline::Text(piece) = &mut inline {
            piece.text = symbols.decode_private(&piece.text);
        }
        content.push(inline);
    }
}

/// PowerPoint stores how far above the baseline text stands.
pub fn position(offset: i32) -> Position {
    match offset {
        0 => Position::Baseline,
        1.. => Position::Raised,
        ..0 => Position::Lowered,
    }
}

fn font(element: Option<Node<'_, '_>>) -> Font {
    Font::named(element.and_then(|element| element.attribute("typeface")).unwrap_or_default())
}

/// The run of numbered paragraphs that is going on at each level.
#[derive(Default)]
struct Counts([Option<Run>; LEVELS]);

struct Run {
    scheme: String,
    start: usize,
    length: usize,
}

impl Counts {
    fn next_label(&mut self, body: Node<'_, '_>, properties: Option<Node<'_, '_>>) -> String {
        let level: usize = number(properties.and_then(|properties| properties.attribute("lvl"))).unwrap_or_default();
        let level = level.min(LEVELS - 1);
        let of_level = child(body, &["lstStyle", &format!("lvl{}pPr", level + 1)]);
        let mut settings = properties.into_iter().chain(of_level).flat_map(elements);
        let bullet = settings.find(|setting| matches!(name(*setting), "buNone" | "buChar" | "buBlip" | "buAutoNum"));
        let before = self.0[level].take();
        self.0[level..].fill_with(|| None);
        let indent = "  ".repeat(level);
        match bullet {
            Some(bullet) if name(bullet) == "buAutoNum" => {
                let scheme = bullet.attribute("type").unwrap_or_default();
                let start = number::<u16>(bullet.attribute("startAt")).unwrap_or(1).into();
                let length =
                    before.filter(|run| run.scheme == scheme && run.start == start).map_or(0, |run| run.length);
                self.0[level] = Some(Run { scheme: scheme.to_owned(), start, length: length + 1 });
                format!("{indent}{} ", spell(scheme, start + length))
            }
            Some(bullet) if name(bullet) != "buNone" => {
                let font = font(bullet.parent().and_then(|settings| child(settings, &["buFont"])));
                format!("{indent}{} ", font.bullet(bullet.attribute("char").unwrap_or_default()))
            }
            _ => indent,
        }
    }
}

/// A scheme's name is that of its numerals and then that of its punctuation, as in `alphaLcParenR`.
fn spell(scheme: &str, count: usize) -> String {
    let kinds = [
        ("alphaLc", Numerals::LowerLetters),
        ("alphaUc", Numerals::UpperLetters),
        ("romanLc", Numerals::LowerRoman),
        ("romanUc", Numerals::UpperRoman),
        ("circleNum", Numerals::CircledDigits),
        ("ea1", Numerals::ChineseNumbers),
    ];
    let numerals = kinds.iter().find(|(start, _)| scheme.starts_with(start)).map_or(Numerals::Digits, |kind| kind.1);
    let number = numerals.spell(count);
    if scheme.ends_with("ParenBoth") {
        format!("({number})")
    } else if scheme.ends_with("ParenR") {
        format!("{number})")
    } else if scheme.ends_with("Plain") {
        number
    } else {
        format!("{number}.")
    }
}

/// The cells that a merged cell covers are stored too, so each cell's column is its position.
pub fn table(part: &Part<'_>, table: Node<'_, '_>) -> Table {
    if let Some(properties) = child(table, &["tblPr"]) {
        part.leave_out(properties);
    }
    let mut rows = Vec::new();
    for row in children(table, "tr") {
        let mut cells = Vec::new();
        for (column, cell) in children(row, "tc").enumerate() {
            let blocks = children(cell, "txBody").flat_map(|body| paragraphs(part, body)).collect();
            cells.push(Cell { column, blocks, place: Some(part.place(cell)) });
        }
        rows.push(cells);
    }
    Table { rows }
}

/// The SmartArt that a `relIds` element refers to.
pub fn diagram(part: &Part<'_>, reference: Node<'_, '_>) -> Option<Inline> {
    let blocks = part.source.read_or_warn(part.target(reference.attribute("dm"))?, all_paragraphs);
    Some(Inline::aside(AsideKind::Diagram, blocks))
}

/// The paragraphs of every text body under a node.
pub fn all_paragraphs(part: &Part<'_>, root: Node<'_, '_>) -> Vec<Block> {
    let bodies = root.descendants().filter(|node| child(*node, &["p"]).is_some());
    bodies.flat_map(|body| paragraphs(part, body)).collect()
}
