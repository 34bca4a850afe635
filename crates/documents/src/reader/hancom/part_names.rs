//! The parts of an HWPX, as Hancom names them.

use crate::reader::package::Package;

pub const MANIFEST: &str = "Contents/content.hpf";
pub const HEADER: &str = "Contents/header.xml";
pub const PREVIEW_TEXT: &str = "Preview/PrvText.txt";
pub const PREVIEW_PICTURE: &str = "Preview/PrvImage.png";

/// The sections that a file has under their usual names, in order.
pub fn usual_sections(package: &Package<'_>) -> Vec<String> {
    (0..).map(|index| format!("Contents/section{index}.xml")).take_while(|name| package.has(name)).collect()
}
