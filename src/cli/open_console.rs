//! Opening the console of a running server, signed in: `onputer console`, and a start while onputer runs already.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use onputer_base::platform;
use onputer_process::{AutostartState, Browser, Programs};
use onputer_tools::config::{Config, ConfigFile};
use serde_json::json;

use super::last_run::Run;
use super::{Failure, autostart, complain, daemon, language, probe};

const REQUEST_TIME: Duration = Duration::from_secs(10);

pub fn run(file: &ConfigFile) -> Result<ExitCode, Failure> {
    let config = super::existing_config(file)?;
    let run = Run::last(file);
    if !daemon::is_running(&run, &config) {
        return Err("onputer is not running; start it first".into());
    }
    let origin = run.origin(&config);
    let reply = probe::send(&origin, "/sign-in-links", Some(&config.token), Some(&json!({})), REQUEST_TIME)?;
    let Some(code) = reply.body["code"].as_str().filter(|_| reply.status == 200) else {
        return Err(format!(
            "the running onputer gives no link ({}); its console is at {origin}/console",
            reply.error()
        )
        .into());
    };
    let link = format!("{origin}/console/sign-in?code={code}");
    if !open(&config, &link) || io::stdout().is_terminal() {
        say!("{}", language::of_output().say("banner-console-link").with("url", link));
    }
    Ok(ExitCode::SUCCESS)
}

fn browser(config: &Config) -> Option<Browser> {
    Browser::in_sight(&Programs::outside(config.root_paths()))
}

/// Says whether a browser was given the link.
pub fn open(config: &Config, link: &str) -> bool {
    browser(config).is_some_and(|browser| browser.open(link).is_ok())
}

/// A start with no flags leads to the console if a server runs already, or is meant to. Gives `None` if this process is
/// to serve.
pub fn instead_of_serving(file: &ConfigFile) -> Result<Option<ExitCode>, Failure> {
    let Some(config) = file.check().ok().filter(|config| file.exists() && config.console) else { return Ok(None) };
    // A script or a service manager expects a server in this process, and its output may be a log. Only on Linux does a
    // double click start a program with no terminal.
    let may_be_double_click = cfg!(target_os = "linux") && browser(&config).is_some();
    if !io::stdout().is_terminal() && !may_be_double_click {
        return Ok(None);
    }
    let autostart = autostart::of(file)?;
    let state = autostart.state().unwrap_or(AutostartState::Off);
    let last = Run::last(file);
    if state == AutostartState::Off {
        return if daemon::is_running(&last, &config) && !last.for_stdio { run(file).map(Some) } else { Ok(None) };
    }
    // The copy that the owner starts by hand is the one that they want, as after they have unpacked a new version.
    if state == AutostartState::Outdated && !autostart.is_program_in_a_cache() {
        autostart.turn_on()?;
    }
    if last.in_background
        && last.build != platform::build_identity().ok()
        && let Err(error) = daemon::relieve(&config, file)
    {
        complain(&error.to_string());
    }
    daemon::start_in_background(&config, file)?;
    run(file).map(Some)
}
