//! Random changes and undos, checked at every step. `UNDO_STEPS` sets how many steps run, and `UNDO_SEED` the first seed.
#![cfg(unix)]

mod exact_trial;
mod model;
mod owner_trial;

use std::ops::Range;

const STEPS_PER_SEED: usize = 250;

fn seeds(default_count: usize) -> Range<u64> {
    let steps = std::env::var("UNDO_STEPS").map_or(default_count * STEPS_PER_SEED, |steps| steps.parse().unwrap());
    let first: u64 = std::env::var("UNDO_SEED").map_or(0, |seed| seed.parse().unwrap());
    first..first + steps.div_ceil(STEPS_PER_SEED) as u64
}
