//! PPT, the format of PowerPoint 97 to 2003. The library that reads DOC loses whole slides of these, so it only opens
//! the file.

mod records;
mod text;

use std::collections::BTreeMap;
use std::io::Cursor;

use office_oxide::cfb::CfbReader;

use super::little_endian::{u16_at, u32_at};
use super::model::{Aside, AsideKind, Block, Cell, Document, EMBEDDED_OBJECTS, Inline, SectionKind, Table};
use super::symbols::Font;
use crate::{Format, Refusal};
use records::{Directory, Record};

const ENCRYPTED: usize = 0xF3D1_C4DF;
/// A file that was saved for PowerPoint 95 as well has the newer streams in this folder.
const NEWER_COPY: &str = "PP97_DUALSTORAGE/";

/// These are the instances of the presentation's three lists.
const SLIDES: usize = 0;
const MASTERS: usize = 1;
const NOTES: usize = 2;
/// This is the instance of the footers that are for slides, and not for notes.
const SLIDE_FOOTERS: usize = 3;

const WORD_ART_PROPERTY: u16 = 0xC0;
const TABLE_PROPERTY: u16 = 0x39F;

pub fn read(bytes: &[u8]) -> Result<Document, Refusal> {
    let damaged = |cause| Refusal::damaged(Format::Ppt, cause);
    let mut file = CfbReader::new(Cursor::new(bytes)).map_err(damaged)?;
    let has_newer_copy = file.find_entry_by_path(&format!("{NEWER_COPY}PowerPoint Document")).is_some();
    if !has_newer_copy && file.has_root_entry("PersistentStorage Directory") {
        return Err(Refusal::unsupported("PowerPoint 95", "PPTX or PDF"));
    }
    let folder = if has_newer_copy { NEWER_COPY } else { "" };
    let stream = file.open_stream_by_path(&format!("{folder}PowerPoint Document")).map_err(damaged)?;
    let user = file.open_stream_by_path(&format!("{folder}Current User")).unwrap_or_default();
    if u32_at(&user, 12) == Some(ENCRYPTED) {
        return Err(Refusal::password(Format::Ppt));
    }
    let document = Directory::read(&stream, u32_at(&user, 16)).and_then(|directory| presentation(&directory));
    let mut document = document.ok_or(Refusal::damaged(Format::Ppt, "its list of slides is missing"))?;
    if !file.truncated_streams().is_empty() {
        document.warn("It is cut off, and some of its text may be left out.");
    }
    Ok(document)
}

/// A slide, a master, or a slide's notes.
struct Page<'a> {
    id: usize,
    /// This is `None` if the page is listed, but is not in the file.
    record: Option<Record<'a>>,
    /// The texts that the list holds for the page's placeholders. Each is emptied when a shape takes it.
    texts: Vec<Vec<Record<'a>>>,
}

impl Page<'_> {
    fn setting(&self, kind: u16, offset: usize) -> Option<usize> {
        u32_at(self.record?.child(kind)?.data, offset)
    }
}

