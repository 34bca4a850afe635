//! What a file has beside its content: who may use it, and what is attached to it. A write makes a new file, which has
//! to be given all that.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// Something that a new file could not be given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Loss {
    #[cfg(unix)]
    Owner,
    #[cfg(unix)]
    Group,
    #[strum(to_string = "attribute {0:?}")]
    Attribute(String),
}

/// What matters about a file before it is replaced or deleted.
pub struct WriteConstraints {
    pub write_bar: Option<WriteBar>,
    pub has_other_links: bool,
}

/// Why the user may not write a file. A rename would replace it all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum WriteBar {
    #[strum(to_string = "is read-only")]
    ReadOnly,
    #[strum(to_string = "may not be written by the user that onputer runs as")]
    NoPermission,
}
