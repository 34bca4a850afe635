//! A LaunchAgent on macOS, and elsewhere an XDG autostart entry, which every desktop runs inside its own session.

use std::path::PathBuf;
use std::{env, fs, io};

use onputer_base::platform;

use super::Autostart;
use crate::notification::escape_markup;

/// The desktops' settings switch an entry off by adding one of these lines.
const OFF_LINES: [&str; 2] = ["Hidden=true", "X-GNOME-Autostart-enabled=false"];

fn path(name: &str) -> io::Result<PathBuf> {
    let home = env::home_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
    if cfg!(target_os = "macos") {
        return Ok(home.join(format!("Library/LaunchAgents/{name}.plist")));
    }
    let configured = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Ok(configured.unwrap_or(home.join(".config")).join(format!("autostart/{name}.desktop")))
}

pub fn place(name: &str) -> io::Result<String> {
    Ok(path(name)?.display().to_string())
}

pub fn read(name: &str) -> io::Result<Option<String>> {
    match fs::read_to_string(path(name)?) {
        Ok(entry) if entry.lines().any(|line| OFF_LINES.contains(&line.trim())) => Ok(None),
        Ok(entry) => Ok(Some(entry)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn write(name: &str, entry: &str) -> io::Result<()> {
    let path = path(name)?;
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    platform::replace_file(&path, entry.as_bytes(), platform::create_secret_file)
}

pub fn remove(name: &str) -> io::Result<()> {
    fs::remove_file(path(name)?)
}

pub fn entry(autostart: &Autostart) -> io::Result<String> {
    Ok(if cfg!(target_os = "macos") { launch_agent(autostart) } else { desktop_entry(&autostart.command) })
}

/// The command starts the server and ends, and launchd must leave that server running.
fn launch_agent(Autostart { name, command }: &Autostart) -> String {
    let words = String::from_iter(command.iter().map(|word| format!("<string>{}</string>", escape_markup(word))));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
         <key>Label</key><string>{name}</string>\n\
         <key>ProgramArguments</key><array>{words}</array>\n\
         <key>RunAtLoad</key><true/>\n\
         <key>AbandonProcessGroup</key><true/>\n\
         <key>ProcessType</key><string>Interactive</string>\n\
         </dict></plist>\n"
    )
}

fn desktop_entry(command: &[String]) -> String {
    let words = Vec::from_iter(command.iter().map(|word| desktop_word(word))).join(" ");
    format!("[Desktop Entry]\nType=Application\nName=onputer\nExec={words}\nTerminal=false\n")
}

/// The Desktop Entry Specification escapes twice: once inside the quotes, and once for the whole value.
fn desktop_word(word: &str) -> String {
    let mut quoted = String::new();
    for character in word.chars() {
        match character {
            '\\' => quoted += r"\\\\",
            '"' | '`' | '$' => quoted += &format!(r"\\{character}"),
            '%' => quoted += "%%",
            _ => quoted.push(character),
        }
    }
    format!("\"{quoted}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_word_in_a_desktop_entry() {
        assert_eq!(desktop_word(r#"/내 폴더/100% "$a\b"#), r#""/내 폴더/100%% \\"\\$a\\\\b""#);
    }

    #[test]
    fn a_path_stays_text_in_a_launch_agent() {
        let autostart = Autostart { name: "onputer".to_owned(), command: vec!["/R&D/<a>".to_owned(), "b".to_owned()] };
        assert!(
            launch_agent(&autostart).contains("<array><string>/R&amp;D/&lt;a&gt;</string><string>b</string></array>")
        );
    }
}