fn presentation(directory: &Directory<'_>) -> Option<Document> {
    let root = directory.presentation()?;
    let font = |record: Record<'_>| Font::named(&records::wide_text(record.data));
    let fonts = Vec::from_iter(root.descendants(records::FONT).map(font));
    let [slides, mut masters, mut notes] = [SLIDES, MASTERS, NOTES].map(|list| pages(directory, root, list));
    let mut shared_footers = root.children().find(|own| own.kind == records::FOOTERS && own.instance == SLIDE_FOOTERS);
    let mut document = Document::default();
    if slides.iter().filter_map(|slide| slide.record).chain([root]).any(has_automatic_numbers) {
        document.warn("The automatic numbers of its lists are not read.");
    }
    for slide in slides {
        if slide.record.is_none() {
            document.warn("Some of its slides are damaged, and are left out in part.");
        }
        let settings = [12, 16, 20].map(|offset| slide.setting(records::SLIDE_SETTINGS, offset).unwrap_or_default());
        let [master_id, notes_id, flags] = settings;
        let is_hidden = slide.setting(records::SHOW_SETTINGS, 10).is_some_and(|flags| flags & 4 != 0);
        let id = slide.id;
        document
            .add(if is_hidden { SectionKind::HiddenSlide } else { SectionKind::Slide }, blocks(slide, &fonts, true));

        // What the slides have in common is given once, after the first that shows it.
        let mut template = shared_footers.take().map(footers).unwrap_or_default();
        let shows_master = flags & 1 != 0;
        for master in masters.extract_if(.., |master| shows_master && master.id == master_id) {
            template.extend(blocks(master, &fonts, false));
        }
        document.add(SectionKind::Template, template);
        let is_own = |page: &mut Page<'_>| page.id == notes_id || page.setting(records::NOTES_SETTINGS, 0) == Some(id);
        for page in notes.extract_if(.., is_own) {
            document.add(SectionKind::Notes, blocks(page, &fonts, true));
        }
    }
    if root.descendants(records::EMBEDDED_OBJECT).next().is_some() {
        document.warn(EMBEDDED_OBJECTS);
    }
    Some(document)
}

/// Each pattern is the end of a paragraph's mask, perhaps the lack of a picture for its bullet, and then a yes to numbers.
fn has_automatic_numbers(owner: Record<'_>) -> bool {
    const PATTERNS: [&[u8]; 4] =
        [b"\x80\x03\xFF\xFF\x01\0", b"\x80\x02\xFF\xFF\x01\0", b"\0\x03\x01\0", b"\0\x02\x01\0"];
    let mut styles = owner.descendants(records::LATER_TEXT_STYLES);
    styles.any(|style| PATTERNS.iter().any(|pattern| memchr::memmem::find(style.data, pattern).is_some()))
}

/// In a list, each page's entry is followed by the records of its texts.
fn pages<'a>(directory: &Directory<'a>, root: Record<'a>, instance: usize) -> Vec<Page<'a>> {
    let mut pages: Vec<Page<'a>> = Vec::new();
    let lists = root.children().filter(|list| list.kind == records::LIST && list.instance == instance);
    for record in lists.flat_map(Record::children) {
        match (record.kind, pages.last_mut()) {
            (records::LIST_ENTRY, _) => pages.push(Page {
                id: u32_at(record.data, 12).unwrap_or_default(),
                record: u32_at(record.data, 0).and_then(|id| directory.get(id)),
                texts: Vec::new(),
            }),
            (records::TEXT_START, Some(page)) => page.texts.push(vec![record]),
            (_, Some(page)) => {
                if let Some(text) = page.texts.last_mut() {
                    text.push(record);
                }
            }
            (_, None) => {}
        }
    }
    pages
}

/// A master's placeholders hold only prompts such as "Click to edit", and are not wanted.
fn blocks(page: Page<'_>, fonts: &[Font], with_placeholders: bool) -> Vec<Block> {
    let mut shapes = Shapes { fonts, texts: page.texts, with_placeholders };
    let mut blocks = page.record.map(|record| shapes.blocks(record)).unwrap_or_default();
    if with_placeholders {
        blocks.extend(shapes.texts.iter().flat_map(|own| text::paragraphs(own, fonts)));
    }
    blocks.sort_by_key(|block| !block.is_heading());
    blocks
}

struct Shapes<'a> {
    fonts: &'a [Font],
    texts: Vec<Vec<Record<'a>>>,
    with_placeholders: bool,
}

