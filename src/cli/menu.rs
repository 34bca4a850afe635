//! The menu of workspaces and the tunnel. It works on lines, so that answers can be piped in.

use std::fmt::Display;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use onputer_base::locale::{Language, Phrase};
use onputer_base::platform::expand_home;
use onputer_base::text::printable;
use onputer_process::Programs;
use onputer_tools::config::MAX_ROOTS;
use onputer_tools::config::tunnel::Choice;
use onputer_workspace::canonical;

use crate::web::pasted_path;

struct Menu {
    roots: Vec<String>,
    tunnel: Choice,
    has_chosen_tunnel: bool,
    language: Language,
}

/// What to save.
pub struct Chosen {
    pub roots: Vec<String>,
    /// `None` if the owner has left the tunnel as it was.
    pub tunnel: Option<Choice>,
}

/// What follows a step of the menu.
enum Next {
    AskAgain,
    Start,
}

/// Why a step of the menu did not come to its end.
enum MenuStop {
    /// The owner has quit, or the input has ended.
    Quit,
    Problem(Phrase),
}

impl From<Phrase> for MenuStop {
    fn from(problem: Phrase) -> Self {
        Self::Problem(problem)
    }
}

/// Runs the menu, and gives what the owner chose. `None` if the owner quit.
pub fn choose(roots: Vec<String>, tunnel: Choice, language: Language) -> Option<Chosen> {
    let mut menu = Menu { roots, tunnel, has_chosen_tunnel: false, language };
    if menu.roots.is_empty() {
        say!("{}", language.say("menu-first-folder"));
    }
    loop {
        let next = if menu.roots.is_empty() { menu.take_first_folder() } else { menu.take_choice() };
        match next {
            Ok(Next::Start) => {
                let tunnel = if menu.has_chosen_tunnel { Some(menu.tunnel) } else { None };
                return Some(Chosen { roots: menu.roots, tunnel });
            }
            Ok(Next::AskAgain) => {}
            Err(MenuStop::Problem(problem)) => say!("{}", problem.in_language(language)),
            Err(MenuStop::Quit) => return None,
        }
    }
}

impl Menu {
    fn take_first_folder(&mut self) -> Result<Next, MenuStop> {
        let prompt = self.language.say("menu-folder");
        let offer = offered_folder();
        let answer = match &offer {
            Some(offer) => ask(format!("{prompt} [{}]", printable(offer)))?,
            None => ask(prompt)?,
        };
        let given = if answer.is_empty() { offer.as_deref().unwrap_or_default() } else { &answer };
        match self.folder(given, None) {
            Ok(path) => self.roots.push(path),
            Err(_) if matches!(answer.as_str(), "q" | "Q" | "ㅂ") => return Err(MenuStop::Quit),
            Err(problem) => return Err(problem.into()),
        }
        Ok(Next::AskAgain)
    }

    fn take_choice(&mut self) -> Result<Next, MenuStop> {
        self.show();
        let too_many = || Phrase::new("menu-too-many").count(MAX_ROOTS).into();
        // With the Korean keyboard layout on, the same keys give these letters.
        match ask(self.language.say("menu-choice"))?.to_lowercase().as_str() {
            "" | "s" | "ㄴ" if self.roots.iter().all(|root| real_folder(root).is_none()) => {
                return Err(Phrase::new("menu-none-found").into());
            }
            "" | "s" | "ㄴ" if self.roots.len() > MAX_ROOTS => return Err(too_many()),
            "" | "s" | "ㄴ" => return Ok(Next::Start),
            "a" | "ㅁ" if self.roots.len() >= MAX_ROOTS => return Err(too_many()),
            "a" | "ㅁ" => self.take_folder(None)?,
            "e" | "ㄷ" => {
                if let Some(id) = self.take_number()? {
                    self.take_folder(Some(id))?;
                }
            }
            "r" | "ㄱ" if self.roots.len() == 1 => return Err(Phrase::new("menu-last-folder").into()),
            "r" | "ㄱ" => {
                if let Some(id) = self.take_number()? {
                    self.roots.remove(id);
                }
            }
            "t" | "ㅅ" => self.take_tunnel()?,
            "q" | "ㅂ" => return Err(MenuStop::Quit),
            _ => return Err(Phrase::new("menu-unknown-key").into()),
        }
        Ok(Next::AskAgain)
    }

