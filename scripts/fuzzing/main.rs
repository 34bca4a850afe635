//! The program that `scripts/fuzz` builds and runs. `FUZZ_TARGET` says what it does with each input.

#![no_main]

mod documents;
mod formulas;
mod mutation;
mod parts;

use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, panic};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use onputer_workspace::patch::hunks;

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").unwrap());
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fuzz_target!(init: panic::set_hook(Box::new(save_finding)), |input: &[u8]| {
    *INPUT.lock().unwrap() = input.to_vec();
    let _ = panic::catch_unwind(|| exercise(input));
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutation::of_document(&buffer[..size], &mut fastrand::Rng::with_seed(seed.into())) {
        Some(file) if file.len() <= max_size => {
            buffer[..file.len()].copy_from_slice(&file);
            file.len()
        }
        Some(_) => size.min(max_size),
        None => fuzzer_mutate(buffer, size, max_size),
    }
});

fn exercise(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match TARGET.as_str() {
        "unified" => hunks::fuzz::exercise("", &text),
        "envelope" => hunks::fuzz::exercise("*** Begin Patch\n", &text),
        "commands" => onputer_process::fuzz::exercise(&text, shlex::split),
        "workbooks" | "texts" | "binary" => documents::read_and_edit(input),
        "markdown" => documents::create(&text),
        "tables" => documents::query(input),
        "references" => formulas::copy(&text),
        "formulas" => formulas::write_and_move(&text),
        other => unreachable!("{other} is no target"),
    }
}

/// A run goes on after a panic, and keeps the first input for each place that panics.
fn save_finding(panic: &panic::PanicHookInfo<'_>) {
    let place = panic.location().unwrap();
    let file = Path::new(place.file()).file_name().unwrap().display();
    let path = format!("findings/{}/{file}-{}", *TARGET, place.line());
    if !Path::new(&path).exists() {
        eprintln!("{path}: {:.600}", panic.to_string());
        fs::write(path, &*INPUT.lock().unwrap()).unwrap();
    }
}
