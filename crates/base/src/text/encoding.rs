//! Bytes to text and back. A file's encoding is what its byte-order mark says, else what the caller names, else UTF-8, as
//! in ripgrep. Nothing is guessed from its content.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::line_endings::ends_lines_with_cr;
use super::{Container, binary_type};
use crate::error_code::{Coded, ErrorCode};

const BOM: char = '\u{feff}';
/// Whether a file is text is judged by this much of its start.
pub const SAMPLE_BYTES: usize = 8192;
/// Text has more than this many bytes for each stray control character.
const BYTES_FOR_EACH_CONTROL: usize = 25;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error("is not valid {0}; if it is text, pass its `encoding` (such as \"euc-kr\") to read_file")]
    InvalidEncoding(Charset),
    #[error("holds NUL bytes, so it is binary; if it is UTF-16 without a BOM, pass `encoding`: \"utf-16le\"")]
    BinaryFile,
    #[error("is binary ({0}), not text")]
    KnownBinary(&'static str),
    #[error(
        "is {0}, which text tools cannot change; read_file gives its text, edit_document changes an XLSX, \
         DOCX, HWPX or PPTX, and create_document makes one anew"
    )]
    Document(Container),
    #[error("cannot take a NUL character")]
    NulInText,
    #[error("is {charset}, which cannot hold {character:?}; use another character or an escape sequence")]
    Unencodable { charset: Charset, character: char },
    #[error("has bytes that {0} would not write back unchanged, so it cannot be edited safely; check `encoding`")]
    LossyEncoding(Charset),
    #[error("is valid UTF-8, and an edit as {0} would mix two encodings; leave `encoding` out")]
    MixedEncoding(Charset),
}

impl Coded for TextError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::InvalidEncoding(_) => ErrorCode::InvalidEncoding,
            Self::BinaryFile | Self::KnownBinary(_) | Self::Document(_) => ErrorCode::BinaryFile,
            Self::NulInText => ErrorCode::NulInText,
            Self::Unencodable { .. } => ErrorCode::Unencodable,
            Self::LossyEncoding(_) | Self::MixedEncoding(_) => ErrorCode::LossyEncoding,
        }
    }
}

impl TextError {
    /// Replaces advice on encodings, where the file's start shows that none would help.
    pub fn naming_format(self, start: &[u8]) -> Self {
        match (Container::of(start), binary_type(start)) {
            (Some(container), _) => Self::Document(container),
            (None, Some(mime_type)) if self == Self::BinaryFile => Self::KnownBinary(mime_type),
            (None, _) => self,
        }
    }
}

/// A WHATWG encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", description = "", extend("minLength" = 1))]
pub struct Charset {
    encoding: &'static Encoding,
    /// Whether the caller's label asks for a byte-order mark, as `utf-8-sig` does.
    is_marked: bool,
}

impl Default for Charset {
    fn default() -> Self {
        Self::of(UTF_8)
    }
}

impl TryFrom<String> for Charset {
    type Error = &'static str;

    fn try_from(label: String) -> Result<Self, Self::Error> {
        let label = label.to_ascii_lowercase();
        let bare = label.replace(['-', '_', ' '], "");
        if ["utf8sig", "utf8bom", "utf8withbom"].contains(&bare.as_str()) {
            return Ok(Self { encoding: UTF_8, is_marked: true });
        }
        // Python, Java and Windows spell the WHATWG labels in their own ways.
        let spellings = [label.clone(), label.replace('_', "-"), bare.replace("utf16", "utf-16")];
        let encoding = spellings.iter().find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()));
        let code_page = ["cp", "ms"].iter().find_map(|prefix| bare.strip_prefix(prefix)?.parse().ok());
        let charset = encoding.map(Self::of).or_else(|| Self::of_code_page(code_page?));
        charset.ok_or("expected a label such as utf-8, utf-8-sig, utf-16le, euc-kr, shift_jis or windows-1252")
    }
}

impl std::fmt::Display for Charset {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.encoding.name().to_ascii_lowercase())
    }
}

