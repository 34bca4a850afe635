//! What a page draws: its letters and its straight lines. Positions are in points from the top left corner of the page
//! as it is shown, so a page that is stored sideways needs no more thought.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    self, BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, InterpreterWarning, RectExt, RenderContent, SoftMask, TransformExt,
};
use hayro::hayro_syntax::content::TypedIter;
use hayro::hayro_syntax::object::{Dict, Object, Stream};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Line, PathEl, PathSeg, Point, Rect, Shape, Vec2};

use super::annotations::text_at;
use super::fonts::{self, EmbeddedLetters};
use super::right_to_left::is_right_to_left;

/// The library measures a glyph in thousandths of the font's size.
const GLYPH_UNITS: f64 = 1000.0;
/// A filled shape that is no thicker than this many points is a line.
const MAX_LINE_THICKNESS: f64 = 3.0;
/// The library stops without a word where it cannot parse a page. So a mark with this tag is put at the page's end, and
/// shows whether it got there.
const END_TAG: &str = "OnputerEnd";

#[derive(Clone, Copy)]
pub struct Letter {
    /// It is U+FFFD if the font does not say which letter it draws.
    pub character: char,
    /// Where the letter starts, on its baseline.
    pub origin: Point,
    pub width: f64,
    pub size: f64,
    /// The direction of writing, in degrees clockwise from the usual one.
    pub angle: i16,
}

#[derive(Default)]
pub struct Drawing {
    pub height: f64,
    /// They are in the order in which they are drawn.
    pub letters: Vec<Letter>,
    pub lines: Vec<Line>,
    pub unknown_letters: usize,
    /// How many letters are taken to be what their codes are in ASCII.
    pub guessed_letters: usize,
    /// The area of the pictures over that of the page.
    pub picture_coverage: f64,
    pub has_graphics: bool,
    pub is_damaged: bool,
}

/// Runs the pages of one document, which share their fonts.
#[derive(Default)]
pub struct Interpreter<'a> {
    cache: InterpreterCache<'a>,
    embedded_letters: EmbeddedLetters,
}

struct Recorder<'r> {
    drawing: Drawing,
    embedded_letters: &'r mut EmbeddedLetters,
    paper: Rect,
    /// For each span of marked content that is open: where its letters start, and the text that they stand for, if the
    /// file says so.
    open_spans: Vec<(usize, Option<String>)>,
    has_reached_end: bool,
}

impl Letter {
    pub fn is_unknown(&self) -> bool {
        self.character == char::REPLACEMENT_CHARACTER
    }
}

impl Drawing {
    pub fn is_mostly_unknown(&self) -> bool {
        let doubtful = self.unknown_letters + self.guessed_letters;
        doubtful > 0 && 2 * doubtful > self.known_letters() + self.unknown_letters
    }

    pub fn known_letters(&self) -> usize {
        self.letters.iter().filter(|letter| !letter.character.is_whitespace() && !letter.is_unknown()).count()
    }
}

impl<'a> Interpreter<'a> {
    pub fn draw(&mut self, page: &Page<'a>) -> Drawing {
        let has_bad_font = Arc::new(AtomicBool::new(false));
        let sink = has_bad_font.clone();
        let settings = InterpreterSettings {
            font_resolver: Arc::new(|_| Some((fonts::blank_font(), 0))),
            warning_sink: Arc::new(move |warning| {
                sink.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Ordering::Relaxed);
            }),
            render_content: RenderContent::ANNOTATIONS,
            ..InterpreterSettings::default()
        };
        let transform = page.initial_transform(true).to_kurbo();
        let shown = transform.transform_rect_bbox(page.intersected_crop_box().to_kurbo());
        let mut context = Context::new(transform, shown, &self.cache, page.xref(), settings);
        let mut recorder = Recorder {
            drawing: Drawing { height: shown.height(), ..Drawing::default() },
            embedded_letters: &mut self.embedded_letters,
            paper: transform.transform_rect_bbox(page.media_box().to_kurbo()),
            open_spans: Vec::new(),
            has_reached_end: false,
        };
        let (content, is_whole) = content_of(page);
        hayro_interpret::interpret(TypedIter::new(&content), page.resources(), &mut context, &mut recorder);
        hayro_interpret::interpret_page(page, &mut context, &mut recorder);

