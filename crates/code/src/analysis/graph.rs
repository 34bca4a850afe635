//! Which file each import leads to.

use std::sync::Arc;

use onputer_base::parallel;
use onputer_workspace::{EntryKind, FileError, Walk, WalkOptions, WorkspacePath};

use super::facts::Facts;
use super::languages::{Language, Resolvers};
use super::layout::{FileId, Layout, Target};
use super::{Analysis, Coverage};

const MAX_LAYOUT_WARNINGS: usize = 5;

/// This stays valid for as long as the same files exist and their manifests are unchanged.
pub struct LinkCache {
    resolvers: Arc<Resolvers>,
    links: Vec<Option<Arc<Links>>>,
}

/// A file's facts, and where its imports lead.
pub struct Links {
    pub facts: Arc<Facts>,
    /// Each target comes with the place of its import among the facts. An import may have several targets, or none.
    pub targets: Box<[(usize, Target)]>,
    unresolved: usize,
}

pub struct Graph {
    pub layout: Arc<Layout>,
    /// The files under the path that was asked about.
    pub files: Vec<(FileId, Option<Arc<Links>>)>,
    pub coverage: Coverage,
}

/// `also` are files that imports may lead to although no walk finds them, such as deleted ones.
pub(super) fn import_graph(
    analysis: &Analysis<'_>,
    start: &WorkspacePath,
    also: &[WorkspacePath],
) -> Result<Graph, FileError> {
    let scan = analysis.scan_facts(start)?;
    let mut elsewhere = Vec::new();
    if !start.as_str().is_empty() {
        let options = WalkOptions { deadline: Some(analysis.deadline), ..WalkOptions::default() };
        let everything = Walk::new(analysis.workspace, &WorkspacePath::default(), options)?
            .filter(|entry| entry.kind == EntryKind::File);
        elsewhere.extend(everything.take(super::coverage::MAX_FILES).map(|entry| entry.path));
    }
    let mut paths: Vec<_> = scan.files.iter().map(|(path, _)| path).chain(also).chain(&elsewhere).collect();
    paths.sort();
    paths.dedup();

    let cache = &mut *analysis.index.links.lock();
    cache.take_if(|cache| {
        let layout = &cache.resolvers.layout;
        layout.paths.iter().ne(paths.iter().copied()) || !layout.manifests_are_unchanged()
    });
    let LinkCache { resolvers, links } = cache.get_or_insert_with(|| LinkCache {
        links: vec![None; paths.len()],
        resolvers: Resolvers::new(Layout::new(analysis.workspace, paths.into_iter().cloned().collect())).into(),
    });
    let layout = resolvers.layout.clone();
    // Both lists are sorted, so one pass over the layout finds every file of the scan.
    let mut known = layout.paths.iter().enumerate();
    let mut id_of = |path: WorkspacePath| known.find(|(_, other)| **other == path).map(|(id, _)| id);
    let files: Vec<_> = scan.files.into_iter().filter_map(|(path, facts)| Some((id_of(path)?, facts))).collect();
    let is_known = |id: FileId, facts| links[id].as_ref().is_some_and(|known| Arc::ptr_eq(&known.facts, facts));
    let fresh: Vec<_> = files
        .iter()
        .filter_map(|(id, facts)| Some((*id, facts.as_ref().filter(|facts| !is_known(*id, facts))?)))
        .collect();
    let resolved = parallel::map(&fresh, |(id, facts)| Links::new(resolvers, *id, facts));
    for ((id, _), resolved) in fresh.iter().zip(resolved) {
        links[*id] = Some(resolved.into());
    }

    let files: Vec<_> = files.into_iter().map(|(id, facts)| (id, facts.and_then(|_| links[id].clone()))).collect();
    let mut coverage = scan.coverage;
    coverage.unresolved_imports = files.iter().flat_map(|(_, links)| links).map(|links| links.unresolved).sum();
    if coverage.unresolved_imports > 0 {
        coverage.warn(super::coverage::UNRESOLVED);
    }
    for warning in layout.warnings.lock().iter().take(MAX_LAYOUT_WARNINGS) {
        coverage.warn(warning);
    }
    Ok(Graph { layout, files, coverage })
}

impl Links {
    fn new(resolvers: &Resolvers, id: FileId, facts: &Arc<Facts>) -> Self {
        let path = resolvers.layout.path(id);
        let mut targets = Vec::new();
        let mut unresolved = 0;
        if let Some(language) = Language::of(path) {
            for (place, import) in facts.imports.iter().enumerate() {
                let found = (language.resolve)(resolvers, path, import);
                unresolved += usize::from(found.is_empty());
                targets.extend(found.into_iter().map(|target| (place, target)));
            }
        }
        Self { facts: facts.clone(), targets: targets.into(), unresolved }
    }
}
