//! The ways in which an automatic number is written.

const SYLLABLES: &str = "가나다라마바사아자차카타파하";
const CIRCLED_DIGITS: &str = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳㉑㉒㉓㉔㉕㉖㉗㉘㉙㉚㉛㉜㉝㉞㉟㊱㊲㊳㊴㊵㊶㊷㊸㊹㊺㊻㊼㊽㊾㊿";
/// Letters double after Z, and treble after ZZ. A count that would take more of them than this is written in digits.
const MAX_REPEATS: usize = 30;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Numerals {
    #[default]
    Digits,
    TwoDigits,
    CircledDigits,
    UpperRoman,
    LowerRoman,
    UpperLetters,
    LowerLetters,
    CircledUpperLetters,
    CircledLowerLetters,
    Syllables,
    CircledSyllables,
    Consonants,
    CircledConsonants,
    KoreanNumbers,
    ChineseNumbers,
    CircledChineseNumbers,
    KoreanStems,
    ChineseStems,
}

impl Numerals {
    /// Digits are used for a count that is beyond the letters.
    pub fn spell(self, count: usize) -> String {
        let spelt = match self {
            Self::Digits => None,
            Self::TwoDigits => Some(format!("{count:02}")),
            Self::CircledDigits => nth(CIRCLED_DIGITS, count),
            Self::UpperRoman => roman(count),
            Self::LowerRoman => roman(count).map(|upper| upper.to_lowercase()),
            Self::UpperLetters => letters(count),
            Self::LowerLetters => letters(count).map(|upper| upper.to_lowercase()),
            Self::CircledUpperLetters => nth(&String::from_iter('Ⓐ'..='Ⓩ'), count),
            Self::CircledLowerLetters => nth(&String::from_iter('ⓐ'..='ⓩ'), count),
            Self::Syllables => nth(SYLLABLES, count),
            Self::CircledSyllables => nth(&String::from_iter('㉮'..='㉻'), count),
            Self::Consonants => nth("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ", count),
            Self::CircledConsonants => nth(&String::from_iter('㉠'..='㉭'), count),
            Self::KoreanNumbers => counted("일이삼사오육칠팔구", '십', count),
            Self::ChineseNumbers => counted("一二三四五六七八九", '十', count),
            Self::CircledChineseNumbers => nth(&String::from_iter('㊀'..='㊉'), count),
            Self::KoreanStems => nth("갑을병정무기경신임계", count),
            Self::ChineseStems => nth("甲乙丙丁戊己庚辛壬癸", count),
        };
        spelt.unwrap_or_else(|| count.to_string())
    }
}

fn nth(letters: &str, count: usize) -> Option<String> {
    Some(letters.chars().nth(count.checked_sub(1)?)?.to_string())
}

fn letters(count: usize) -> Option<String> {
    let index = count.checked_sub(1).filter(|index| index / 26 < MAX_REPEATS)?;
    Some(nth("ABCDEFGHIJKLMNOPQRSTUVWXYZ", index % 26 + 1)?.repeat(index / 26 + 1))
}

fn roman(count: usize) -> Option<String> {
    const UNITS: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
    const TENS: [&str; 10] = ["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"];
    (1..400).contains(&count).then(|| "C".repeat(count / 100) + TENS[count / 10 % 10] + UNITS[count % 10])
}

/// A number below a hundred as it is spoken, such as 이십일.
fn counted(units: &str, ten: char, count: usize) -> Option<String> {
    let tens = match count / 10 {
        0 => return nth(units, count),
        1 => String::new(),
        tens => nth(units, tens)?,
    };
    Some(format!("{tens}{ten}{}", nth(units, count % 10).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_count_on() {
        assert_eq!([0, 9, 49, 400].map(|count| Numerals::UpperRoman.spell(count)), ["0", "IX", "XLIX", "400"]);
        assert_eq!([26, 28].map(|count| Numerals::LowerLetters.spell(count)), ["z", "bb"]);
        assert_eq!([10, 21, 100].map(|count| Numerals::KoreanNumbers.spell(count)), ["십", "이십일", "100"]);
        assert_eq!([21, 50, 51].map(|count| Numerals::CircledDigits.spell(count)), ["㉑", "㊿", "51"]);
    }
}
