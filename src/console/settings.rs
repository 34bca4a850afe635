//! The settings that an owner needs, without the config file. Each form makes one change, and leaves the rest alone.

use std::path::PathBuf;

use askama::Template;
use axum::response::Response;
use axum::{Extension, Form};
use http::StatusCode;
use onputer_base::locale::Phrase;
use onputer_process::network::Host;
use onputer_process::{AutostartState, Unavailable};
use onputer_tools::config::tunnel::Choice;
use onputer_tools::config::{MAX_RETENTION_DAYS, PathList, SettingChange};
use serde::Deserialize;

use super::frame::Frame;
use super::problem::{Problem, Shown};
use crate::web::console_sessions::Notice;
use crate::web::page;
use crate::web::server::blocking;

const GIB: u64 = 1 << 30;
const MAX_STORE_GIB: u64 = 100_000;

#[derive(Template)]
#[template(path = "console/settings.html")]
struct SettingsPage<'a> {
    frame: &'a Frame,
    /// The sandbox's name.
    sandbox: Result<&'static str, Unavailable>,
    autostart: AutostartState,
    store_gib: u64,
}

/// The state that a switch is to have. A form never toggles, so that one from an old page cannot do the opposite.
#[derive(Deserialize)]
pub struct Switch {
    on: bool,
}

#[derive(Deserialize)]
pub struct TunnelForm {
    tunnel: Choice,
}

#[derive(Deserialize)]
pub struct PathForm {
    list: PathList,
    path: PathBuf,
}

#[derive(Deserialize)]
pub struct HostForm {
    host: String,
}

/// A field that still has the value with which it was shown is not saved, since the file may have another by now.
#[derive(Deserialize)]
pub struct HistoryForm {
    days: String,
    shown_days: String,
    gib: String,
    shown_gib: String,
}

pub async fn show(Extension(frame): Extension<Frame>) -> Response {
    blocking(move || {
        let page = SettingsPage {
            frame: &frame,
            sandbox: frame.services().sandbox.name(),
            autostart: autostart_state(&frame),
            store_gib: frame.server.config.snapshot_max_bytes.div_ceil(GIB),
        };
        frame.render(StatusCode::OK, &page)
    })
    .await
}

pub fn autostart_state(frame: &Frame) -> AutostartState {
    frame.server.fixed.autostart.state().unwrap_or(AutostartState::Off)
}

/// Saves, and leads to `address`, where `done` is shown.
pub async fn save(frame: &Frame, changes: Vec<SettingChange>, address: &str, done: Phrase) -> Shown {
    match frame.server.fixed.config_editor.save(changes).await {
        Ok(()) => Ok(frame.redirect(address, Notice::Done(done))),
        Err(error) => Err(Problem::new(StatusCode::CONFLICT, Phrase::new("settings-not-saved")).caused_by(error)),
    }
}

pub async fn remove_path(Extension(frame): Extension<Frame>, Form(PathForm { list, path }): Form<PathForm>) -> Shown {
    let done = Phrase::new("settings-removed").with("name", path.display());
    save(&frame, vec![SettingChange::RemovePath(list, path)], &frame.here, done).await
}

/// People paste whole addresses, so the scheme and the path are dropped.
fn parse_host(text: &str) -> Result<Host, Problem> {
    let after_scheme = text.trim().rsplit("://").next().unwrap_or_default();
    let name = after_scheme.split('/').next().unwrap_or_default();
    name.parse().map_err(|_| Problem::bad_request(Phrase::new("settings-bad-host").with("name", text)))
}

pub async fn add_host(Extension(frame): Extension<Frame>, Form(form): Form<HostForm>) -> Shown {
    let host = parse_host(&form.host)?;
    let done = Phrase::new("settings-added").with("name", &host);
    save(&frame, vec![SettingChange::AddHost(host)], &frame.here, done).await
}