impl Shapes<'_> {
    fn blocks(&mut self, parent: Record<'_>) -> Vec<Block> {
        let mut blocks = Vec::new();
        for record in parent.children() {
            match record.kind {
                records::GROUP if is_table(record) => blocks.push(Block::Table(self.table(record))),
                records::SHAPE if !self.with_placeholders && record.descendants(records::PLACEHOLDER).count() > 0 => {}
                records::SHAPE_TEXT => {
                    let index = record.child(records::TEXT_REFERENCE).and_then(|reference| u32_at(reference.data, 0));
                    blocks.extend(match index.and_then(|index| self.texts.get_mut(index)) {
                        Some(listed) => text::paragraphs(&std::mem::take(listed), self.fonts),
                        None => text::paragraphs(&Vec::from_iter(record.children()), self.fonts),
                    });
                }
                records::SHAPE_PROPERTIES => {
                    let word_art = property(record, WORD_ART_PROPERTY).map(records::wide_text);
                    blocks.extend(word_art.map(|text| Block::of(vec![Inline::plain(text)])));
                }
                records::FOOTERS if self.with_placeholders => blocks.extend(footers(record)),
                records::COMMENT => {
                    let text = vec![Block::of(vec![Inline::plain(record.string(1))])];
                    let comment = Aside { kind: AsideKind::Comment, author: record.string(0), blocks: text };
                    blocks.push(Block::of(vec![Inline::Aside(comment)]));
                }
                _ => blocks.extend(self.blocks(record)),
            }
        }
        blocks
    }

    /// A table is a group of rectangles and lines, so its rows and columns follow from where the rectangles are.
    fn table(&mut self, group: Record<'_>) -> Table {
        let mut rows = BTreeMap::<i32, Vec<(i32, Vec<Block>)>>::new();
        for shape in group.children() {
            let place = shape.child(records::PLACE_IN_GROUP).map(|place| place.data).unwrap_or_default();
            let [left, top, right, bottom] = [0, 4, 8, 12].map(|at| u32_at(place, at).unwrap_or_default() as i32);
            let blocks = self.blocks(shape);
            if (left != right && top != bottom) || !blocks.is_empty() {
                rows.entry(top).or_default().push((left, blocks));
            }
        }
        let mut edges = Vec::from_iter(rows.values().flatten().map(|(left, _)| *left));
        edges.sort_unstable();
        edges.dedup();
        let mut table = Table { rows: Vec::new() };
        for mut row in rows.into_values() {
            row.sort_by_key(|(left, _)| *left);
            let cell =
                |(left, blocks)| Cell { column: edges.partition_point(|edge| *edge < left), blocks, place: None };
            table.rows.push(row.into_iter().map(cell).collect());
        }
        table
    }
}

fn is_table(group: Record<'_>) -> bool {
    let properties = group.child(records::SHAPE).and_then(|own| own.child(records::MORE_SHAPE_PROPERTIES));
    properties.and_then(|all| property(all, TABLE_PROPERTY)?.first()).is_some_and(|flags| flags & 1 != 0)
}

/// Each of a shape's properties is a key and four bytes. If the key's top bit is set, those are the size of a longer
/// value, and such values follow the list.
fn property(properties: Record<'_>, wanted: u16) -> Option<&[u8]> {
    let (list, mut long_values) = properties.data.split_at_checked(6 * properties.instance)?;
    for entry in list.as_chunks::<6>().0 {
        let key = u16_at(entry, 0)?;
        let mut value = &entry[2..];
        if key & 0x8000 != 0 {
            (value, long_values) = long_values.split_at_checked(u32_at(entry, 2)?)?;
        }
        if key & 0x3FFF == wanted {
            return Some(value);
        }
    }
    None
}

/// The fixed date, the header and the footer, each if its flags say that it is shown.
fn footers(container: Record<'_>) -> Vec<Block> {
    let flags = container.child(records::FOOTER_SETTINGS).and_then(|own| u16_at(own.data, 2)).unwrap_or_default();
    let shown = [0x05, 0x10, 0x20].into_iter().enumerate().filter(|(_, bits)| flags & bits == *bits);
    shown.map(|(instance, _)| Block::of(vec![Inline::plain(container.string(instance))])).collect()
}
