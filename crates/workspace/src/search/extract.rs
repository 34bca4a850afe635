//! How a search gets the text of a document, which this layer cannot read.

use std::{fs::File, sync::Arc};

use onputer_base::{
    error_code::ErrorCode,
    hash::ContentHash,
    text::{Container, Parts},
};

pub trait Extract: Sync {
    /// Gives the text of the document that is in the first `bytes` bytes of a file.
    fn extract(&self, file: &File, bytes: u64, container: Container) -> Result<Extracted, ErrorCode>;
}

pub struct Extracted {
    /// The hash of the file's bytes.
    pub sha256: ContentHash,
    pub text: String,
    pub parts: Arc<dyn AsRef<Parts>>,
    /// Why some of the document is not in the text.
    pub gap: Option<ErrorCode>,
}
