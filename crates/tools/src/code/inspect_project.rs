//! The `inspect_project` tool.

use onputer_code::analysis::{
    Area, Coverage, Entrypoint, File, Map, Overview, Sample, ShownImport, Symbol, project_overview,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget;
use crate::output::page::{Page, Show, count, listable};
use crate::tool::call::Format;
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

const SHOWN_PATHS: usize = 50;
const SHOWN_AREAS: usize = 100;
const SHOWN_SYMBOLS: usize = 40;
const SHOWN_IMPORTS: usize = 50;
const FILES_BYTES: usize = 9500;
const SYMBOLS_BYTES: usize = 8000;
const IMPORTS_BYTES: usize = 7000;
/// The size of each list that has no limit of its own.
const LIST_BYTES: usize = 3600;
const DEFAULT_LIMIT: usize = 100;

/// A map of the code under `path`: its areas, entry points, how to test it, and the most imported files with their main
/// names. Start here in a project that is new to you.
#[derive(Deserialize, JsonSchema)]
pub struct InspectProject {
    #[serde(default)]
    offset: usize,
    /// With `offset`, pages a list of the files.
    #[serde(default = "number::<DEFAULT_LIMIT>")]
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
    /// The caller has asked for the list of files.
    #[serde(skip)]
    is_paged: bool,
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
        let Overview { map, sketch, files, total_files, symbols, imports, mut coverage } =
            project_overview(&call.analysis(), &call.workspace.resolve(&path)?, sample)?;
        let (areas, has_more_areas) = budget::page(sketch.areas, SHOWN_AREAS, LIST_BYTES);
        let (entrypoints, has_more_entrypoints) = budget::page(sketch.entrypoints, SHOWN_PATHS, LIST_BYTES);
        let (important_files, has_more_important) = budget::page(sketch.important_files, SHOWN_PATHS, LIST_BYTES);
        let lists =
            [("areas", has_more_areas), ("entrypoints", has_more_entrypoints), ("important_files", has_more_important)];
        for (key, has_more) in lists {
            // Only the JSON has these lists.
            if has_more && call.format == Format::Json {
                coverage.warn(format!("There are more {key}; narrow the call with `path`."));
            }
        }
        let (files, has_more) = budget::page(files, limit, FILES_BYTES);
        let (symbols, symbol_preview_truncated) = budget::page(symbols, SHOWN_SYMBOLS, SYMBOLS_BYTES);
        let (imports, import_preview_truncated) = budget::page(imports, SHOWN_IMPORTS, IMPORTS_BYTES);
        Ok(Project {
            map,
            project_types: sketch.project_types,
            languages: sketch.languages,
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
            is_paged: offset > 0 || limit != DEFAULT_LIMIT,
        })
    }
}

impl Show for Project {
    fn show(&self, page: &mut Page) {
        let Coverage { inventory_files, analyzed_files, .. } = self.coverage;
        let languages =
            if self.languages.is_empty() { String::new() } else { format!(": {}", self.languages.join(", ")) };
        page.line(format!("holds {}, {analyzed_files} of code{languages}", count(inventory_files, "file")));
        self.map.show(page);
        if self.is_paged {
            page.heading("files");
            page.by_folder(self.files.iter().map(|file| (file.path.as_str(), String::new())));
            page.more(self.has_more, self.next_offset);
        }
        for warning in self.coverage.unusual_warnings() {
            page.warn(warning);
        }
    }
}

impl Show for Map {
    fn show(&self, page: &mut Page) {
        if !self.areas.is_empty() {
            page.heading("areas, with their code files");
        }
        for area in &self.areas {
            let mut parts: Vec<_> =
                area.parts.iter().map(|part| format!("{}/ {}", listable(&part.name), part.code_files)).collect();
            if area.parts_omitted > 0 {
                parts.push(count(area.parts_omitted, "more folder"));
            }
            if area.code_files > 0 || parts.is_empty() {
                parts.push(format!("{} at its top", area.code_files));
            }
            page.item(format!("{}/: {}", area.path, parts.join(", ")));
        }
        if !self.entrypoints.is_empty() {
            page.heading("entry points");
        }
        for entrypoint in &self.entrypoints {
            page.item(format!("{}: {}", entrypoint.path, entrypoint.reason));
        }
        page.omitted(self.entrypoints_omitted, "entry point");
        page.heading("tests");
        if self.test_commands.is_empty() {
            page.item("no manifest says how to run any");
        }
        for command in &self.test_commands {
            command.show(page);
        }
        if !self.most_imported.is_empty() {
            page.heading("most imported, with their importers and main names");
        }
        for hub in &self.most_imported {
            let names = if hub.names.is_empty() { String::new() } else { format!(": {}", hub.names.join(", ")) };
            page.item(format!("{} {}{names}", hub.path, hub.importers));
        }
    }
}
