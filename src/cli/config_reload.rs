//! Keeping the running server in step with its config file and its tunnel.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::platform;
use onputer_base::text::printable;
use onputer_tools::Dispatcher;
use onputer_tools::config::tunnel::Choice;
use onputer_tools::config::{Config, ConfigError, ConfigFile};
use onputer_tools::services::Services;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::banner;
use super::last_run::Run;
use super::status_messages::{tell, warn};
use super::tunnel_runner::TunnelRunner;
use crate::http;

/// How often the config is read. Looking costs one small read and, unlike the systems' notifications, it works on
/// shares, through links, and with editors that replace the file.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// What holds for the whole of a run, whatever the file says.
#[derive(Clone, Copy)]
pub struct Overrides {
    pub is_read_only: bool,
    pub tunnel: Option<Choice>,
    pub is_for_stdio: bool,
    pub is_in_background: bool,
    /// The port that the server listens on, which the system may have chosen.
    pub port: u16,
}

impl Overrides {
    pub fn apply(self, mut config: Config) -> Config {
        config.read_only |= self.is_read_only;
        config.port = self.port;
        config.tunnel = self.tunnel.unwrap_or(config.tunnel);
        if config.tunnel.has_address() {
            config.public_url = None;
        }
        config
    }
}

enum ConfigState {
    Sound,
    /// An editor may be in the middle of saving, so the owner is told only if the next look finds the same.
    Doubtful(String),
    Broken(String),
}

pub struct ConfigReloader {
    /// The file as it last was without a fault, and what it said then.
    file: ConfigFile,
    saved: Config,
    at_start: Config,
    overrides: Overrides,
    config_state: ConfigState,
    dispatcher: Arc<Dispatcher>,
    services: watch::Sender<Arc<Services>>,
    site: http::Site,
    tunnel_runner: TunnelRunner,
    /// It is found at the start, since the program's file may be replaced later.
    build: Option<String>,
}

impl ConfigReloader {
    /// `saved` must be the checked form of `file`.
    pub fn new(
        file: ConfigFile,
        saved: Config,
        overrides: Overrides,
        dispatcher: Arc<Dispatcher>,
        site: http::Site,
        tunnel_runner: TunnelRunner,
    ) -> Self {
        let services = watch::Sender::new(dispatcher.services().clone());
        let at_start = saved.clone();
        let mut reloader = Self {
            file,
            saved,
            at_start,
            overrides,
            config_state: ConfigState::Sound,
            dispatcher,
            services,
            site,
            tunnel_runner,
            build: if overrides.is_in_background { platform::build_identity().ok() } else { None },
        };
        reloader.tunnel_runner.follow(&reloader.config(), &reloader.file, reloader.dispatcher.services());
        reloader.publish();
        reloader
    }

    /// A receiver that always holds the services of the present settings.
    pub fn services(&self) -> watch::Receiver<Arc<Services>> {
        self.services.subscribe()
    }

    /// Follows the file and the tunnel until `closing` is cancelled. This needs a blocking thread of its own, since a
    /// share or a terminal may hold it up. `last_look` is told when each finished look at the file began.
    pub fn keep_up(mut self, closing: &CancellationToken, last_look: &watch::Sender<Instant>) {
        while !closing.is_cancelled() {
            if self.tunnel_runner.has_news(LOOK_INTERVAL) {
                self.publish();
                self.write_details();
                self.tunnel_runner.announce(self.dispatcher.services());
            }
            let began = Instant::now();
            if let Err(error) = self.look_at_file() {
                self.note_fault(error.to_string());
            }
            last_look.send_replace(began);
        }
    }

    fn look_at_file(&mut self) -> Result<(), ConfigError> {
        let mut file = ConfigFile::load(&self.file.path)?;
        if !file.exists() {
            return Err(file.error("does not exist any more".to_owned()));
        }
        if file.is_same_as(&self.file) && matches!(self.config_state, ConfigState::Sound) {
            return Ok(());
        }
        file.ensure_token();
        let saved = file.check()?;
        file.save()?;
        self.apply_file(file, saved);
        Ok(())
    }

    fn note_fault(&mut self, fault: String) {
        match &self.config_state {
            ConfigState::Broken(known) if *known == fault => {}
            ConfigState::Doubtful(known) if *known == fault => {
                self.config_state = ConfigState::Broken(fault.clone());
                self.publish();
                warn(&broken(&fault));
            }
            _ => self.config_state = ConfigState::Doubtful(fault),
        }
    }

