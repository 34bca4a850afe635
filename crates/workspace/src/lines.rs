//! Passing over the text of a file of any size, in flat memory.

use std::io::{self, BufRead, BufReader, Read};

use onputer_base::hash::{ContentHash, Hasher};
use onputer_base::text::{Charset, DecodingReader, EndingCounter, LineEnding};

const BUFFER_BYTES: u64 = 64 * 1024;

/// What a pass over a whole file has learnt.
pub struct Scanned {
    pub sha256: ContentHash,
    pub charset: Charset,
    pub endings: EndingCounter,
    pub line_ending: LineEnding,
}

/// Hashes what is read through it.
pub(super) struct Hashing<'a, R>(pub R, pub &'a mut Hasher);

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.update(&buffer[..count]);
        Ok(count)
    }
}

pub(super) fn decoding<R: Read>(file: R, bytes: u64, charset: Option<Charset>) -> DecodingReader<impl BufRead> {
    DecodingReader::new(BufReader::with_capacity(bytes.clamp(1, BUFFER_BYTES) as usize, file.take(bytes)), charset)
}

/// Hands the first `bytes` bytes of a file to `visit` as pieces of UTF-8, each with the line in which it begins.
pub fn scan(
    file: impl Read,
    bytes: u64,
    charset: Option<Charset>,
    visit: impl FnMut(&[u8], usize),
) -> io::Result<Scanned> {
    let mut hasher = Hasher::default();
    let mut text = decoding(Hashing(file, &mut hasher), bytes, charset);
    let endings = visit_pieces(&mut text, visit)?;
    let charset = text.charset();
    let line_ending = if text.has_cr_endings() { LineEnding::Cr } else { endings.style() };
    drop(text);
    Ok(Scanned { sha256: hasher.finish(), charset, endings, line_ending })
}

/// The number of a file's last line. The empty line after a final newline does not count, but an empty file has one
/// line.
pub fn count(file: impl Read, bytes: u64, charset: Option<Charset>) -> io::Result<usize> {
    let endings = visit_pieces(&mut decoding(file, bytes, charset), |_, _| {})?;
    Ok(endings.count() + usize::from(!endings.ends_with_newline()))
}

fn visit_pieces(text: &mut impl BufRead, mut visit: impl FnMut(&[u8], usize)) -> io::Result<EndingCounter> {
    let mut endings = EndingCounter::default();
    loop {
        let piece = text.fill_buf()?;
        if piece.is_empty() {
            return Ok(endings);
        }
        let (line, length) = (endings.count() + 1, piece.len());
        endings.feed(piece);
        visit(piece, line);
        text.consume(length);
    }
}
