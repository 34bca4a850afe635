//! A picture as it goes into a document: checked, upright, and no finer than a page needs.

use std::io::Cursor;

use image::ImageFormat;

use crate::Refusal;
use crate::reader::picture;

const MAX_PICTURE_BYTES: usize = 4 * 1024 * 1024;
/// A picture that is not scaled down has the size that it has on a screen, at 96 pixels an inch.
const POINTS_PER_PIXEL: f64 = 0.75;
/// A picture may take this share of the text's height, so that it seldom leaves half a page empty before it.
pub const MAX_HEIGHT_SHARE: f64 = 0.6;
pub const EMUS_PER_POINT: f64 = 12_700.0;

pub struct Picture {
    pub bytes: Vec<u8>,
    pub mime_type: String,
    pub pixels: (u32, u32),
}

impl Picture {
    pub fn of(bytes: &[u8]) -> Result<Self, Refusal> {
        use ImageFormat::{Gif, Jpeg, Png, WebP};
        let Ok(format @ (Png | Jpeg | Gif | WebP)) = image::guess_format(bytes) else {
            return Err(Refusal::Argument("is no PNG, JPEG, GIF or WebP, so it cannot be shown".to_owned()));
        };
        let (facts, bytes) = picture::fit(bytes.to_vec(), MAX_PICTURE_BYTES)?;
        if facts.mime_type != WebP.to_mime_type() {
            return Ok(Self { bytes, mime_type: facts.mime_type, pixels: facts.size });
        }
        // Hancom and all but the newest Office cannot show a WebP.
        let mut png = Cursor::new(Vec::new());
        let written =
            image::load_from_memory_with_format(&bytes, format).and_then(|image| image.write_to(&mut png, Png));
        written.map_err(|cause| Refusal::damaged("WEBP", cause))?;
        Self::of(png.get_ref())
    }

    pub fn extension(&self) -> &str {
        if self.mime_type == "image/jpeg" { "jpg" } else { self.mime_type.trim_start_matches("image/") }
    }

    /// Its width and height in points, within those given.
    pub fn size_within(&self, max_width: f64, max_height: f64) -> (f64, f64) {
        let (width, height) = (f64::from(self.pixels.0), f64::from(self.pixels.1));
        let scale = POINTS_PER_PIXEL.min(max_width.max(1.0) / width).min(max_height.max(1.0) / height);
        ((width * scale).max(0.1), (height * scale).max(0.1))
    }
}