impl Charset {
    fn of(encoding: &'static Encoding) -> Self {
        Self { encoding, is_marked: false }
    }

    pub fn asks_for_bom(self) -> bool {
        self.is_marked
    }

    /// `None` for a Windows code page that is no WHATWG encoding, such as 437.
    pub fn of_code_page(code_page: u16) -> Option<Self> {
        codepage::to_encoding_no_replacement(code_page).map(Self::of)
    }

    /// The number of this encoding's code page, if it is one of those that Windows uses as a system's own.
    pub fn legacy_code_page(self) -> Option<u16> {
        codepage::from_encoding(self.encoding).filter(|number| matches!(number, 866..=950 | 1250..=1258))
    }

    /// A decoder for a program's output. A byte-order mark does not change its encoding, since the mark says nothing of
    /// what the next program writes.
    pub fn new_decoder(self) -> Decoder {
        self.encoding.new_decoder_with_bom_removal()
    }

    pub fn decode_lossily(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(bytes).0
    }

    fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>, TextError> {
        // encoding_rs decodes UTF-16 but does not encode it.
        if self.is_utf16() {
            let unit_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(unit_bytes).collect());
        }
        // Reading back also catches the characters that an encoder quietly turns into look-alikes.
        let bytes = self.encoding.encode(text).0;
        let read_back = self.encoding.decode_without_bom_handling(&bytes).0;
        if read_back == text {
            return Ok(bytes.into_owned());
        }
        let lost = text.chars().zip(read_back.chars()).find(|(wanted, got)| wanted != got);
        Err(TextError::Unencodable { charset: self, character: lost.map_or('\u{fffd}', |(wanted, _)| wanted) })
    }

    /// A reader that turns a file into UTF-8, with U+FFFD for what does not decode. Its byte-order mark outranks
    /// this encoding.
    pub fn lossy_reader(self, source: impl Read) -> impl Read {
        DecodeReaderBytesBuilder::new().encoding(Some(self.encoding)).bom_override(true).build(source)
    }

    fn binary_or_invalid(self, bytes: &[u8]) -> TextError {
        if !self.is_utf16() && holds_nul(bytes) && !is_mostly_text(bytes) {
            TextError::BinaryFile
        } else {
            TextError::InvalidEncoding(self)
        }
    }
}

/// A file's text where no encoding can be named, with U+FFFD for what does not decode. The ASCII in it stays, which is
/// enough to find the names in source code.
pub fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Whether a file that does not decode is binary, going by its start.
pub fn looks_binary(start: &[u8]) -> bool {
    // UTF-32 cannot be decoded here, and its mark starts like that of UTF-16.
    start.starts_with(b"\xFF\xFE\0\0") || (Encoding::for_bom(start).is_none() && !is_mostly_text(start))
}

/// Whether the start of these bytes has few enough control characters to be text.
fn is_mostly_text(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let bytes = sample.len();
    // Text has no use for these control characters, and they are one byte in eleven of compressed data. A source file
    // may have a stray one too, even a NUL.
    let controls = sample.iter().filter(|byte| matches!(byte, 0..=6 | 0x0e..=0x19 | 0x1c..=0x1f)).count();
    match controls {
        0 => true,
        1 => bytes > 8,
        _ => bytes > BYTES_FOR_EACH_CONTROL * controls,
    }
}

fn holds_nul(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_some()
}

/// A file's text without its byte-order mark, and what it takes to write text back the same way.
#[derive(Debug)]
pub struct Text<'a> {
    pub content: Cow<'a, str>,
    pub charset: Charset,
    pub has_bom: bool,
    /// Whether each LF of `content` is a CR in the file.
    pub has_cr_endings: bool,
}

impl<'a> Text<'a> {
    /// The text of a file that does not exist yet. UTF-16 gets a mark, or nothing could read it.
    pub fn empty(charset: Option<Charset>) -> Self {
        let charset = charset.unwrap_or_default();
        Self {
            content: "".into(),
            charset: Charset::of(charset.encoding),
            has_bom: charset.is_utf16(),
            has_cr_endings: false,
        }
    }

