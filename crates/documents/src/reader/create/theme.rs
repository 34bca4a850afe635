//! How a document looks where no template says otherwise. Colours are red, green and blue in hex.

pub const ACCENT: &str = "1F3864";
pub const HEADER_FILL: &str = "DEE6F2";
pub const PALE_FILL: &str = "F2F2F2";
pub const LINE: &str = "A6A6A6";
pub const LINK: &str = "0563C1";

/// Every Windows has both fonts.
pub fn font_name(is_korean: bool) -> &'static str {
    if is_korean { "맑은 고딕" } else { "Calibri" }
}

/// How much larger than the body's text a heading is. The title has the level 0.
pub fn heading_scale(level: usize) -> f64 {
    match level {
        0 => 1.9,
        1 => 1.3,
        2 => 1.1,
        _ => 1.0,
    }
}
