//! Edits of texts and presentations. An edit names what the reader shows, and the reader says where that is in the XML.
//!
//! Reading a long document anew for each edit would take minutes. So edits are planned against one reading for as long
//! as none depends on what an earlier one changed, and such a batch is then made, read back and proven together.

mod cells;
mod delete;
mod draft;
mod editor;
mod hancom;
mod insert;
mod leftovers;
mod lines;
mod markup;
mod outline;
mod proof;
mod replace;
mod report;
mod rows;
mod set;
mod slides;
mod word;
mod word_fields;

use std::io;
use std::time::Instant;

use super::EditFailure;
use crate::limits::WORK_TIME;
use crate::protocol::Answer;
use crate::reader::model::Document;
use crate::reader::package::{Package, parse_xml};
use crate::reader::source::readable_xml;
use crate::{Edit, EditProblem, EditReport, Format, Refusal};
use draft::Draft;
use editor::{Editor, Reading};
use lines::Lines;
use markup::{Markup, Protection};
use outline::Outline;

type Outcome<T = ()> = Result<T, EditFailure>;

pub fn apply(bytes: &[u8], format: Format, edits: &[Edit]) -> Answer<EditReport> {
    let markup: &dyn Markup = match format {
        Format::Docx => &word::Word,
        Format::Hwpx => &hancom::Hancom,
        _ => &slides::Slides,
    };
    let damaged = |cause| Refusal::damaged(format, cause);
    // The rest of the reader's time is for the last batch, and for packing the file.
    let deadline = Instant::now() + WORK_TIME * 4 / 5;
    let mut package = Package::open(bytes).map_err(damaged)?;
    let protection = markup.protection(&package).map_err(|failure| failure.into_refusal(format, 0))?;
    let job = Job { format, markup, protection, edits };
    let mut document = markup.read(package.clone()).map_err(damaged)?;
    let old_text = lines::text_of(&document, format);
    let original = package.clone();
    let parts = Vec::from_iter(Outline::of(&document).parts().into_iter().map(str::to_owned));
    let mut warnings = Vec::new();
    let (mut done, mut most) = (0, edits.len());
    while done < edits.len() {
        if done > 0 && Instant::now() > deadline {
            let message = "the time ran out, and nothing was written; send the edits from here on in a second call";
            return Err(Refusal::Edit { index: done, problem: EditProblem::Argument(message.to_owned()) });
        }
        let (count, mut draft) = job.plan(&package, &document, done, most)?;
        let unproven = |cause: io::Error| Refusal::Unproven(cause.to_string());
        let changed = markup.read(draft.package.clone()).map_err(unproven)?;
        proof::check(&document, &changed, &draft).map_err(Refusal::Unproven)?;
        if draft.expected_line_count.is_some_and(|count| count != lines::text_of(&changed, format).lines().count()) {
            // An edit moved lines in a way that was not foreseen, so a later one may have meant another line.
            most = count / 2;
            continue;
        }
        warnings.append(&mut draft.warnings);
        (package, document, done, most) =
            (draft.package, changed, done + count, most.saturating_mul(2).min(edits.len()));
    }
    if !package.is_changed() {
        return Ok((EditReport { changes: Vec::new(), warnings }, bytes.to_vec()));
    }
    let new_text = lines::text_of(&document, format);
    leftovers::remove(&original, &mut package, &parts, format).map_err(damaged)?;
    markup.renew_previews(&mut package, &new_text).map_err(damaged)?;
    warnings.dedup();
    Ok((EditReport { changes: report::changes(&old_text, &new_text), warnings }, package.to_zip().map_err(damaged)?))
}

struct Job<'a> {
    format: Format,
    markup: &'a dyn Markup,
    protection: Protection,
    edits: &'a [Edit],
}

impl Job<'_> {
    /// Makes a batch of up to `most` edits, starting with `first`. Gives their count, and a draft with the new package.
    fn plan<'p>(
        &self,
        package: &Package<'p>,
        document: &Document,
        first: usize,
        most: usize,
    ) -> Result<(usize, Draft<'p>), Refusal> {
        let damaged = |cause| Refusal::damaged(self.format, cause);
        let outline = Outline::of(document);
        let lines = Lines::of(document, &outline, self.format);
        let mut texts = Vec::new();
        for part in outline.parts() {
            texts.push((part, readable_xml(package, part).map_err(damaged)?));
        }
        let trees = texts.iter().map(|(part, xml)| Ok((*part, parse_xml(xml)?))).collect::<io::Result<_>>();
        let (markup, protection) = (self.markup, self.protection);
        let reading = Reading { markup, protection, outline, lines, trees: trees.map_err(damaged)? };

        let mut batch = Draft::new(package.clone());
        let mut count = 0;
        for edit in self.edits[first..].iter().take(most) {
            match Editor::plan(&reading, &batch, edit) {
                Ok(draft) if count == 0 || batch.admits(&draft) => batch.add(draft, count > 0, reading.lines.count()),
                Err(failure) if count == 0 => return Err(failure.into_refusal(self.format, first)),
                // The edit starts the next batch, where it sees what these have done.
                _ => break,
            }
            count += 1;
        }
        for (part, mut splices) in std::mem::take(&mut batch.splices) {
            let tree = &reading.trees[part.as_str()];
            let xml = markup
                .finish_part(tree.root_element(), &mut splices)
                .and_then(|()| splices.applied_to(tree.input_text()));
            let xml = xml.map_err(|cause| Refusal::Unproven(cause.to_string()))?;
            if xml != tree.input_text() {
                batch.package.put_text(&part, xml);
            }
        }
        Ok((count, batch))
    }
}

fn argument<T>(message: impl Into<String>) -> Outcome<T> {
    Err(EditProblem::Argument(message.into()).into())
}

fn not_found<T>(message: impl Into<String>) -> Outcome<T> {
    Err(EditProblem::TargetNotFound(message.into()).into())
}

fn not_safe<T>(message: impl Into<String>) -> Outcome<T> {
    Err(EditProblem::Unsafe(message.into()).into())
}
