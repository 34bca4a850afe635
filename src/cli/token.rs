//! `onputer token`.

use std::process::ExitCode;

use onputer_base::secret;
use onputer_tools::config::ConfigFile;

use super::last_run::Run;
use super::{Failure, banner, probe};

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Replace the token, in a running server too
    Rotate,
}

pub fn run(TokenCommand::Rotate: TokenCommand, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    let old_token = super::existing_config(&file).map(|config| config.token).unwrap_or_default();
    file.set("token", secret::generate());
    let config = super::existing_config(&file)?;
    let run = Run::last(&file);
    let running = run.with_tunnel(run.with_address(config.clone()));
    let origin = running.local_origin();
    // Only a server that takes the old token runs with this config.
    let is_running = probe::is_onputer(&origin) && probe::ping(&origin, &old_token) == Some(200);
    let shown = if is_running { running } else { config };
    file.save()?;
    banner::write(&file, &shown)?;
    banner::show(&file, &shown);
    if is_running && !probe::holds_soon(|| probe::ping(&origin, &shown.token) == Some(200)) {
        return Err("the token is replaced, but the running onputer still takes the old one; restart it".into());
    }
    say!("The token is replaced, and the old one no longer works.");
    Ok(ExitCode::SUCCESS)
}