    /// Decodes a whole file, as UTF-8 unless `charset` is given. A byte-order mark outranks `charset`.
    pub fn decode(bytes: &'a [u8], charset: Option<Charset>) -> Result<Self, TextError> {
        let (encoding, bom_bytes) = Encoding::for_bom(bytes).unwrap_or((charset.unwrap_or_default().encoding, 0));
        let Some(content) = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_bytes..]) else {
            return Err(Charset::of(encoding).binary_or_invalid(bytes).naming_format(bytes));
        };
        if holds_nul(content.as_bytes()) && !is_mostly_text(content.as_bytes()) {
            return Err(TextError::BinaryFile.naming_format(bytes));
        }
        Ok(Self { content, charset: Charset::of(encoding), has_bom: bom_bytes > 0, has_cr_endings: false })
    }

    /// The text with an LF for each CR, if that is how its lines end.
    pub fn in_lines(self) -> Self {
        if !ends_lines_with_cr(self.content.as_bytes()) {
            return self;
        }
        Self { content: self.content.replace('\r', "\n").into(), has_cr_endings: true, ..self }
    }

    /// As `decode`, but refuses a document, unless it is a PDF in plain text that is to be replaced by another.
    pub fn decode_for_replacing(bytes: &'a [u8], charset: Option<Charset>, new: &str) -> Result<Self, TextError> {
        match Container::of(bytes) {
            Some(container) if Container::of(new.as_bytes()) != Some(container) => Err(TextError::Document(container)),
            _ => Self::decode(bytes, charset),
        }
    }

    /// As `decode`, but refuses a document, and a file whose untouched parts would change when it is written back.
    pub fn decode_for_editing(bytes: &'a [u8], charset: Option<Charset>) -> Result<Self, TextError> {
        if let Some(container) = Container::of(bytes) {
            return Err(TextError::Document(container));
        }
        let text = Self::decode(bytes, charset)?;
        let encoding = text.charset.encoding;
        if encoding != UTF_8 && encoding.is_ascii_compatible() && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
            return Err(TextError::MixedEncoding(text.charset));
        }
        if encoding != UTF_8 && text.encode(&text.content).ok().as_deref() != Some(bytes) {
            return Err(TextError::LossyEncoding(text.charset));
        }
        // An LF further on could not be told from the CRs when the text is written back.
        Ok(if text.content.contains('\n') { text } else { text.in_lines() })
    }

    /// The bytes of `content` in this file's encoding, behind its mark.
    pub fn encode(&self, content: &str) -> Result<Vec<u8>, TextError> {
        if content.matches('\0').count() > self.content.matches('\0').count() {
            return Err(TextError::NulInText);
        }
        let content: Cow<'_, str> =
            if self.has_cr_endings { content.replace("\r\n", "\r").replace('\n', "\r").into() } else { content.into() };
        if self.has_bom { self.charset.encode(&format!("{BOM}{content}")) } else { self.charset.encode(&content) }
    }

    /// As `encode`, for a whole file from a caller, who may have put the mark in already.
    pub fn encode_whole(&self, content: &str) -> Result<Vec<u8>, TextError> {
        match content.strip_prefix(BOM) {
            Some(unmarked) if self.has_bom => self.encode(unmarked),
            _ => self.encode(content),
        }
    }
}

/// Decodes a stream by the rules of [`Text::decode`] and [`Text::in_lines`], in flat memory. Its errors wrap a [`TextError`].
pub struct DecodingReader<R> {
    source: R,
    decoder: Decoder,
    decoded: Vec<u8>,
    unread: std::ops::Range<usize>,
    ended: bool,
    /// The start of the text, by which a NUL is judged.
    sample: Vec<u8>,
    has_cr_endings: bool,
}

