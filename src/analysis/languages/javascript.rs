//! JavaScript and TypeScript.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Language, Syntax, blank, node};

const COMMON: &str = include_str!("ecmascript.scm");
const TYPED: [&str; 2] = [COMMON, include_str!("typescript.scm")];
/// A bundle has lines this long on average. Its names mean nothing, and it is slow to parse.
const MINIFIED_LINE_BYTES: usize = 1000;

pub static JAVASCRIPT: Language = Language {
    name: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs"],
    syntax: |_, text| {
        if text.len() / MINIFIED_LINE_BYTES > text.lines().count() { Err("minified") } else { Ok(&PLAIN) }
    },
    may_define,
    resolve: node::resolve,
    sees: None,
};

pub static TYPESCRIPT: Language = Language {
    name: "typescript",
    extensions: &["ts", "tsx", "mts", "cts"],
    syntax: |path, _| Ok(if path.ends_with('x') { &TSX } else { &TS }),
    may_define,
    resolve: node::resolve,
    sees: None,
};

static PLAIN: Syntax = Syntax::new(tree_sitter_javascript::LANGUAGE, &[COMMON, include_str!("javascript.scm")])
    .with_locals()
    .exporting(|_, _| false);
static TS: Syntax = typed(tree_sitter_typescript::LANGUAGE_TYPESCRIPT);
static TSX: Syntax = typed(tree_sitter_typescript::LANGUAGE_TSX);

const fn typed(grammar: tree_sitter_language::LanguageFn) -> Syntax {
    Syntax::new(grammar, &TYPED).with_locals().exporting(|_, _| false).masking(mask)
}

/// A definition follows its keyword or a comma, or is followed by its parameters, its value or its type.
fn may_define(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim_end_matches('#').trim_end(), after.trim_start());
    let line = crate::text::last_bytes(before, 300).rsplit('\n').next().unwrap_or_default();
    let keywords =
        ["class", "interface", "enum", "namespace", "module", "type", "function", "const", "let", "var", "using", "*/"];
    let has_keyword = keywords.iter().any(|keyword| before.ends_with(keyword)) || line.contains("//");
    match after.bytes().next() {
        _ if has_keyword => true,
        Some(b'=' | b'/') => true,
        Some(b'(' | b'<' | b'?' | b':' | b'!') => !before.ends_with('.') && !before.ends_with(" new"),
        _ => before.ends_with(','),
    }
}

/// Hides what is valid TypeScript but newer than the grammar.
fn mask(text: &str) -> Option<Vec<u8>> {
    static GAPS: LazyLock<Regex> = LazyLock::new(|| {
        let variance = r"[<,]\s*(?:const )?(in out|in|out) [A-Z_]";
        let import_type = r#"(?<import>import\("[^"\n]*"\)\.|import\('[^'\n]*'\)\.)(?:\w+\.)*[A-Z]\w*[<\[]"#;
        Regex::new(&format!(r"(?-u){variance}|export (type) \*|{import_type}")).expect("the pattern is tested")
    });
    let mut masked = None;
    for found in GAPS.captures_iter(text.as_bytes()) {
        let part = &mut masked.get_or_insert_with(|| text.as_bytes().to_vec())[found.iter().flatten().last()?.range()];
        match part {
            // `import("x").A<T>` becomes `$mport<"x">|A<T>`, which the query knows.
            [first, _, _, _, _, _, open, .., close, dot] if found.name("import").is_some() => {
                [*first, *open, *close, *dot] = *b"$<>|"
            }
            _ => blank(part),
        }
    }
    masked
}
