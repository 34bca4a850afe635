//! Opening a page in the owner's browser.

use std::process::Stdio;
use std::{env, io, thread};

use crate::{Launch, Program, Programs, user_environment};

pub struct Browser(Launch);

impl Browser {
    /// Gives `None` if this system has no program that opens a page.
    pub fn find(programs: &Programs) -> Option<Self> {
        let launch = |program: Program| Launch::new(program, &env::temp_dir());
        Some(Self(if cfg!(windows) {
            launch(programs.find("rundll32")?).with_arguments(["url.dll,FileProtocolHandler"])
        } else if cfg!(target_os = "macos") {
            launch(Program::at("/usr/bin/open")?)
        } else {
            launch(programs.find("xdg-open")?)
        }))
    }

    /// As `find`, but only if whoever started this process would see the page, which they would not over SSH.
    pub fn in_sight(programs: &Programs) -> Option<Self> {
        let has = |name: &str| user_environment::variable(name).is_some_and(|value| !value.is_empty());
        let has_desktop = cfg!(any(windows, target_os = "macos")) || has("DISPLAY") || has("WAYLAND_DISPLAY");
        if has_desktop && !has("SSH_CONNECTION") { Self::find(programs) } else { None }
    }

    /// The browser is started outside any tree, since it is the owner's and outlives the server.
    pub fn open(self, address: &str) -> io::Result<()> {
        let mut opening = self.0.with_arguments([address]).start_detached(Stdio::null())?;
        thread::Builder::new().spawn(move || opening.wait()).map(drop)
    }
}