impl<R: BufRead> DecodingReader<R> {
    pub fn new(source: R, charset: Option<Charset>) -> Self {
        let decoder = charset.unwrap_or_default().encoding.new_decoder();
        Self {
            source,
            decoder,
            decoded: Vec::new(),
            unread: 0..0,
            ended: false,
            sample: Vec::new(),
            has_cr_endings: false,
        }
    }

    pub fn charset(&self) -> Charset {
        Charset::of(self.decoder.encoding())
    }

    pub fn has_cr_endings(&self) -> bool {
        self.has_cr_endings
    }
}

impl<R: BufRead> BufRead for DecodingReader<R> {
    /// Each piece is whole characters of UTF-8.
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() && !self.ended {
            let input = self.source.fill_buf()?;
            self.ended = input.is_empty();
            // Room for the few bytes that a decoder may hold over from the piece before.
            self.decoded.resize(self.decoded.len().max(input.len() + 16), 0);
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, &mut self.decoded, self.ended);
            if let DecoderResult::Malformed(..) = result {
                return Err(io::Error::other(Charset::of(self.decoder.encoding()).binary_or_invalid(input)));
            }
            if self.sample.is_empty() {
                self.has_cr_endings = ends_lines_with_cr(&self.decoded[..written]);
            }
            if self.has_cr_endings {
                for byte in self.decoded[..written].iter_mut().filter(|byte| **byte == b'\r') {
                    *byte = b'\n';
                }
            }
            self.sample.extend_from_slice(&self.decoded[..written.min(SAMPLE_BYTES - self.sample.len())]);
            if holds_nul(&self.decoded[..written]) && !is_mostly_text(&self.sample) {
                return Err(io::Error::other(TextError::BinaryFile));
            }
            self.source.consume(read);
            self.unread = 0..written;
        }
        Ok(&self.decoded[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

impl<R: BufRead> Read for DecodingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn charset(label: &str) -> Option<Charset> {
        Some(label.to_owned().try_into().unwrap())
    }

    #[test]
    fn a_stream_decodes_alike_wherever_it_is_split() {
        for label in ["utf-8", "utf-16le", "utf-16be", "cp949"] {
            let bytes = Text::empty(charset(label)).encode("한글 text\r\n끝").unwrap();
            for piece in 1..8 {
                let mut text = String::new();
                let source = io::BufReader::with_capacity(piece, &bytes[..]);
                DecodingReader::new(source, charset(label)).read_to_string(&mut text).unwrap();
                assert_eq!(text, "한글 text\r\n끝");
            }
        }
    }

    #[test]
    fn bytes_that_would_not_survive_a_write_are_refused() {
        // Shift_JIS has two codes for this character, and writes the other one.
        let error = Text::decode_for_editing(b"\x87\x90", charset("shift_jis")).unwrap_err();
        assert_eq!(error, TextError::LossyEncoding(charset("shift_jis").unwrap()));
    }

    #[test]
    fn a_label_may_be_spelt_as_python_or_windows_does() {
        let named = ["UTF_8", "utf-16-le", "euc_kr", "MS949", "cp932", "latin-1"]
            .map(|label| charset(label).unwrap().to_string());
        assert_eq!(named, ["utf-8", "utf-16le", "euc-kr", "euc-kr", "shift_jis", "windows-1252"]);
        assert!(Charset::try_from("cp437".to_owned()).is_err());
    }

    #[test]
    fn code_pages_are_known_by_number() {
        assert_eq!([949, 65001, 437].map(Charset::of_code_page), [charset("cp949"), charset("utf-8"), None]);
        let numbers = ["euc-kr", "shift_jis", "utf-8", "utf-16le"].map(|label| charset(label)?.legacy_code_page());
        assert_eq!(numbers, [Some(949), Some(932), None, None]);
    }

    #[test]
    fn a_look_alike_is_not_written_for_a_character() {
        let error = Text::empty(charset("shift_jis")).encode("a¥").unwrap_err();
        assert_eq!(error, TextError::Unencodable { charset: charset("shift_jis").unwrap(), character: '¥' });
    }
}
