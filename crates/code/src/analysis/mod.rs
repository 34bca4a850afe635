//! What the code in a workspace defines, uses and imports. No project code is run.
//!
//! Every call looks at the files that it reports on. One is read again unless its stamp proves it unchanged, and parsed
//! again unless its bytes are the same, so no answer is stale.

mod commands;
mod coverage;
mod entrypoints;
mod extract;
mod facts;
mod graph;
mod impact;
mod index;
mod inventory;
mod languages;
mod layout;
mod lookup;
mod map;
mod overview;
mod places;
mod related_tests;
mod saved;
mod scan;
mod sketch;
mod source;
mod symbol;

pub use commands::Recommendation;
pub use coverage::Coverage;
pub use entrypoints::Entrypoint;
pub use impact::{Dependent, Impact, Signal, find_impact};
pub use index::Index;
pub use lookup::{Lookup, SymbolKind, SymbolMatches, look_up};
pub use map::Map;
pub use overview::{File, Overview, Sample, ShownImport, project_overview};
pub use places::{describe_names, has_any_in_code, has_syntax_errors, keep_uses};
pub use related_tests::RelatedTest;
pub use scan::Analysis;
pub use sketch::{Area, Sketch};
pub use symbol::{Detail, Symbol};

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
