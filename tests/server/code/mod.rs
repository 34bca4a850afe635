//! The tools that understand code.

mod analysis;
pub mod language_servers;
mod languages;
