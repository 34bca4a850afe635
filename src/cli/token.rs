//! `onputer token`.

use std::process::ExitCode;

use super::{Failure, address, banner, probe};
use crate::{config::ConfigFile, secret};

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Replace the token, in a running server too
    Rotate,
}

pub fn run(TokenCommand::Rotate: TokenCommand, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    let old_token = super::existing(&file).map(|config| config.token).unwrap_or_default();
    file.set("token", secret::generate());
    let config = super::existing(&file)?;
    let mut running = address::with_last_tunnel(config.clone(), &file);
    running.port = address::last_port(&file).unwrap_or(config.port);
    let origin = running.local_origin();
    let is_running = probe::is_onputer(&origin) && probe::takes_token(&origin, &old_token);
    let shown = if is_running { running } else { config };
    file.save()?;
    banner::write(&file, &shown)?;
    banner::show(&file, &shown);
    if is_running && !probe::holds_soon(|| probe::takes_token(&origin, &shown.token)) {
        return Err("the token is replaced, but the running onputer still takes the old one; restart it".into());
    }
    say!("The token is replaced, and the old one no longer works.");
    Ok(ExitCode::SUCCESS)
}