    fn apply_file(&mut self, file: ConfigFile, saved: Config) {
        let mut edited = saved.changed_keys(&self.saved);
        edited.retain(|key| !Config::needs_restart(key));
        let before = self.config();
        let was_broken = matches!(self.config_state, ConfigState::Broken(_));
        self.file = file;
        self.saved = saved;
        self.config_state = ConfigState::Sound;

        let earlier = self.dispatcher.services().clone();
        let (services, away) = earlier.reconfigured(&self.config(), &self.file);
        let services = Arc::new(services);
        self.dispatcher = Arc::new(self.dispatcher.with_services(services.clone()));
        self.services.send_replace(services.clone());
        self.tunnel_runner.follow(&self.config(), &self.file, &services);
        self.publish();
        self.write_details();

        for warning in self.file.warnings() {
            tracing::warn!("{}", printable(&warning));
        }
        for cause in away {
            tracing::warn!("{}; it will work once it is back", printable(&cause.to_string()));
        }
        for error in services.owngit.iter().filter_map(|entry| entry.link.as_ref().err()) {
            tracing::warn!("{} [{}]", printable(&error.to_string()), error.code);
        }
        self.warnings().iter().for_each(warn);
        self.tell_of_edits(edited, &before, was_broken);
    }

    /// Tells the owner which of the edited keys have changed the settings in force, which were `before`, and which are
    /// outranked by a flag or the tunnel.
    fn tell_of_edits(&self, edited: Vec<&str>, before: &Config, was_broken: bool) {
        let in_force = self.config().changed_keys(before);
        let (changed, outranked): (Vec<_>, Vec<_>) = edited.into_iter().partition(|key| in_force.contains(key));
        if !outranked.is_empty() {
            warn(&Phrase::new("settings-outranked").with("keys", outranked.join(", ")));
        }
        if !changed.is_empty() {
            tell(&Phrase::new("settings-changed").with("keys", changed.join(", ")));
        } else if was_broken {
            tell(&Phrase::new("settings-mended"));
        }
        let now = self.config();
        let has_more_tools = (before.read_only && !now.read_only)
            || (!before.allow_commands && now.allow_commands)
            || now.owngit.len() > before.owngit.len();
        if has_more_tools {
            tell(&Phrase::new("refresh-tools"));
        }
        if changed.contains(&"roots") {
            for (id, workspace) in self.dispatcher.services().workspaces.with_ids() {
                tell(&banner::workspace(id, workspace.root()));
            }
        }
    }

    /// The settings that are in force.
    fn config(&self) -> Config {
        let mut config = self.overrides.apply(self.saved.clone().short_of_a_restart(&self.at_start));
        if let Some(address) = &self.tunnel_runner.address {
            config.public_url = Some(address.to_owned());
        }
        config
    }

    /// A warning for each way in which the file and the settings in force differ.
    fn warnings(&self) -> Vec<Phrase> {
        let mut warnings = Vec::new();
        if let ConfigState::Broken(fault) = &self.config_state {
            warnings.push(broken(fault));
        }
        let mut waiting = self.saved.changed_keys(&self.at_start);
        waiting.retain(|key| Config::needs_restart(key));
        if !waiting.is_empty() {
            warnings.push(Phrase::new("settings-need-restart").with("keys", waiting.join(", ")));
        }
        warnings
    }

    /// Puts the settings into force.
    fn publish(&mut self) {
        let config = self.config();
        let mut warnings = self.warnings();
        warnings.extend(self.tunnel_runner.fault());
        let run = Run {
            port: Some(config.port),
            host: Some(config.host.clone()),
            history_dir: Some(config.history_dir.clone()),
            workspaces: Vec::new(),
            tunnel: self.tunnel_runner.record(),
            command_line_token: Some(self.dispatcher.services().command_line_token.clone()),
            for_stdio: self.overrides.is_for_stdio,
            in_background: self.overrides.is_in_background,
            build: self.build.clone(),
            read_only: self.overrides.is_read_only,
        };
        run.save(&self.file);
        let tunnel = self.tunnel_runner.status();
        self.site.replace(http::Setup { config, dispatcher: self.dispatcher.clone(), warnings, tunnel });
    }

    fn write_details(&self) {
        if let Err(error) = banner::write(&self.file, &self.config()) {
            tracing::warn!("{error}");
        }
    }
}

fn broken(fault: &str) -> Phrase {
    Phrase::new("settings-broken").with("detail", printable(fault))
}
