//! Checking an image, turning it upright, and bringing it down to what chats accept.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage, imageops};

use crate::protocol::Answer;
use crate::{PictureFacts, Refusal};

pub const MAX_SIDE_PIXELS: u32 = 2000;
/// This many million pixels, at four bytes each, fit the memory cap with room to spare.
const MAX_MILLION_PIXELS: u64 = 210;
/// These qualities are tried in turn. Below the last, a smaller image is easier to read than a coarser one.
const JPEG_QUALITIES: [u8; 3] = [88, 70, 50];

pub fn fit(bytes: Vec<u8>, max_bytes: usize) -> Answer<PictureFacts> {
    let format = image::guess_format(&bytes).map_err(|cause| Refusal::damaged("image", cause))?;
    let name = format!("{format:?}").to_uppercase();
    let damaged = |cause| Refusal::damaged(&name, cause);
    if format == ImageFormat::Jpeg && is_cut_jpeg(&bytes) {
        return Err(Refusal::damaged(&name, "it is cut off"));
    }
    let mut reader = ImageReader::with_format(Cursor::new(&bytes[..]), format);
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_MILLION_PIXELS * 1_000_000 {
        return Err(Refusal::TooManyPixels { format: name, width, height, limit: MAX_MILLION_PIXELS });
    }
    // A faulty note of the orientation does not spoil the picture.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;

    let is_too_large = width.max(height) > MAX_SIDE_PIXELS;
    if !is_too_large && orientation == Orientation::NoTransforms && bytes.len() < max_bytes {
        return Ok(Encoded { format, size: (width, height), bytes }.with_facts((width, height)));
    }
    if is_too_large {
        image = image.thumbnail(MAX_SIDE_PIXELS, MAX_SIDE_PIXELS);
    }
    image.apply_orientation(orientation);
    let original_size = if swaps_sides(orientation) { (height, width) } else { (width, height) };
    Ok(encode(&image, format, max_bytes).map_err(damaged)?.with_facts(original_size))
}

/// Encodes an image that was drawn here.
pub fn fit_pixels(image: RgbImage, max_bytes: usize) -> Answer<PictureFacts> {
    let size = image.dimensions();
    let encoded = encode(&image.into(), ImageFormat::Png, max_bytes);
    Ok(encoded.map_err(|cause| Refusal::damaged("image", cause))?.with_facts(size))
}

/// Whether a JPEG lacks its end, in which case the decoder would fill the rest with grey. The segments before the
/// picture are passed over, since a thumbnail in one of them has an end of its own.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    const END_OF_IMAGE: &[u8] = b"\xFF\xD9";
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xFF, marker @ ..=0xFE, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, END_OF_IMAGE).is_none()
}

fn swaps_sides(orientation: Orientation) -> bool {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
}

struct Encoded {
    format: ImageFormat,
    size: (u32, u32),
    bytes: Vec<u8>,
}

impl Encoded {
    fn with_facts(self, original_size: (u32, u32)) -> (PictureFacts, Vec<u8>) {
        let mime_type = self.format.to_mime_type().to_owned();
        (PictureFacts { mime_type, original_size, size: self.size, page: None }, self.bytes)
    }
}

/// Encodes an image in less than `max_bytes`. PNG keeps the letters of a screenshot sharp, so it comes first for all
/// but photographs.
fn encode(image: &DynamicImage, original: ImageFormat, max_bytes: usize) -> ImageResult<Encoded> {
    let mut bytes = Vec::new();
    if original != ImageFormat::Jpeg {
        image.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() < max_bytes {
            return Ok(Encoded { format: ImageFormat::Png, size: (image.width(), image.height()), bytes });
        }
    }
    let mut opaque = on_white(image);
    loop {
        for quality in JPEG_QUALITIES {
            bytes.clear();
            JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&opaque)?;
            if bytes.len() < max_bytes {
                return Ok(Encoded { format: ImageFormat::Jpeg, size: opaque.dimensions(), bytes });
            }
        }
        let (width, height) = opaque.dimensions();
        opaque = imageops::thumbnail(&opaque, (width * 3 / 4).max(1), (height * 3 / 4).max(1));
    }
}

/// JPEG has no transparency, and dropping it would turn a clear background black.
fn on_white(image: &DynamicImage) -> RgbImage {
    let source = image.to_rgba8();
    RgbImage::from_fn(source.width(), source.height(), |x, y| {
        let [red, green, blue, alpha] = source.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}
