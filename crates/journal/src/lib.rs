//! The record of what was done, and taking it back. It knows no tool, and starts no process.

pub mod activity;
pub mod history;
pub mod index;
pub mod log;
pub mod repository;
pub mod snapshot;
pub mod timeline;
pub mod undo;
