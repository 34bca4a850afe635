//! Turning an outcome into a reply that fits.

pub mod budget;
pub mod page;
