//! The connections that onputer makes by itself, for a stdio client or for OpenAI's tunnel.
//!
//! Such a client holds no token that could be taken from it, and asks for its connection again at each start. So a
//! revoked one is kept, and its client stays out until the owner restores it.

use std::path::PathBuf;

use onputer_base::access::Level;
use serde::{Deserialize, Serialize};

/// What a connection was made for, and what was last asked for it. The owner may have given it something else since.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// The connection is found again by this key. Its first word is the kind: `tunnel` or `stdio`.
    pub key: String,
    pub access: Level,
    pub workspaces: Vec<PathBuf>,
}
