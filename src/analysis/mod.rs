//! What the code in a workspace defines, uses and imports. No project code is run.
//!
//! Every call reads the files it reports on, and parsed facts are reused only for the same bytes, so no answer can
//! be stale.

mod commands;
mod coverage;
mod entrypoints;
mod extract;
mod facts;
mod graph;
mod impact;
mod inventory;
mod languages;
mod layout;
mod map;
mod overview;
mod places;
mod ranking;
mod scan;
mod symbol;
mod symbols;

pub use commands::Recommendation;
pub use coverage::Coverage;
pub use entrypoints::Entrypoint;
pub use impact::{Dependent, Impact, Signal};
pub use map::Map;
pub use overview::{Area, File, Overview, Sample, ShownImport};
pub use ranking::RelatedTest;
pub use scan::{Analysis, Index};
pub use symbol::{Detail, Symbol};
pub use symbols::{Found, Lookup, SymbolKind};

use schemars::JsonSchema;
use serde::Serialize;

/// Ordered from the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Semantic,
    Syntax,
    Changed,
    Resolved,
    ResolvedImportChain,
    HeuristicImportChain,
    Heuristic,
    Unresolved,
}
