//! Drives the real binary over HTTP. One test binary, because each one costs a link.

mod analysis;
mod arguments;
mod crash;
mod files;
mod git;
mod guidance;
mod harness;
mod history;
mod http;
mod languages;
mod owngit;
mod patch;
mod patch_properties;
mod paths;
mod processes;
mod startup;
mod undo;
mod writing;
