//! HWPX and binary HWP 5, which store the same things as XML and as records.

mod fields;
pub mod hwp;
pub mod hwpx;
pub mod part_names;
mod records;
mod styles;