pub async fn remove_host(Extension(frame): Extension<Frame>, Form(form): Form<HostForm>) -> Shown {
    let host = parse_host(&form.host)?;
    let done = Phrase::new("settings-removed").with("name", &host);
    save(&frame, vec![SettingChange::RemoveHost(host)], &frame.here, done).await
}

pub async fn switch_commands(Extension(frame): Extension<Frame>, Form(Switch { on }): Form<Switch>) -> Shown {
    let done = Phrase::new(if on { "commands-turned-on" } else { "commands-turned-off" });
    save(&frame, vec![SettingChange::AllowCommands(on)], &frame.here, done).await
}

pub async fn switch_sandbox(Extension(frame): Extension<Frame>, Form(Switch { on }): Form<Switch>) -> Shown {
    let done = Phrase::new(if on { "sandbox-was-turned-on" } else { "sandbox-was-turned-off" });
    save(&frame, vec![SettingChange::EnableSandbox(on)], &frame.here, done).await
}

pub async fn choose_tunnel(Extension(frame): Extension<Frame>, Form(TunnelForm { tunnel }): Form<TunnelForm>) -> Shown {
    let done =
        Phrase::new(if frame.server.fixed.is_tunnel_fixed { "tunnel-saved-for-later" } else { "settings-saved" });
    save(&frame, vec![SettingChange::Tunnel(tunnel)], &frame.here, done).await
}

pub async fn set_history(Extension(frame): Extension<Frame>, Form(form): Form<HistoryForm>) -> Shown {
    let mut changes = Vec::new();
    if form.days != form.shown_days {
        let days = form.days.trim().parse().ok().filter(|days| *days <= MAX_RETENTION_DAYS);
        let wrong = || {
            Problem::bad_request(Phrase::new("settings-bad-number").with("least", 0).with("most", MAX_RETENTION_DAYS))
        };
        changes.push(SettingChange::RetentionDays(days.ok_or_else(wrong)?));
    }
    if form.gib != form.shown_gib {
        let gib = form.gib.trim().parse::<u64>().ok().filter(|gib| (1..=MAX_STORE_GIB).contains(gib));
        let wrong =
            || Problem::bad_request(Phrase::new("settings-bad-number").with("least", 1).with("most", MAX_STORE_GIB));
        changes.push(SettingChange::StoreBytes(gib.ok_or_else(wrong)? * GIB));
    }
    save(&frame, changes, &frame.here, Phrase::new("settings-saved")).await
}

pub async fn switch_autostart(Extension(frame): Extension<Frame>, Form(Switch { on }): Form<Switch>) -> Shown {
    blocking(move || {
        let autostart = &frame.server.fixed.autostart;
        let switched = if on { autostart.turn_on() } else { autostart.turn_off() };
        switched.map_err(|error| Problem::bad_request(Phrase::new("autostart-not-saved")).caused_by(error))?;
        Ok(frame.redirect(&frame.here, Notice::Done(Phrase::new(if on { "autostart-on" } else { "autostart-off" }))))
    })
    .await
}

pub async fn switch_pause(Extension(frame): Extension<Frame>, Form(Switch { on }): Form<Switch>) -> Response {
    blocking(move || match frame.services().set_paused(on) {
        Ok(()) if on => frame.redirect(&frame.here, Notice::Done(Phrase::new("pause-done"))),
        Ok(()) => frame.redirect(&frame.here, Notice::Done(Phrase::new("pause-ended"))),
        Err(error) => frame.redirect(&frame.here, Notice::Explained(Phrase::new("pause-not-saved"), error.to_string())),
    })
    .await
}

/// Ends a server that has no window to close. No page could follow a redirect, so this answers with one itself.
pub async fn quit(Extension(frame): Extension<Frame>) -> Shown {
    frame.server.fixed.make_way.as_ref().ok_or_else(Problem::no_page)?.cancel();
    let (title, message) = (Phrase::new("quit-done"), Phrase::new("quit-how-to-start"));
    Ok(frame
        .render(StatusCode::OK, &page::Notice { frame: &frame, title, message, cause: None, links_to_console: false }))
}
