use std::process::ExitCode;

use super::{Failure, banner};
use crate::{config::ConfigFile, secret};

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Replace the token; a running server keeps the old one until it is restarted
    Rotate,
}

pub fn run(TokenCommand::Rotate: TokenCommand, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    file.set("token", secret::generate());
    let config = super::existing(&file)?;
    file.save()?;
    banner::write(&file, &config)?;
    banner::show(&file, &config);
    say!("The token is replaced. A running onputer accepts the old one until you restart it.");
    Ok(ExitCode::SUCCESS)
}
