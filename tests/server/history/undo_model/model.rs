//! The reference: files are known by identity, and hold slots between fixed lines. It has no diff and no merge.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub path: String,
    /// The lines around the slots, which no other file has. There is one more of these than slots.
    pub frame: Vec<String>,
    pub slots: Vec<String>,
    pub is_executable: bool,
}

impl File {
    pub fn text(&self) -> String {
        let rest: String =
            self.slots.iter().zip(&self.frame[1..]).map(|(slot, frame)| format!("{slot}{frame}")).collect();
        format!("{}{rest}", self.frame[0])
    }
}

#[derive(Clone)]
pub struct Link {
    /// Counts all links.
    pub number: usize,
    pub call: usize,
    pub before: Option<File>,
    pub after: Option<File>,
}

#[derive(Clone)]
struct Chain {
    file: usize,
    is_of_command: bool,
    links: Vec<Link>,
}

#[derive(Clone, Default)]
pub struct Model {
    /// By identity.
    pub files: BTreeMap<usize, File>,
    chains: Vec<Chain>,
    link_count: usize,
}

/// Something later has changed what an undo would take back.
pub struct Touch;

impl Model {
    pub fn is_free(&self, path: &str) -> bool {
        self.files.values().all(|file| file.path != path)
    }

    pub fn set(&mut self, id: usize, file: Option<File>) -> Option<File> {
        match file {
            Some(file) => self.files.insert(id, file),
            None => self.files.remove(&id),
        }
    }

    pub fn record(&mut self, call: usize, is_of_command: bool, file: usize, after: Option<File>) {
        let link = self.link(call, file, after);
        self.chains.push(Chain { file, is_of_command, links: vec![link] });
    }

    fn link(&mut self, call: usize, file: usize, after: Option<File>) -> Link {
        self.link_count += 1;
        Link { number: self.link_count, call, before: self.set(file, after.clone()), after }
    }

    /// Takes back what the chosen calls did, as `call`.
    pub fn undo(
        &mut self,
        call: usize,
        is_chosen: impl Fn(usize) -> bool,
        includes_commands: bool,
    ) -> Result<(), Touch> {
        let is_in_effect = |chain: &Chain| {
            let first = chain.links.iter().position(|link| is_chosen(link.call));
            first.is_some_and(|first| (chain.links.len() - first) % 2 == 1)
        };
        let mut due: Vec<_> = (0..self.chains.len()).collect();
        due.retain(|index| {
            is_in_effect(&self.chains[*index]) && (includes_commands || !self.chains[*index].is_of_command)
        });
        due.sort_by_key(|index| self.chains[*index].links.last().unwrap().number);
        for index in due.into_iter().rev() {
            let chain = &self.chains[index];
            let reversed = self.reversed(chain.file, chain.links.last().unwrap())?;
            let link = self.link(call, chain.file, reversed);
            self.chains[index].links.push(link);
        }
        Ok(())
    }

    fn reversed(&self, id: usize, link: &Link) -> Result<Option<File>, Touch> {
        match (&link.before, &link.after, self.files.get(&id)) {
            (None, Some(after), Some(now)) if now.slots == after.slots => Ok(None),
            (Some(before), None, None) if self.is_free(&before.path) => Ok(Some(before.clone())),
            (Some(before), Some(after), Some(now)) => {
                let mut file = now.clone();
                take_back(&mut file.path, &before.path, &after.path)?;
                take_back(&mut file.is_executable, &before.is_executable, &after.is_executable)?;
                for (slot, now) in file.slots.iter_mut().enumerate() {
                    take_back(now, &before.slots[slot], &after.slots[slot])?;
                }
                if file.path == now.path || self.is_free(&file.path) { Ok(Some(file)) } else { Err(Touch) }
            }
            _ => Err(Touch),
        }
    }
}

fn take_back<T: Clone + PartialEq>(now: &mut T, before: &T, after: &T) -> Result<(), Touch> {
    if before != after {
        if now != after {
            return Err(Touch);
        }
        *now = before.clone();
    }
    Ok(())
}
