//! `sum`, `total` and `avg` that pass over text, as a spreadsheet's do. SQLite's own take `미정` for 0 and `3,000개 예상`
//! for 3. Ours also say whether they have met any text, so that the answer can.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

/// The first text that a query's sums have passed over.
pub type SkippedText = Arc<Mutex<Option<String>>>;

struct Summation {
    function: Function,
    skipped: SkippedText,
}

#[derive(Clone, Copy)]
enum Function {
    Sum,
    /// As `Sum`, but 0 where that gives NULL.
    Total,
    Average,
}

/// A sum that also adds up what each addition rounds away (Neumaier's method), so that many small amounts stay exact.
#[derive(Default)]
struct Accumulator {
    sum: f64,
    rounding_error: f64,
    numbers: i64,
}

pub fn register(connection: &Connection, skipped: &SkippedText) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    for (name, function) in [("sum", Function::Sum), ("total", Function::Total), ("avg", Function::Average)] {
        connection.create_window_function(name, 1, flags, Summation { function, skipped: skipped.clone() })?;
    }
    Ok(())
}

impl Accumulator {
    /// `sign` is 1 for a value that comes into a window, and -1 for one that leaves it. Gives back a text that
    /// is no number.
    fn add(&mut self, value: ValueRef<'_>, sign: i64) -> Option<String> {
        let number = match value {
            ValueRef::Null => return None,
            ValueRef::Integer(number) => number as f64,
            ValueRef::Real(number) => number,
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                match text.parse::<f64>() {
                    Ok(number) if number.is_finite() => number,
                    _ => return Some(text.into_owned()),
                }
            }
        };
        let term = number * sign as f64;
        let sum = self.sum + term;
        self.rounding_error += if self.sum.abs() >= term.abs() { self.sum - sum + term } else { term - sum + self.sum };
        self.sum = sum;
        self.numbers += sign;
        None
    }
}

impl Function {
    fn result(self, accumulator: Option<&Accumulator>) -> Option<f64> {
        match (self, accumulator.filter(|accumulator| accumulator.numbers > 0)) {
            (Self::Total, None) => Some(0.0),
            (Self::Sum | Self::Average, None) => None,
            (Self::Sum | Self::Total, Some(added)) => Some(added.sum + added.rounding_error),
            (Self::Average, Some(added)) => Some((added.sum + added.rounding_error) / added.numbers as f64),
        }
    }
}

impl Aggregate<Accumulator, Option<f64>> for Summation {
    fn init(&self, _: &mut Context<'_>) -> Result<Accumulator> {
        Ok(Accumulator::default())
    }

    fn step(&self, context: &mut Context<'_>, accumulator: &mut Accumulator) -> Result<()> {
        if let Some(text) = accumulator.add(context.get_raw(0), 1) {
            self.skipped.lock().get_or_insert(text);
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, accumulator: Option<Accumulator>) -> Result<Option<f64>> {
        Ok(self.function.result(accumulator.as_ref()))
    }
}

impl WindowAggregate<Accumulator, Option<f64>> for Summation {
    fn value(&self, accumulator: Option<&mut Accumulator>) -> Result<Option<f64>> {
        Ok(self.function.result(accumulator.as_deref()))
    }

    fn inverse(&self, context: &mut Context<'_>, accumulator: &mut Accumulator) -> Result<()> {
        accumulator.add(context.get_raw(0), -1);
        Ok(())
    }
}
