//! The marks for formatting that changes what a text means.

#[derive(Clone, Copy)]
pub enum Mark {
    Raised,
    Lowered,
    Struck,
}

impl Mark {
    pub fn around(self, text: &str) -> String {
        let (opening, closing) = self.ends();
        [opening, text, closing].concat()
    }

    pub fn ends(self) -> (&'static str, &'static str) {
        match self {
            Self::Raised => ("<sup>", "</sup>"),
            Self::Lowered => ("<sub>", "</sub>"),
            Self::Struck => ("~~", "~~"),
        }
    }
}

/// A text without what `around` may have put into it.
pub fn without_marks(text: &str) -> String {
    ["<sup>", "</sup>", "<sub>", "</sub>", "~"].iter().fold(text.to_owned(), |text, mark| text.replace(mark, ""))
}
