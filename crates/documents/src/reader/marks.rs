//! The marks for formatting that changes what a text means.

#[derive(Clone, Copy)]
pub enum Mark {
    Raised,
    Lowered,
    Struck,
}

impl Mark {
    pub fn around(self, text: &str) -> String {
        match self {
            Self::Raised => format!("<sup>{text}</sup>"),
            Self::Lowered => format!("<sub>{text}</sub>"),
            Self::Struck => format!("~~{text}~~"),
        }
    }
}

/// A text without what `around` may have put into it.
pub fn without_marks(text: &str) -> String {
    ["<sup>", "</sup>", "<sub>", "</sub>", "~"].iter().fold(text.to_owned(), |text, mark| text.replace(mark, ""))
}
