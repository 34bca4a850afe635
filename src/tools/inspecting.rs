//! inspect_project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget,
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number},
};
use crate::analysis::{Area, Coverage, Entrypoint, File, Map, Overview, Sample, ShownImport, Symbol};

const SHOWN_PATHS: usize = 50;
const SHOWN_AREAS: usize = 100;
const SHOWN_SYMBOLS: usize = 40;
const SHOWN_IMPORTS: usize = 50;
const FILES_CHARS: usize = 12_000;
const SYMBOLS_CHARS: usize = 10_000;
const IMPORTS_CHARS: usize = 9000;
/// For each of the other lists.
const LIST_CHARS: usize = 4500;

/// A map of the code under `path`: its areas, entry points, how to test it, and the most imported files with their main
/// names. Start here in a project that is new to you.
#[derive(Deserialize, JsonSchema)]
pub struct InspectProject {
    #[serde(default)]
    offset: usize,
    /// Pages `files`.
    #[serde(default = "number::<100>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(default)]
    path: PathText,
}

#[derive(Serialize, JsonSchema)]
pub struct Project {
    map: Map,
    project_types: Vec<&'static str>,
    languages: Vec<&'static str>,
    entrypoints: Vec<Entrypoint>,
    important_files: Vec<String>,
    areas: Vec<Area>,
    files: Vec<File>,
    next_offset: usize,
    has_more: bool,
    symbols: Vec<Symbol>,
    symbol_preview_truncated: bool,
    imports: Vec<ShownImport>,
    import_preview_truncated: bool,
    coverage: Coverage,
}

impl Tool for InspectProject {
    const NAME: &'static str = "inspect_project";
    const PROFILE: Profile = Profile::READ;
    type Output = Project;

    fn run(self, call: &mut Call<'_>) -> Result<Project, ToolError> {
        let Self { offset, limit, path } = self;
        // One more than is shown tells whether a list goes on.
        let sample =
            Sample { files: offset..offset + limit + 1, symbols: SHOWN_SYMBOLS + 1, imports: SHOWN_IMPORTS + 1 };
        let Overview {
            map,
            project_types,
            languages,
            entrypoints,
            important_files,
            areas,
            files,
            total_files,
            symbols,
            imports,
            mut coverage,
        } = call.analysis().overview(&call.workspace.resolve(&path)?, sample)?;
        let areas = sampled("areas", areas, SHOWN_AREAS, &mut coverage);
        let entrypoints = sampled("entrypoints", entrypoints, SHOWN_PATHS, &mut coverage);
        let important_files = sampled("important_files", important_files, SHOWN_PATHS, &mut coverage);
        let (files, has_more) = budget::page(files, limit, FILES_CHARS);
        let (symbols, symbol_preview_truncated) = budget::page(symbols, SHOWN_SYMBOLS, SYMBOLS_CHARS);
        let (imports, import_preview_truncated) = budget::page(imports, SHOWN_IMPORTS, IMPORTS_CHARS);
        Ok(Project {
            map,
            project_types,
            languages,
            entrypoints,
            important_files,
            areas,
            next_offset: total_files.min(offset + files.len()),
            files,
            has_more,
            symbols,
            symbol_preview_truncated,
            imports,
            import_preview_truncated,
            coverage: coverage.finish(),
        })
    }
}

/// The start of one of an overview's lists, with a warning if there is more.
fn sampled<T: Serialize>(key: &str, items: Vec<T>, count: usize, coverage: &mut Coverage) -> Vec<T> {
    let (items, is_cut) = budget::page(items, count, LIST_CHARS);
    if is_cut {
        coverage.warn(format!("There are more {key}; narrow the call with `path`."));
    }
    items
}
