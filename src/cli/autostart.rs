//! `onputer autostart`: a server with no window, from each login on.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use onputer_base::hash::ContentHash;
use onputer_process::{Autostart, AutostartState};
use onputer_tools::config::ConfigFile;

use super::{Failure, daemon, language};

#[derive(clap::Subcommand)]
pub enum AutostartCommand {
    /// Start onputer at each login, with no window
    On,
    /// Stop starting it at login. A server that runs goes on
    Off,
    /// Say whether it starts at login; exits 1 if it does not
    Status,
    /// What the system runs at login
    #[command(hide = true)]
    Start {
        /// Where the config's relative paths start
        base: Option<PathBuf>,
    },
}

/// The entry for a config. Each config has its own, and the usual one needs no argument, since Windows allows few letters.
pub fn of(file: &ConfigFile) -> Result<Autostart, Failure> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut autostart = Autostart { name: "onputer".to_owned(), command: vec![text(&env::current_exe()?)] };
    if Some(&file.path) != super::usual_config_path().as_ref() {
        autostart.name += &format!("-{}", &ContentHash::of(text(&file.path)).to_string()[..8]);
        autostart.command.extend(["--config".to_owned(), text(&file.path)]);
    }
    autostart.command.extend(["autostart", "start"].map(str::to_owned));
    if file.has_relative_paths() {
        autostart.command.push(text(&env::current_dir()?));
    }
    Ok(autostart)
}

pub fn run(command: AutostartCommand, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let autostart = of(file)?;
    match &command {
        AutostartCommand::On => {
            super::existing_config(file)?;
            autostart.turn_on().map_err(|error| format!("cannot start at login: {error}"))?;
        }
        AutostartCommand::Off => autostart.turn_off()?,
        AutostartCommand::Status => {}
        AutostartCommand::Start { base } => {
            let program = env::current_exe()?;
            env::set_current_dir(base.as_deref().or(program.parent()).unwrap_or(file.folder()))?;
            daemon::start_in_background(&super::existing_config(file)?, file)?;
            return Ok(ExitCode::SUCCESS);
        }
    }
    let state = autostart.state()?;
    let said = match state {
        AutostartState::On => "autostart-on",
        AutostartState::Off => "autostart-off",
        AutostartState::Outdated => "autostart-outdated",
    };
    say!("{}", language::of_output().say(said));
    if state != AutostartState::Off {
        say!("{}", autostart.place()?);
    }
    let is_no = matches!(command, AutostartCommand::Status) && state != AutostartState::On;
    Ok(if is_no { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