        let mut drawing = recorder.drawing;
        drawing.is_damaged = !is_whole || !recorder.has_reached_end || has_bad_font.load(Ordering::Relaxed);
        drawing.picture_coverage /= shown.area().max(1.0);
        drawing.unknown_letters = drawing.letters.iter().filter(|letter| letter.is_unknown()).count();
        drawing
    }
}

/// The page's instructions, and whether all of them could be unpacked.
fn content_of(page: &Page<'_>) -> (Vec<u8>, bool) {
    let streams: Vec<Option<Stream<'_>>> = match page.raw().get::<Object<'_>>("Contents") {
        Some(Object::Array(parts)) => {
            let mut streams = Vec::from_iter(parts.filter_iter().map(Some));
            streams.resize(parts.raw_iter().count(), None);
            streams
        }
        Some(Object::Stream(stream)) => vec![Some(stream)],
        _ if page.raw().get_ref("Contents").is_some() => vec![None],
        _ => Vec::new(),
    };
    let mut content = Vec::new();
    let mut is_whole = true;
    for stream in streams {
        match stream.and_then(|stream| stream.decoded_data().ok()) {
            Some(bytes) => content.extend_from_slice(&bytes),
            None => is_whole = false,
        }
        content.push(b'\n');
    }
    content.extend(format!("n /{END_TAG} BMC EMC").bytes());
    (content, is_whole)
}

impl Recorder<'_> {
    /// Adds the letters that one glyph stands for, which share its width.
    fn push_letters(&mut self, text: &str, glyph: Letter) {
        let mut characters = Vec::from_iter(text.chars());
        if text.contains(is_right_to_left) {
            characters.reverse();
        }
        let width = glyph.width / characters.len() as f64;
        let step = Vec2::from_angle(f64::from(glyph.angle).to_radians()) * width;
        for (index, character) in characters.into_iter().enumerate() {
            self.push_letter(Letter { character, origin: glyph.origin + step * index as f64, width, ..glyph });
        }
    }

    fn push_letter(&mut self, mut letter: Letter) {
        if letter.character.is_control() && !letter.character.is_whitespace() {
            letter.character = char::REPLACEMENT_CHARACTER;
        }
        self.drawing.letters.push(letter);
    }

    /// The bitmap fonts of older TeX name no letters, but keep them at their places in ASCII.
    fn guess(&mut self, glyph: &Glyph<'_>) -> Option<char> {
        let Glyph::Type3(glyph) = glyph else { return None };
        let character = char::from_u32(glyph.char_code()).filter(char::is_ascii_graphic)?;
        self.drawing.guessed_letters += 1;
        Some(character)
    }

    fn push_shape(&mut self, shape: &[PathEl], transform: Affine) {
        let bounds = transform.transform_rect_bbox(shape.bounding_box());
        let middle = bounds.center();
        if bounds.height() <= MAX_LINE_THICKNESS && bounds.width() > bounds.height() {
            self.drawing.lines.push(Line::new((bounds.x0, middle.y), (bounds.x1, middle.y)));
        } else if bounds.width() <= MAX_LINE_THICKNESS {
            self.drawing.lines.push(Line::new((middle.x, bounds.y0), (middle.x, bounds.y1)));
        }
    }
}

/// The direction in which a run is written. Text that is only a little askew, as recognized in a scan, counts as straight.
fn angle_of(direction: Vec2) -> i16 {
    let degrees = direction.atan2().to_degrees();
    let straight = (degrees / 90.0).round() * 90.0;
    let angle = if (degrees - straight).abs() <= 5.0 { straight } else { degrees.round() };
    (angle as i16).rem_euclid(360)
}

