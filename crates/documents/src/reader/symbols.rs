//! Fonts that draw something other than the letters they are given. In Symbol, `m` is μ.

/// Each table starts at the space. A code that draws nothing which Unicode has is a space in it.
const SYMBOL: &str = concat!(
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
    "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼                                 ",
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
    "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭ ",
);
/// Where several codes draw nearly the same shape, they share the character that people would type for it.
const WINGDINGS: &str = concat!(
    " ✏✂✁👓🔔📖🕯☎✆✉✉📪📫📬📭📁📂📄📄🗐🗄⌛⌨🖱🖲💻🖴💾💾✇✍",
    "✍✌👌👍👎☜☞☝☟🖐☺😐☹💣☠🏳🚩✈☼💧❄✝✞✝✠✡☪☯ॐ☸♈♉",
    "♊♋♌♍♎♏♐♑♒♓&&●❍■□☐❑❒⬧⧫◆❖⬥☒⮹⌘❀✿❝❞ ",
    "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿❧❧❧❧❧❧❧❧·•",
    "▪○○○◉◎❍▪☐▲✦★✶✴✹✵⯐⌖⟡⌑⯑✪✰🕐🕑🕒🕓🕔🕕🕖🕗🕘",
    "🕙🕚🕛↲↳↰↱⬑⬏⬐⬎❦❦❧❧❧❧❧❧❧❧⌫⌦⮘➢⮙⮛⮈➲⮉⮋←",
    "→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳⬁⬀⬃⬂▭▫✗✓☒☑⊞",
);
/// Office stores a symbol font's codes either as they are, or moved up by this much into the private use area.
const PRIVATE_OFFSET: u32 = 0xF000;

#[derive(Clone, Copy, Default, PartialEq, Eq, strum::Display)]
pub enum Font {
    #[default]
    Ordinary,
    Symbol,
    Wingdings,
    #[strum(to_string = "Wingdings 2")]
    Wingdings2,
    #[strum(to_string = "Wingdings 3")]
    Wingdings3,
    Webdings,
}

impl Font {
    pub fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "symbol" => Self::Symbol,
            "wingdings" => Self::Wingdings,
            "wingdings 2" => Self::Wingdings2,
            "wingdings 3" => Self::Wingdings3,
            "webdings" => Self::Webdings,
            _ => Self::Ordinary,
        }
    }

    /// The text as this font draws it.
    pub fn decode(self, text: &str) -> String {
        if self == Self::Ordinary {
            return text.to_owned();
        }
        let mut decoded = String::new();
        for character in text.chars() {
            match u8::try_from(character).ok().or(private_code(character)) {
                Some(code) if code > b' ' => decoded += &self.symbol(code),
                Some(code) => decoded.push(code.into()),
                None => decoded.push(character),
            }
        }
        decoded
    }

    /// The text as it is drawn if this font is used only for the private use area.
    pub fn decode_private(self, text: &str) -> String {
        let mut decoded = String::with_capacity(text.len());
        for character in text.chars() {
            match private_code(character) {
                Some(_) => decoded += &self.decode(&character.to_string()),
                None => decoded.push(character),
            }
        }
        decoded
    }

    /// A symbol that is not known is named, so that it passes neither for a letter nor for nothing.
    fn symbol(self, code: u8) -> String {
        let index = usize::from(code - b' ');
        let known = match (self, code) {
            (Self::Symbol, _) => SYMBOL.chars().nth(index),
            (Self::Wingdings, _) => WINGDINGS.chars().nth(index),
            (Self::Wingdings2, 0x4F) | (Self::Webdings, 0x72) => Some('✗'),
            (Self::Wingdings2, 0x50) | (Self::Webdings, 0x61) => Some('✓'),
            (Self::Wingdings2, 0x52) => Some('☑'),
            (Self::Wingdings2, 0x51 | 0x53 | 0x54) => Some('☒'),
            (Self::Wingdings2, 0x2A | 0xA3) | (Self::Webdings, 0x63) => Some('☐'),
            (Self::Wingdings2, 0xA2) | (Self::Webdings, 0x67) => Some('■'),
            (Self::Wingdings2, 0x69..=0x7E) => "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿".chars().nth(usize::from(code - 0x69)),
            (Self::Wingdings2, 0xF8) => Some('※'),
            (Self::Wingdings3, 0x21..=0x24) => "←→↑↓".chars().nth(usize::from(code - 0x21)),
            (Self::Wingdings3, 0x66..=0x69) => "←→↑↓".chars().nth(usize::from(code - 0x66)),
            (Self::Wingdings3, 0x70..=0x77) => "▲▼△▽◀▶◁▷".chars().nth(usize::from(code - 0x70)),
            _ => None,
        };
        match known {
            Some(symbol) if symbol != ' ' => symbol.to_string(),
            _ => format!("[{self} {code:02X}]"),
        }
    }

    /// A list's bullet. Only a box or a tick says anything, so every other is a hyphen.
    pub fn bullet(self, text: &str) -> String {
        let drawn = self.decode(text);
        if matches!(drawn.as_str(), "☐" | "☑" | "☒" | "✓" | "✗") { drawn } else { "-".to_owned() }
    }
}

fn private_code(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(PRIVATE_OFFSET)?).ok()
}

/// The character for one of Hancom's private ones, which also reach PDFs and whatever they are pasted into. Unicode
/// has no numbers in squares, so those in circles stand for them.
pub fn from_hancom(character: char) -> char {
    let in_step = |first: char, own_first: char| {
        char::from_u32(u32::from(character) - u32::from(first) + u32::from(own_first)).unwrap_or(character)
    };
    match character {
        // The digits of a number that is enclosed as a whole have one shape for the tens, and another for the units.
        '\u{f0289}'..='\u{f0291}' => in_step('\u{f0289}', '1'),
        '\u{f0292}'..='\u{f029b}' => in_step('\u{f0292}', '0'),
        '\u{f02b1}'..='\u{f02c4}' => in_step('\u{f02b1}', '①'),
        '\u{f02ce}'..='\u{f02d7}' => in_step('\u{f02ce}', '❶'),
        '\u{f080f}' => '━',
        '\u{f0854}' => '《',
        '\u{f0855}' => '》',
        _ => character,
    }
}

pub fn check_box(is_checked: bool) -> &'static str {
    if is_checked { "☑" } else { "☐" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_table_has_every_code_in_its_place() {
        assert_eq!([SYMBOL, WINGDINGS].map(|table| table.chars().count()), [224, 224]);
        assert_eq!(Font::Symbol.decode("m W\u{f0b1}\u{f0b3}\u{f0d6}\u{f0f2}가"), "μ Ω±≥√∫가");
        assert_eq!(Font::Wingdings.decode("(Jlo\u{f081}\u{f0a8}\u{f0d8}\u{f0e0}\u{f0fc}\u{f0fe}"), "☎☺●□①☐➢→✓☑");
        assert_eq!(Font::Wingdings3.decode("pq%"), "▲▼[Wingdings 3 25]");
    }
}
