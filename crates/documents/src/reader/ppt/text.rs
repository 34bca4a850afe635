//! The text of one shape in a PPT, with the formatting that changes its meaning.

use super::records::{self, Record};
use crate::reader::drawings;
use crate::reader::little_endian::{u16_at, u32_at, utf16_units};
use crate::reader::model::{Block, Inline, Look, Paragraph};
use crate::reader::symbols::Font;

const TITLE_KINDS: [usize; 2] = [0, 6];
const MAX_LEVEL: u16 = 8;

/// A paragraph's settings that come before its tab stops, and those that come after. Each is the bits of the mask that
/// say that it is stored, and its size.
const BEFORE_TABS: [(usize, usize); 12] = [
    (0xF, 2),
    (0x80, 2),
    (0x10, 2),
    (0x40, 2),
    (0x20, 4),
    (0x800, 2),
    (0x1000, 2),
    (0x2000, 2),
    (0x4000, 2),
    (0x100, 2),
    (0x400, 2),
    (0x8000, 2),
];
const TABS: usize = 0x10_0000;
const AFTER_TABS: [(usize, usize); 3] = [(0x1_0000, 2), (0xE_0000, 2), (0x20_0000, 2)];

const FONT: usize = 0x1_0000;
const SYMBOL_FONT: usize = 0x80_0000;
const POSITION: usize = 0x8_0000;
/// A run's settings, in the same form.
const RUN_SETTINGS: [(usize, usize); 8] = [
    (0xFFFF, 2),
    (FONT, 2),
    (0x20_0000, 2),
    (0x40_0000, 2),
    (SYMBOL_FONT, 2),
    (0x2_0000, 2),
    (0x4_0000, 4),
    (POSITION, 2),
];

/// Each paragraph's level and each run's style come with the position in the text at which they end.
#[derive(Default)]
struct Styles {
    levels: Vec<(usize, u16)>,
    runs: Vec<(usize, RunStyle)>,
}

#[derive(Clone, Copy, Default)]
struct RunStyle {
    look: Look,
    font: Font,
    symbol_font: Font,
}

/// `own` are the records of one text, from its start.
pub fn paragraphs(own: &[Record<'_>], fonts: &[Font]) -> Vec<Block> {
    let of_kind = |kind: u16| own.iter().find(|record| record.kind == kind).map(|record| record.data);
    let mut units = match of_kind(records::WIDE_TEXT) {
        Some(wide) => utf16_units(wide),
        None => of_kind(records::NARROW_TEXT).unwrap_or_default().iter().map(|byte| u16::from(*byte)).collect(),
    };
    for stand_in in own.iter().filter(|record| records::STAND_INS.contains(&record.kind)) {
        if let Some(star) = u32_at(stand_in.data, 0).and_then(|at| units.get_mut(at)).filter(|unit| **unit == 0x2A) {
            *star = b' '.into();
        }
    }
    let styles =
        of_kind(records::TEXT_STYLES).and_then(|data| read_styles(data, units.len(), fonts)).unwrap_or_default();
    let kind = of_kind(records::TEXT_START).and_then(|start| u32_at(start, 0));
    let heading_level = kind.is_some_and(|kind| TITLE_KINDS.contains(&kind)).into();
    let mut blocks = Vec::new();
    let mut at = 0;
    for line in units.split(|unit| *unit == u16::from(b'\r')) {
        let level = in_force(&styles.levels, at).map_or(0, |(_, level)| level.min(MAX_LEVEL));
        let mut paragraph = Paragraph { heading_level, label: "  ".repeat(level.into()), ..Paragraph::default() };
        let line_end = at + line.len();
        while at < line_end {
            let (end, style) = in_force(&styles.runs, at).unwrap_or((line_end, RunStyle::default()));
            let end = end.min(line_end);
            let text = String::from_utf16_lossy(&units[at..end]).replace('\u{b}', "\n");
            paragraph
                .content
                .push(Inline::text(style.font.decode(&style.symbol_font.decode_private(&text)), style.look));
            at = end;
        }
        at += 1;
        blocks.push(Block::Paragraph(paragraph));
    }
    blocks
}

fn in_force<T: Copy>(spans: &[(usize, T)], position: usize) -> Option<(usize, T)> {
    spans.get(spans.partition_point(|(end, _)| *end <= position)).copied()
}

/// The paragraphs' settings cover the text and one unit more, and then the runs' do.
fn read_styles(data: &[u8], length: usize, fonts: &[Font]) -> Option<Styles> {
    let mut styles = Styles::default();
    let (mut at, mut end) = (0, 0_usize);
    while end <= length {
        end = end.checked_add(u32_at(data, at)?)?;
        styles.levels.push((end, u16_at(data, at + 4)?));
        let mask = u32_at(data, at + 6)?;
        at += 10 + stored_bytes(&BEFORE_TABS, mask);
        if mask & TABS != 0 {
            at += 2 + 4 * usize::from(u16_at(data, at)?);
        }
        at += stored_bytes(&AFTER_TABS, mask);
    }
    end = 0;
    while let (Some(count), Some(mask)) = (u32_at(data, at), u32_at(data, at + 4)) {
        at += 8;
        let mut style = RunStyle::default();
        for (bits, size) in RUN_SETTINGS.into_iter().filter(|(bits, _)| mask & bits != 0) {
            let value = u16_at(data, at)?;
            let font = fonts.get(usize::from(value)).copied().unwrap_or_default();
            match bits {
                FONT => style.font = font,
                SYMBOL_FONT => style.symbol_font = font,
                POSITION => style.look.position = drawings::position(value.cast_signed().into()),
                _ => {}
            }
            at += size;
        }
        end = end.checked_add(count)?;
        styles.runs.push((end, style));
    }
    Some(styles)
}

fn stored_bytes(settings: &[(usize, usize)], mask: usize) -> usize {
    settings.iter().filter(|(bits, _)| mask & bits != 0).map(|(_, size)| size).sum()
}
