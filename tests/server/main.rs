//! Drives the real binary over HTTP. One test binary, because each one costs a link.

mod analysis;
mod arguments;
mod compatibility;
mod console;
mod crash;
mod doctor;
mod files;
mod git;
mod guidance;
mod harness;
mod history;
mod http;
mod languages;
mod launchers;
mod oauth;
mod owngit;
mod patch;
mod patch_properties;
mod paths;
mod processes;
mod startup;
mod stored;
mod undo;
mod writing;
