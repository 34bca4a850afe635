//! The file `packed-refs`, into which Git moves refs whenever it tidies up. A loose ref, which is one with a file of its
//! own, hides the packed one of that name.

use std::collections::BTreeMap;

use super::is_remote_ref;

#[derive(Default)]
pub struct PackedRefs {
    header: String,
    refs: BTreeMap<String, PackedRef>,
}

#[derive(Clone, PartialEq)]
struct PackedRef {
    id: String,
    /// The object that an annotated tag leads to.
    peeled: Option<String>,
}

impl PackedRefs {
    /// `None` unless every line is understood, so that nothing is lost when the file is written again.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut packed = Self::default();
        let mut lines = str::from_utf8(bytes).ok()?.lines().peekable();
        if let Some(header) = lines.next_if(|line| line.starts_with('#')) {
            packed.header = format!("{header}\n");
        }
        while let Some(line) = lines.next() {
            let (id, name) = line.split_once(' ')?;
            let peeled = lines.next_if(|line| line.starts_with('^')).map(|line| line[1..].to_owned());
            packed.refs.insert(name.to_owned(), PackedRef { id: id.to_owned(), peeled });
        }
        Some(packed)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = self.header.clone();
        for (name, PackedRef { id, peeled }) in &self.refs {
            text += &format!("{id} {name}\n");
            if let Some(peeled) = peeled {
                text += &format!("^{peeled}\n");
            }
        }
        text.into_bytes()
    }

    pub fn id(&self, name: &str) -> Option<&str> {
        Some(&self.refs.get(name)?.id)
    }

    /// Each ref's name and id.
    pub fn ids(&self) -> impl Iterator<Item = (&str, &str)> {
        self.refs.iter().map(|(name, packed)| (name.as_str(), packed.id.as_str()))
    }

    /// The id must not be that of an annotated tag. `None` removes the ref.
    pub fn set(&mut self, name: &str, id: Option<String>) {
        match id {
            Some(id) => self.refs.insert(name.to_owned(), PackedRef { id, peeled: None }),
            None => self.refs.remove(name),
        };
    }

    /// Takes back what changed between two earlier versions. `None` if one of those refs has changed again, unless it
    /// is a remote's, which then stays as it is.
    pub fn reversed(mut self, before: &Self, after: &Self) -> Option<Self> {
        for name in before.refs.keys().chain(after.refs.keys()) {
            let (old, new, present) = (before.refs.get(name), after.refs.get(name), self.refs.get(name));
            if old == new || present == old {
                continue;
            }
            if present == new {
                match old {
                    Some(old) => self.refs.insert(name.clone(), old.clone()),
                    None => self.refs.remove(name),
                };
            } else if !is_remote_ref(name) {
                return None;
            }
        }
        Some(self)
    }
}

/// What the file of a loose ref holds.
pub fn loose_ref(id: &str) -> Vec<u8> {
    format!("{id}\n").into_bytes()
}