fn advance_of(glyph: &Glyph<'_>) -> f64 {
    let advance = match glyph {
        Glyph::Outline(glyph) => glyph.advance_width(),
        Glyph::Type3(glyph) => glyph.advance_width(),
    };
    advance.map_or(0.0, f64::from)
}

/// The height of a run's letters, in glyph units. A Type 3 font has a scale of its own choosing, so if its widths show
/// that this is not the usual one, they are all there is to go by.
fn height_of(run: &GlyphRun<'_, '_>) -> f64 {
    let Some(Glyph::Type3(_)) = run.glyphs().first().map(|glyph| &**glyph) else { return GLYPH_UNITS };
    let widest = run.glyphs().iter().map(|glyph| advance_of(glyph)).fold(0.0, f64::max);
    if widest == 0.0 || (0.15..2.0).contains(&(widest / GLYPH_UNITS)) { GLYPH_UNITS } else { widest * 1.5 }
}

impl<'a> Device<'a> for Recorder<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let (across, up) = (Vec2::new(a, b), Vec2::new(c, d));
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let (angle, scale) = (angle_of(if is_vertical { -up } else { across }), across.length());
        // A slanted letter is no taller for its slant.
        let size = across.cross(up).abs() / scale * height_of(run);
        if !size.is_normal() {
            return;
        }
        let paper = self.paper.inflate(size, size);
        for glyph in run.glyphs() {
            let origin = props.transform * glyph.transform().translation().to_point();
            if !paper.contains(origin) {
                continue;
            }
            let width = if is_vertical { size } else { advance_of(glyph) * scale };
            let letter = |character| Letter { character, origin, width, size, angle };
            match glyph.as_unicode() {
                Some(BfString::Char(code @ '\u{f020}'..='\u{f0ff}')) => {
                    self.push_letters(&fonts::symbol(glyph, code), letter(' '));
                }
                // Hancom writes this code for any of its own characters, such as a number in a square.
                Some(BfString::Char('\u{f000}')) | None => {
                    let character = self.embedded_letters.of(glyph).or_else(|| self.guess(glyph));
                    self.push_letter(letter(character.unwrap_or(char::REPLACEMENT_CHARACTER)));
                }
                Some(BfString::Char(character)) => self.push_letter(letter(character)),
                Some(BfString::String(text)) => self.push_letters(&text, letter(' ')),
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        if matches!(mode, DrawMode::Fill(_)) {
            for shape in path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_))) {
                if matches!(shape[0], PathEl::MoveTo(_)) {
                    self.push_shape(shape, props.transform);
                }
            }
        } else {
            for segment in path.segments() {
                if let PathSeg::Line(line) = segment {
                    self.drawing.lines.push(props.transform * line);
                }
            }
        }
        // Many programs fill even an empty page with a white rectangle, which has five elements.
        self.drawing.has_graphics |= path.elements().len() > 5;
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.drawing.picture_coverage += props.transform.determinant().abs() * pixels;
        self.drawing.has_graphics = true;
    }

    fn begin_marked_content(&mut self, tag: &[u8], properties: Option<&Dict<'_>>) {
        self.has_reached_end |= tag == END_TAG.as_bytes();
        let actual_text = properties.and_then(|properties| text_at(properties, "ActualText"));
        self.open_spans.push((self.drawing.letters.len(), actual_text));
    }

    fn end_marked_content(&mut self) {
        let Some((start, Some(text))) = self.open_spans.pop() else { return };
        let Some(&first) = self.drawing.letters.get(start) else { return };
        let direction = Vec2::from_angle(f64::from(first.angle).to_radians());
        let ends =
            self.drawing.letters.drain(start..).map(|last| (last.origin - first.origin).dot(direction) + last.width);
        let width = ends.fold(0.0, f64::max);
        self.push_letters(&text, Letter { width, ..first });
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_clip_rect(&mut self, _: &Rect) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
