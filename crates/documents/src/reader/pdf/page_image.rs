//! A page as an image, and what that image lacks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro::hayro_interpret::font::{FontData, FontQuery, Glyph, GlyphRun, OutlineGlyph};
use hayro::hayro_interpret::hayro_cmap::{BfString, CidFamily};
use hayro::hayro_interpret::{
    self, BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Rect};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::RgbImage;
use parking_lot::Mutex;
use skrifa::Font;

use super::drawing::Interpreter;
use super::{annotations, catalog, fonts, open};
use crate::protocol::{Answer, PageFacts};
use crate::reader::picture::{self, MAX_SIDE_PIXELS};
use crate::{Format, PictureFacts, Refusal};

/// This gives A4 about 140 dots to the inch, at which small Korean print can be read. A model pays for each pixel.
const MAX_PIXELS: f32 = 2_000_000.0;
/// A small page, such as a receipt, gains nothing from more pixels to a point than this.
const MAX_SCALE: f32 = 4.0;

/// The fonts that stand in for those that are not embedded.
#[derive(Default)]
struct Substitutes {
    system_fonts: HashMap<CidFamily, Option<FontData>>,
    handed_out: Vec<FontData>,
}

/// Looks for letters that the font in use has no shape for. The library would leave a blank, or draw another letter.
struct LetterCheck<'s> {
    substitutes: &'s Mutex<Substitutes>,
    lacks_letters: bool,
}

/// `number` is counted from 1.
pub fn render(bytes: &[u8], number: usize, max_bytes: usize) -> Answer<PictureFacts> {
    let pdf = open(bytes)?;
    let total_pages = pdf.pages().len();
    let page = pdf.pages().get(number.wrapping_sub(1)).ok_or(Refusal::NoSuchPage { total_pages })?;
    let substitutes = Arc::new(Mutex::new(Substitutes::default()));
    let has_failed_part = Arc::new(AtomicBool::new(false));
    let (resolver, sink) = (substitutes.clone(), has_failed_part.clone());
    let settings = InterpreterSettings {
        font_resolver: Arc::new(move |query| Some((resolver.lock().font_for(query), 0))),
        warning_sink: Arc::new(move |warning| {
            // An unchecked box often has no appearance, and needs none.
            let is_harmless = matches!(warning, hayro_interpret::InterpreterWarning::UnresolvedAnnotationAppearance);
            sink.fetch_or(!is_harmless, Ordering::Relaxed);
        }),
        ..InterpreterSettings::default()
    };
    let image = rasterize(page, &settings)?;

    let mut gaps = Vec::new();
    if has_failed_part.load(Ordering::Relaxed) || Interpreter::default().draw(page).is_damaged {
        gaps.push("The page is damaged, and the image lacks some of it.".to_owned());
    }
    if lacks_letters(page, settings, &substitutes) {
        gaps.push(
            "Some letters are blank or wrong in the image, since their font is neither in the file nor on this \
             computer. Read the page's text too."
                .to_owned(),
        );
    }
    if annotations::has_undrawn_text(page, &catalog(&pdf)) {
        gaps.push("The image may lack some filled-in fields or notes. Read the file's text too.".to_owned());
    }
    let (facts, bytes) = picture::fit_pixels(image, max_bytes)?;
    Ok((PictureFacts { page: Some(PageFacts { number, total_pages, gaps }), ..facts }, bytes))
}

fn rasterize<'a>(page: &'a Page<'a>, settings: &InterpreterSettings) -> Result<RgbImage, Refusal> {
    let (width, height) = page.render_dimensions();
    let scale = (MAX_PIXELS / (width * height)).sqrt().min(MAX_SIDE_PIXELS as f32 / width.max(height)).min(MAX_SCALE);
    // Even the thinnest page gets a pixel.
    let size = PixmapSettings { x_scale: scale.max(1.5 / width), y_scale: scale.max(1.5 / height), bg_color: WHITE };
    let pixmap = hayro::render(page, &RenderCache::new(), settings, &RenderSettings::default(), &size);
    let mut colors = Vec::with_capacity(pixmap.data().len() * 3);
    for pixel in pixmap.data() {
        colors.extend_from_slice(&[pixel.r, pixel.g, pixel.b]);
    }
    let image = RgbImage::from_raw(pixmap.width().into(), pixmap.height().into(), colors);
    image.filter(|image| !image.is_empty()).ok_or_else(|| Refusal::damaged(Format::Pdf, "the page has no size"))
}

impl Substitutes {
    fn font_for(&mut self, query: &FontQuery) -> FontData {
        let font = match query {
            FontQuery::Standard(font) => font.get_font_data().0,
            FontQuery::Fallback(wanted) => {
                let family = wanted.character_collection.as_ref().map(|collection| collection.family.clone());
                let family = family.unwrap_or(CidFamily::AdobeIdentity);
                let found = self.system_fonts.entry(family).or_insert_with_key(fonts::system_font).clone();
                found.unwrap_or_else(|| wanted.pick_standard_font().get_font_data().0)
            }
        };
        self.handed_out.push(font.clone());
        font
    }
}

fn lacks_letters(page: &Page<'_>, settings: InterpreterSettings, substitutes: &Mutex<Substitutes>) -> bool {
    if substitutes.lock().handed_out.is_empty() {
        return false;
    }
    let cache = InterpreterCache::new();
    let mut context = Context::new(Affine::IDENTITY, Rect::new(0.0, 0.0, 1.0, 1.0), &cache, page.xref(), settings);
    let mut check = LetterCheck { substitutes, lacks_letters: false };
    hayro_interpret::interpret_page(page, &mut context, &mut check);
    check.lacks_letters
}

impl LetterCheck<'_> {
    fn is_lacking(&self, glyph: &OutlineGlyph) -> bool {
        let character = match glyph.as_unicode() {
            Some(BfString::Char(character)) => Some(character),
            Some(BfString::String(text)) => text.chars().next(),
            None => None,
        };
        if character.is_some_and(|character| character.is_whitespace() || character.is_control()) {
            return false;
        }
        // Only a font with codes of several bytes tells its data when it is a substitute.
        let Some(font) = glyph.font_data() else { return character.is_some() && glyph.glyph_id().to_u32() == 0 };
        if !self.substitutes.lock().handed_out.iter().any(|substitute| Arc::ptr_eq(substitute, &font.data)) {
            return false;
        }
        match (character, Font::new(font.data, 0)) {
            (Some(character), Some(font)) => font.charmap().map_unicode(character).is_none(),
            _ => true,
        }
    }
}

impl<'a> Device<'a> for LetterCheck<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, _: DrawProps<'a>, mode: &DrawMode) {
        if !self.lacks_letters && !matches!(mode, DrawMode::Invisible) {
            self.lacks_letters =
                run.glyphs().iter().any(|glyph| matches!(&**glyph, Glyph::Outline(glyph) if self.is_lacking(glyph)));
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
