//! A notification of the desktop's, which opens a page when it is clicked. Its texts are passed as data, never as code.

use std::env;
use std::io;
use std::time::{Duration, Instant};

use onputer_base::text::printable;
use tokio_util::sync::CancellationToken;

use crate::capture::capture_until;
use crate::{Browser, Launch, Program, Programs};

/// A request has lapsed by then, unless its chat keeps asking.
const SHOWN_TIME: Duration = Duration::from_mins(10);
const MAX_OUTPUT_BYTES: usize = 16 * 1024;

/// Windows shows a toast only for a program that it knows, so this one comes in the name of Windows PowerShell. With one
/// tag, each replaces the last.
const TOAST_SCRIPT: &str = "\
    $ErrorActionPreference = 'Stop'; \
    $Xml = [Windows.Data.Xml.Dom.XmlDocument, Windows.Data.Xml.Dom.XmlDocument, ContentType = WindowsRuntime]::new(); \
    $Xml.LoadXml($env:ONPUTER_TOAST); \
    $Toast = [Windows.UI.Notifications.ToastNotification, Windows.UI.Notifications, ContentType = WindowsRuntime]::new($Xml); \
    $Toast.Tag = 'onputer'; \
    $Toast.ExpirationTime = [DateTimeOffset]::Now.AddMinutes(10); \
    [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]::\
    CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe').Show($Toast)";
/// A click on a script's banner would open Script Editor, so macOS gets a dialog. No button is the default, so that a key
/// which was meant for another window presses none.
const DIALOG_SCRIPT: &str = "\
    on run {heading, body, dismissal, opening}\n\
    set outcome to display dialog heading & linefeed & body with title \"onputer\" buttons {dismissal, opening}\n\
    if button returned of outcome is opening then return \"open\"\n\
    end run";

pub struct Notification<'a> {
    pub title: String,
    pub body: String,
    pub open_label: String,
    pub dismiss_label: String,
    /// Gives the address to open. It may hold a secret, so it is asked for as late as the system allows.
    pub address: &'a dyn Fn() -> Option<String>,
}

impl Notification<'_> {
    /// The program that would show one.
    pub fn program(programs: &Programs) -> Option<Program> {
        if cfg!(windows) {
            programs.find("powershell")
        } else if cfg!(target_os = "macos") {
            Program::at("/usr/bin/osascript")
        } else {
            programs.find("notify-send")
        }
    }

    /// Returns once it is clicked, dismissed or `withdrawn`. Must be called on a blocking thread of the runtime.
    pub fn show(&self, programs: &Programs, withdrawn: &CancellationToken) -> io::Result<()> {
        let program = Self::program(programs).ok_or(io::ErrorKind::NotFound)?;
        let launch = Launch::new(program, &env::temp_dir());
        if cfg!(windows) {
            let launch = launch.with_arguments(["-NoLogo", "-NoProfile", "-NonInteractive", "-Command", TOAST_SCRIPT]);
            return run(&launch.with_variable("ONPUTER_TOAST", self.toast()), withdrawn).map(drop);
        }
        let choice = if cfg!(target_os = "macos") {
            let texts = [&self.title, &self.body, &self.dismiss_label, &self.open_label];
            run(&launch.with_arguments(["-e", DIALOG_SCRIPT, "--"]).with_arguments(texts), withdrawn)?
        } else {
            self.send_to_linux_desktop(launch, withdrawn)?
        };
        if !choice.trim().is_empty()
            && let Some(address) = (self.address)()
        {
            Browser::find(programs).ok_or(io::ErrorKind::NotFound)?.open(&address)?;
        }
        Ok(())
    }

    /// Gives the name of the action that was chosen, if any.
    fn send_to_linux_desktop(&self, launch: Launch, withdrawn: &CancellationToken) -> io::Result<String> {
        let launch = launch.with_arguments(["--app-name=onputer"]);
        let texts = ["--", &self.title, &escape_markup(&self.body)];
        let action = format!("--action=default={}", self.open_label);
        match run(&launch.clone().with_arguments([action]).with_arguments(texts), withdrawn) {
            // libnotify has had actions only since 0.7.10.
            Err(error) if error.kind() == io::ErrorKind::Other => run(&launch.with_arguments(texts), withdrawn),
            outcome => outcome,
        }
    }

    fn toast(&self) -> String {
        let click = (self.address)()
            .map(|address| format!(r#" activationType="protocol" launch="{}""#, escape_markup(&address)));
        format!(
            r#"<toast duration="long"{}><visual><binding template="ToastGeneric"><text>{}</text><text>{}</text></binding></visual></toast>"#,
            click.unwrap_or_default(),
            escape_markup(&self.title),
            escape_markup(&self.body)
        )
    }
}

fn run(launch: &Launch, withdrawn: &CancellationToken) -> io::Result<String> {
    match capture_until(launch, Vec::new(), Instant::now() + SHOWN_TIME, MAX_OUTPUT_BYTES, withdrawn) {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(io::Error::other(printable(String::from_utf8_lossy(&output.stderr).trim()))),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(String::new()),
        Err(error) => Err(error),
    }
}

pub(crate) fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_toast() {
        let notification = Notification {
            title: "</text><a b=\"c\">".to_owned(),
            body: "본문".to_owned(),
            open_label: String::new(),
            dismiss_label: String::new(),
            address: &|| Some("http://a/?b&c".to_owned()),
        };
        let expected = "<toast duration=\"long\" activationType=\"protocol\" launch=\"http://a/?b&amp;c\"><visual>\
                        <binding template=\"ToastGeneric\"><text>&lt;/text&gt;&lt;a b=&quot;c&quot;&gt;</text>\
                        <text>본문</text></binding></visual></toast>";
        assert_eq!(notification.toast(), expected);
    }
}
