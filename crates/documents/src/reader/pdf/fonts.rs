//! What a PDF leaves unsaid about its fonts: the letters of an embedded one, and the shapes of one that is not embedded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use hayro::hayro_interpret::font::{FontData, Glyph, OutlineGlyph};
use hayro::hayro_interpret::hayro_cmap::CidFamily;
use skrifa::Font;

use crate::reader::symbols;

/// The files of the fonts that systems come with, best first: those of Windows, of macOS, and of Linux.
const KOREAN: &[&str] =
    &["malgun.ttf", "gulim.ttc", "AppleSDGothicNeo.ttc", "AppleGothic.ttf", NOTO, "NanumGothic.ttf"];
const JAPANESE: &[&str] = &["YuGothR.ttc", "msgothic.ttc", "Arial Unicode.ttf", NOTO];
const SIMPLIFIED_CHINESE: &[&str] = &["msyh.ttc", "simsun.ttc", "Hiragino Sans GB.ttc", NOTO];
const TRADITIONAL_CHINESE: &[&str] = &["msjh.ttc", "mingliu.ttc", "Arial Unicode.ttf", NOTO];
const NOTO: &str = "NotoSansCJK-Regular.ttc";
const MAX_FOLDER_DEPTH: usize = 3;

/// For each embedded font, the letter of each glyph by the font's own table. It serves where the PDF has no table.
#[derive(Default)]
pub struct EmbeddedLetters(HashMap<u128, HashMap<u32, char>>);

impl EmbeddedLetters {
    pub fn of(&mut self, glyph: &Glyph<'_>) -> Option<char> {
        let Glyph::Outline(glyph) = glyph else { return None };
        let letters = self.0.entry(glyph.identifier().font_key()).or_insert_with(|| letters_in_font_of(glyph));
        letters.get(&glyph.glyph_id().to_u32()).copied()
    }
}

fn letters_in_font_of(glyph: &OutlineGlyph) -> HashMap<u32, char> {
    let mut letters = HashMap::new();
    if let Some(font) = glyph.font_data().and_then(|font| Font::new(font.data, 0))
        && !font.charmap().unicode_is_symbol()
        && !font.charmap().unicode_is_mac_roman()
    {
        for (code, id) in font.charmap().unicodes() {
            if let Some(character) = char::from_u32(code)
                && id.to_u32() != 0
            {
                letters.entry(id.to_u32()).or_insert(character);
            }
        }
    }
    letters
}

/// What a private-use code stands for. Word saves the μ of Symbol and the boxes of Wingdings as such codes.
pub fn symbol(glyph: &Glyph<'_>, code: char) -> String {
    let name = match glyph {
        Glyph::Outline(glyph) => glyph.font_data().and_then(|font| font.postscript_name),
        Glyph::Type3(_) => None,
    };
    let name = name.unwrap_or_default();
    let family = match name.split(['-', ',']).next().unwrap_or_default() {
        "SymbolMT" => "Symbol",
        "Wingdings2" => "Wingdings 2",
        "Wingdings3" => "Wingdings 3",
        family => family,
    };
    symbols::Font::named(family).decode(&code.to_string())
}

/// A TrueType font with one glyph, which has no width. It stands in for every font that is not embedded when only the
/// text is wanted. The library would stretch the glyphs of a real one to the widths that the PDF asks for, by a factor
/// that it does not tell, and then nothing could say where a letter ends.
pub fn blank_font() -> FontData {
    /// Each table has a tag and a length, and is all zeros but for one 16-bit number at an offset. Those are the units
    /// to the em, the number of widths, the width, and the number of glyphs.
    const TABLES: [(&[u8; 4], usize, usize, u16); 4] =
        [(b"head", 56, 18, 1000), (b"hhea", 36, 34, 1), (b"hmtx", 4, 0, 0), (b"maxp", 8, 4, 1)];
    let mut font = vec![0, 1, 0, 0, 0, TABLES.len() as u8, 0, 0, 0, 0, 0, 0];
    let tables_start = font.len() + 16 * TABLES.len();
    let mut tables = Vec::new();
    for (tag, length, offset, number) in TABLES {
        font.extend(tag);
        font.extend(
            [0, tables_start + tables.len(), length].into_iter().flat_map(|field| (field as u32).to_be_bytes()),
        );
        let mut table = vec![0; length];
        table[offset..offset + 2].copy_from_slice(&number.to_be_bytes());
        tables.extend(table);
    }
    font.extend(tables);
    Arc::new(font)
}

/// A font of this computer for a collection of letters. One that names no language gets a Korean font, which has Latin
/// letters too.
pub fn system_font(family: &CidFamily) -> Option<FontData> {
    let names = match family {
        CidFamily::AdobeJapan1 => JAPANESE,
        CidFamily::AdobeGB1 => SIMPLIFIED_CHINESE,
        CidFamily::AdobeCNS1 => TRADITIONAL_CHINESE,
        CidFamily::AdobeKorea1 | CidFamily::AdobeIdentity | CidFamily::Custom { .. } => KOREAN,
    };
    let mut files = Vec::new();
    for folder in font_folders() {
        add_files(&folder, MAX_FOLDER_DEPTH, &mut files);
    }
    for name in names {
        let found = files.iter().find(|file| file.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)));
        if let Some(Ok(bytes)) = found.map(fs::read) {
            return Some(Arc::new(bytes));
        }
    }
    None
}

fn font_folders() -> Vec<PathBuf> {
    if cfg!(windows) {
        Vec::from_iter(env::var_os("SystemRoot").map(|root| Path::new(&root).join("Fonts")))
    } else if cfg!(target_os = "macos") {
        vec!["/System/Library/Fonts".into(), "/Library/Fonts".into()]
    } else {
        vec!["/usr/share/fonts".into(), "/usr/local/share/fonts".into()]
    }
}

fn add_files(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_files(&entry.path(), depth - 1, files);
        } else {
            files.push(entry.path());
        }
    }
}
