//! The `--json` flag, which several commands share.

use serde::Serialize;

use super::Failure;

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    pub fn print(self, value: &impl Serialize, readable: impl FnOnce()) -> Result<(), Failure> {
        if self.json {
            say!("{}", serde_json::to_string_pretty(value)?)
        } else {
            readable()
        }
        Ok(())
    }
}
