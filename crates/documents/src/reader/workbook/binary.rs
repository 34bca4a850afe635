//! What the two binary formats, XLS and XLSB, have in common.
//!
//! Their cells are read by our own pass over the records, since the library gives no formats, and fills the whole
//! rectangle around a sheet's cells, which one far cell makes huge. It does turn formulas back into text.

use std::collections::HashMap;
use std::rc::Rc;

use super::Value;
use super::address::Address;
use super::formula::Formula;

/// The texts of a sheet's formulas, as far as the library could make them out.
#[derive(Default)]
pub struct FormulaTexts(pub HashMap<Address, String>);

impl FormulaTexts {
    pub fn take(&mut self, origin: Address) -> Rc<Formula> {
        let text = match self.0.remove(&origin) {
            Some(text) if !text.is_empty() && !text.starts_with("Unrecognised formula") => text,
            _ => "(unreadable)".to_owned(),
        };
        Rc::new(Formula { text, origin })
    }
}

/// The binary formats count from 0.
pub fn address_of(row: u32, column: u32) -> Address {
    Address { row: row.saturating_add(1), column: column.saturating_add(1) }
}

/// The number at an offset in a record, which is 0 where the record is too short.
pub fn u8_at(record: &[u8], offset: usize) -> u8 {
    record.get(offset).copied().unwrap_or_default()
}

pub fn u16_at(record: &[u8], offset: usize) -> u32 {
    record.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u16::from_le_bytes(*bytes).into())
}

pub fn u32_at(record: &[u8], offset: usize) -> u32 {
    record.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

pub fn number_at(record: &[u8], offset: usize) -> Value {
    finite(record.get(offset..).and_then(<[u8]>::first_chunk).map_or(0.0, |bytes| f64::from_le_bytes(*bytes)))
}

/// A number in four bytes, which the formats call RK. One bit says that it is in hundredths, and one that the rest is a
/// whole number and not the start of a floating-point one.
pub fn short_number_at(record: &[u8], offset: usize) -> Value {
    let bits = u32_at(record, offset);
    let number =
        if bits & 2 == 0 { f64::from_bits(u64::from(bits & !3) << 32) } else { f64::from(bits.cast_signed() >> 2) };
    finite(if bits & 1 == 0 { number } else { number / 100.0 })
}

fn finite(number: f64) -> Value {
    if number.is_finite() { Value::Number(number) } else { Value::Error("#NUM!".into()) }
}

pub fn error_value(code: u8) -> Value {
    let name = match code {
        0x00 => "#NULL!",
        0x07 => "#DIV/0!",
        0x0F => "#VALUE!",
        0x17 => "#REF!",
        0x1D => "#NAME?",
        0x24 => "#NUM!",
        _ => "#N/A",
    };
    Value::Error(name.into())
}

/// At most `count` UTF-16 units from the start of the bytes.
pub fn utf16_units(bytes: &[u8], count: usize) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().take(count).map(|unit| u16::from_le_bytes(*unit))
}