    fn show(&self) {
        say!("\n{}", self.language.say("menu-workspaces"));
        for (id, root) in self.roots.iter().enumerate() {
            match real_folder(root) {
                Some(_) => say!("  [{id}] {}", printable(root)),
                None => say!("  [{id}] {}  {}", printable(root), self.language.say("menu-not-found")),
            }
        }
        match self.tunnel.0 {
            Some(provider) => say!("{}", self.language.say("menu-tunnel").with("provider", provider)),
            None => say!("{}", self.language.say("menu-no-tunnel")),
        }
        say!("{}", self.language.say("menu-keys"));
    }

    fn take_tunnel(&mut self) -> Result<(), MenuStop> {
        say!("\n{}", self.language.say("menu-tunnels"));
        for (number, choice) in Choice::ALL.iter().enumerate() {
            say!("  [{number}] {:11}  {}", choice.to_string(), choice.about().in_language(self.language));
        }
        let answer = ask(self.language.say("menu-number"))?;
        if answer.is_empty() {
            return Ok(());
        }
        let by_number = answer.parse().ok().and_then(|number: usize| Choice::ALL.get(number).copied());
        let choice = by_number.or(answer.parse().ok());
        self.tunnel = choice.ok_or_else(|| Phrase::new("menu-bad-number").count(Choice::ALL.len() - 1))?;
        self.has_chosen_tunnel = true;
        if let Some(provider) = self.tunnel.0 {
            // The choice stands even if its program is missing. The error only tells the owner how to install it.
            provider.find(&Programs::default())?;
        }
        Ok(())
    }

    /// Asks for a workspace's number. `None` for an empty answer.
    fn take_number(&self) -> Result<Option<usize>, MenuStop> {
        let answer = ask(self.language.say("menu-number"))?;
        if answer.is_empty() {
            return Ok(None);
        }
        match answer.parse() {
            Ok(id) if id < self.roots.len() => Ok(Some(id)),
            _ => Err(Phrase::new("menu-bad-number").count(self.roots.len() - 1).into()),
        }
    }

    fn take_folder(&mut self, replaced: Option<usize>) -> Result<(), MenuStop> {
        let answer = ask(self.language.say("menu-folder"))?;
        if answer.is_empty() {
            return Ok(());
        }
        let path = self.folder(&answer, replaced)?;
        match replaced {
            Some(id) => self.roots[id] = path,
            None => self.roots.push(path),
        }
        Ok(())
    }

    fn folder(&self, answer: &str, replaced: Option<usize>) -> Result<String, Phrase> {
        let path = pasted_path::readings(answer).iter().find_map(|reading| real_folder(reading));
        let path = path.ok_or_else(|| Phrase::new("menu-no-such-folder").with("path", printable(answer)))?;
        for (id, root) in self.roots.iter().enumerate() {
            if Some(id) != replaced && real_folder(root).as_ref() == Some(&path) {
                return Err(Phrase::new("menu-listed-already").with("id", id));
            }
        }
        path.into_os_string().into_string().map_err(|_| Phrase::new("menu-not-unicode"))
    }
}

fn ask(prompt: impl Display) -> Result<String, MenuStop> {
    let _ = write!(io::stdout(), "{prompt}: ").and_then(|()| io::stdout().flush());
    let mut line = Vec::new();
    match io::stdin().lock().read_until(b'\n', &mut line) {
        Ok(0) | Err(_) => Err(MenuStop::Quit),
        // PowerShell puts a byte-order mark before piped text.
        Ok(_) => Ok(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned()),
    }
}

/// The current directory, unless it is one that nobody means to share: the home, a drive, or onputer's own.
fn offered_folder() -> Option<String> {
    let here = canonical(&std::env::current_dir().ok()?).ok()?;
    let holds =
        |path: Option<PathBuf>| path.and_then(|path| canonical(&path).ok()).is_some_and(|path| path.starts_with(&here));
    if holds(std::env::home_dir()) || holds(std::env::current_exe().ok()) || here.parent().is_none() {
        return None;
    }
    Some(here.to_string_lossy().into_owned())
}

fn real_folder(path: &str) -> Option<PathBuf> {
    canonical(&expand_home(Path::new(path))).ok().filter(|path| path.is_dir())
}
