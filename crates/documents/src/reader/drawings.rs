//! What the library leaves out of a slide: SmartArt, and of a chart its titles, its points and its groups of
//! categories.

use std::mem;

use undoc::OoxmlContainer;

use super::Writer;
use super::markup::{self, Element, Piece};

const PRESENTATION: &str = "ppt/presentation.xml";
/// A chart has a point for each row of a sheet at most.
const MAX_COLUMN: usize = 1 << 20;
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// The names of the slides' parts, in the order in which they are shown.
pub fn slides(container: &OoxmlContainer) -> undoc::Result<Vec<String>> {
    let relationships = container.read_optional_relationships_for_part(PRESENTATION)?;
    let mut names = Vec::new();
    markup::walk(&container.read_xml(PRESENTATION)?, |piece, _| {
        if let Piece::Start(element) = piece
            && element.name == "sldId"
            && let Some(slide) = element.attributes("id").find_map(|id| relationships.get(&id))
        {
            names.push(OoxmlContainer::resolve_path(PRESENTATION, &slide.target));
        }
    })?;
    Ok(names)
}

pub fn write(container: &OoxmlContainer, slide: &str, writer: &mut Writer) -> undoc::Result<()> {
    let relationships = container.read_optional_relationships_for_part(slide)?;
    for kind in ["diagramData", "chart"] {
        let related = relationships.get_by_type(&format!("{RELATIONSHIPS}/{kind}"));
        let mut parts = Vec::from_iter(related.iter().map(|part| OoxmlContainer::resolve_path(slide, &part.target)));
        parts.sort();
        for part in parts {
            write_part(&container.read_xml_optional(&part)?.unwrap_or_default(), writer)?;
        }
    }
    Ok(())
}

fn write_part(xml: &str, writer: &mut Writer) -> undoc::Result<()> {
    let mut drawing = Drawing::default();
    markup::walk(xml, |piece, source| match piece {
        Piece::Start(element) => drawing.start(element),
        Piece::End(name) => drawing.end(name, writer),
        Piece::Text if drawing.is_in_text => drawing.text += source,
        Piece::Text => {}
    })?;
    Ok(())
}

/// The state of a walk through a chart or a diagram.
#[derive(Default)]
struct Drawing {
    /// The paragraph or the value that is being read, with its escapes.
    text: String,
    is_in_text: bool,
    /// The column of the point that is being read. Points cannot simply be counted, since a blank one is not stored.
    column: usize,
    /// The values of the list that is being read, each with its column.
    values: Vec<(usize, String)>,
    series_name: String,
    /// The groups of categories that have been written. Each series repeats them, and they are wanted only once.
    groups: Vec<Vec<(usize, String)>>,
}

impl Drawing {
    fn start(&mut self, element: &Element<'_>) {
        match element.name {
            "t" | "v" => self.is_in_text = true,
            // SmartArt wraps its paragraphs in a `t` too, and that one holds no text of its own.
            "p" => {
                self.text.clear();
                self.is_in_text = false;
            }
            "br" => self.text.push(' '),
            "pt" => self.column = element.number("idx").unwrap_or(self.values.len()).min(MAX_COLUMN),
            "ser" => self.series_name.clear(),
            "tx" | "xVal" | "yVal" | "bubbleSize" | "lvl" => self.values.clear(),
            _ => {}
        }
    }

    fn end(&mut self, name: &str, writer: &mut Writer) {
        match name {
            "t" => self.is_in_text = false,
            "p" => writer.paragraph(0, &self.take_text()),
            "v" => {
                self.is_in_text = false;
                let value = self.take_text();
                self.values.push((self.column, value));
            }
            "tx" if self.series_name.is_empty() => {
                let words: Vec<_> = self.values.drain(..).map(|(_, word)| word).collect();
                self.series_name = words.join(" ");
            }
            "xVal" | "yVal" | "bubbleSize" => {
                let labels = [self.series_name.clone(), name.trim_end_matches("Val").to_owned()];
                let first_column = labels.len();
                let points = self.values.drain(..).map(|(column, value)| (first_column + column, value));
                writer.table_row(labels.into_iter().enumerate().chain(points));
            }
            "lvl" if !self.groups.contains(&self.values) => {
                self.groups.push(self.values.clone());
                writer.table_row(self.values.drain(..));
            }
            _ => {}
        }
    }

    fn take_text(&mut self) -> String {
        markup::unescaped(mem::take(&mut self.text))
    }
}
