//! What the library leaves out of a slide: SmartArt, and of a chart its titles, its points and its groups of categories.

use std::mem;

use undoc::OoxmlContainer;

use super::{
    Writer,
    markup::{self, Piece},
};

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
    let (mut text, mut is_in_text) = (String::new(), false);
    let (mut values, mut series, mut groups) = (Vec::new(), String::new(), Vec::new());
    // A point that is blank is not stored.
    let mut column = 0;
    let take = |text: &mut String| markup::unescaped(mem::take(text));
    markup::walk(xml, |piece, source| match piece {
        Piece::Start(element) => match element.name {
            "t" | "v" => is_in_text = true,
            // SmartArt keeps its paragraphs in a `t` too.
            "p" => (text, is_in_text) = (String::new(), false),
            "br" => text.push(' '),
            "pt" => column = element.number("idx").unwrap_or(values.len()).min(MAX_COLUMN),
            "ser" => series.clear(),
            "tx" | "xVal" | "yVal" | "bubbleSize" | "lvl" => values.clear(),
            _ => {}
        },
        Piece::Text if is_in_text => text += source,
        Piece::End("t") => is_in_text = false,
        Piece::End("p") => writer.paragraph(0, &take(&mut text)),
        Piece::End("v") => {
            is_in_text = false;
            values.push((column, take(&mut text)));
        }
        Piece::End("tx") if series.is_empty() => {
            series = Vec::from_iter(values.drain(..).map(|(_, name)| name)).join(" ")
        }
        Piece::End(name @ ("xVal" | "yVal" | "bubbleSize")) => {
            let labels = [series.clone(), name.trim_end_matches("Val").to_owned()];
            let points = values.drain(..).map(|(column, value)| (column + labels.len(), value));
            writer.table_row(labels.clone().into_iter().enumerate().chain(points));
        }
        // Each series repeats them.
        Piece::End("lvl") if !groups.contains(&values) => {
            groups.push(values.clone());
            writer.table_row(values.drain(..));
        }
        Piece::End(_) | Piece::Text => {}
    })?;
    Ok(())
}
