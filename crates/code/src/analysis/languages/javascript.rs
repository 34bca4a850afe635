//! JavaScript and TypeScript.

use std::sync::LazyLock;

use onputer_base::text::last_bytes;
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
    const KEYWORDS: [&str; 12] = [
        "class",
        "interface",
        "enum",
        "namespace",
        "module",
        "type",
        "function",
        "const",
        "let",
        "var",
        "using",
        "declare",
    ];
    let (lead, next) = (before.trim_end_matches('#').trim_end(), after.trim_start());
    let starts_line = before[lead.len()..].contains('\n');
    // What stands before a comment is not known.
    let follows_comment = lead.ends_with("*/")
        || (starts_line && last_bytes(lead, 300).rsplit('\n').next().is_some_and(|line| line.contains("//")));
    let is_operand = lead.ends_with(['.', '=', '(', '[', '<', ':', '|', '&', '+', '!', '?'])
        || lead.ends_with("=>")
        || lead.ends_with(" new")
        || lead.ends_with(" return");
    match next.bytes().next() {
        Some(b'.' | b')' | b'>' | b']') => false,
        _ if follows_comment || KEYWORDS.iter().any(|keyword| lead.ends_with(keyword)) => true,
        Some(b'=' | b'/') => !next.starts_with("=="),
        Some(b'(' | b'<' | b'?' | b':' | b'!') => !is_operand,
        _ => lead.ends_with(','),
    }
}

/// Hides what is valid TypeScript but newer than the grammar.
fn mask(text: &str) -> Option<Vec<u8>> {
    static GAPS: LazyLock<Regex> = LazyLock::new(|| {
        let variance = r"[<,]\s*(?:const )?(in out|in|out) [A-Z_]";
        // The grammar has no escapes in a template that is a type.
        let escapes = r"\\[\\`]";
        // Without a semicolon, it takes a generic call signature for the arguments of the type before it.
        let overload =
            r#"(?:[\w\])"}]|[^=]>)\r?\n\s*(?:/\*(?:[^*]|\*+[^*/])*\*+/\s*)?(?<gap>[ \t])<\s*(?:const )?[A-Z]"#;
        let import_type = r#"(?<import>import\("[^"\n]*"\)\.|import\('[^'\n]*'\)\.)(?:\w+\.)*[A-Z]\w*[<\[]"#;
        Regex::new(&format!(r"(?-u){variance}|export (type) \*|{escapes}|{overload}|{import_type}"))
            .expect("the pattern is tested")
    });
    let mut masked = None;
    for found in GAPS.captures_iter(text.as_bytes()) {
        let part = &mut masked.get_or_insert_with(|| text.as_bytes().to_vec())[found.iter().flatten().last()?.range()];
        match part {
            // `import("x").A<T>` becomes `$mport<"x">|A<T>`, which the query knows.
            [first, _, _, _, _, _, open, .., close, dot] if found.name("import").is_some() => {
                [*first, *open, *close, *dot] = *b"$<>|"
            }
            [gap] if found.name("gap").is_some() => *gap = b';',
            _ => blank(part),
        }
    }
    masked
}
