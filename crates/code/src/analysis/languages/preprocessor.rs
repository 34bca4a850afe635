//! Hides the uses of the preprocessor that no grammar can follow.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::blank;

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#"R"\w*\((?s:.*?)\)\w*"|@"(?:[^"]|"")*"|"(?:\\(?s:.)|[^"\\\n])*"|\B'(?:\\.|[^'\\\n]){1,4}'|L'\\?.'"#;
    Regex::new(&format!(r"(?-u)//[^\n]*|/\*(?s:.*?)\*/|{strings}")).expect("the pattern is tested")
});
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^[ \t]*#[ \t]*(\w*)((?:\\\r?\n|[^\n])*)").expect("the pattern is tested"));
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[\w\x80-\xff]+|::|->|\S").expect("the pattern is tested"));

/// Words that may stand before a declaration's type.
const SPECIFIERS: [&str; 12] = [
    "static",
    "inline",
    "extern",
    "const",
    "constexpr",
    "virtual",
    "explicit",
    "friend",
    "volatile",
    "typedef",
    "struct",
    "typename",
];
const STATEMENTS: [&str; 8] = ["if", "for", "while", "switch", "return", "else", "case", "new"];
const MAX_ARGUMENT_TOKENS: usize = 200;

/// A source being masked, beside a copy that holds nothing but its code.
struct Masking {
    source: Vec<u8>,
    code: Vec<u8>,
}

/// An `#if` that is open.
struct Condition {
    /// Where the branch being read starts.
    branch: usize,
    /// Once a branch has ended in the middle of something, the others cannot follow it.
    is_exclusive: bool,
    is_never_taken: bool,
}

pub fn without_conditions(text: &str) -> Option<Vec<u8>> {
    text.contains("#if").then(|| Masking::new(text).source)
}

pub fn without_macros(text: &str) -> Option<Vec<u8>> {
    let Masking { mut source, code } = Masking::new(text);
    let found: Vec<_> = TOKEN.find_iter(&code).collect();
    let tokens: Vec<_> = found.iter().map(|token| str::from_utf8(token.as_bytes()).unwrap_or_default()).collect();
    let mut kept = Vec::new();
    let mut classes = HashSet::new();
    let mut at = 0;
    while at < tokens.len() {
        let end = at + 1 + arguments(&tokens[at..]).unwrap_or_default();
        let ends_line = || found.get(end).is_none_or(|next| code[found[end - 1].end()..next.start()].contains(&b'\n'));
        if matches!(kept.last(), Some(&"class" | &"struct")) {
            classes.insert(tokens[at]);
        }
        let nothing = at + 1..at + 1;
        let hidden = if !is_macro(tokens[at]) {
            nothing
        } else if let Some(part) = surplus(&kept, &tokens[at..end], &tokens[end..], ends_line()) {
            at + part.start..at + part.end
        } else if matches!(tokens[end..], [name, "(", ..] if classes.contains(name) && !is_macro(name)) {
            // The macro stands before a constructor.
            at..end
        } else {
            nothing
        };
        if !hidden.is_empty() {
            blank(&mut source[found[hidden.start].start()..found[hidden.end - 1].end()]);
        }
        kept.extend(&tokens[at..hidden.start]);
        at = hidden.end;
    }
    Some(source)
}

impl Masking {
    /// Takes the conditions away, so that all branches are read as plain code where they can follow each other.
    fn new(text: &str) -> Self {
        let mut masking = Self { source: text.into(), code: text.into() };
        for found in NOT_CODE.find_iter(text.as_bytes()) {
            let is_comment = found.as_bytes().starts_with(b"/");
            masking.code[found.range()].fill(if is_comment { b' ' } else { b'0' });
        }
        let (mut open, code) = (Vec::<Condition>::new(), masking.code.clone());
        for directive in DIRECTIVE.captures_iter(&code) {
            let line = directive.get_match().range();
            match &directive[1] {
                b"if" | b"ifdef" | b"ifndef" => open.push(Condition {
                    branch: line.end,
                    is_exclusive: false,
                    is_never_taken: directive[2].trim_ascii() == b"0",
                }),
                b"else" | b"elif" | b"elifdef" | b"elifndef" | b"endif" => {
                    let is_last = &directive[1] == b"endif";
                    if let Some(condition) = open.last_mut() {
                        masking.end_branch(condition, line.clone(), is_last);
                    }
                    if is_last {
                        open.pop();
                    }
                }
                _ => {
                    masking.code[line].fill(b' ');
                    continue;
                }
            }
            masking.hide(line);
        }
        masking
    }

    fn end_branch(&mut self, condition: &mut Condition, directive: Range<usize>, is_last: bool) {
        let branch = condition.branch..directive.start;
        if condition.is_exclusive || condition.is_never_taken {
            self.hide(branch);
        } else if !is_last {
            let code = self.code[branch].trim_ascii();
            let count = |wanted: u8| memchr::memchr_iter(wanted, code).count();
            condition.is_exclusive = count(b'{') != count(b'}')
                || count(b'(') != count(b')')
                || !matches!(code.last(), None | Some(b';' | b'}' | b','));
        }
        (condition.branch, condition.is_never_taken) = (directive.end, false);
    }

    fn hide(&mut self, part: Range<usize>) {
        blank(&mut self.source[part.clone()]);
        blank(&mut self.code[part]);
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn is_macro(token: &str) -> bool {
    let is_capitals =
        token.len() > 2 && !token.contains(|character: char| character.is_lowercase() || !character.is_ascii());
    is_name(token) && (is_capitals || token.starts_with("__") || matches!(token, "_Pragma" | "alignas"))
}

/// How many tokens the parentheses after the first token take, if there are any.
fn arguments(tokens: &[&str]) -> Option<usize> {
    if tokens.get(1) != Some(&"(") || !is_macro(tokens[0]) {
        return None;
    }
    let mut depth = 0;
    let closes = tokens[1..].iter().take(MAX_ARGUMENT_TOKENS).position(|token| {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        depth == 0
    });
    closes.map(|at| at + 1)
}

/// The tokens of a macro's call that are in the grammar's way.
fn surplus(before: &[&str], call: &[&str], after: &[&str], ends_line: bool) -> Option<Range<usize>> {
    let last = before.last().copied().unwrap_or(";");
    let starts_declaration = matches!(last, ";" | "{" | "}") || SPECIFIERS.contains(&last);
    match (call, after) {
        // `INLINE(int) f(`, where it gives the type.
        ([_, _, ..], [name, "(" | ";", ..] | ["*", name, "(", ..])
            if starts_declaration
                && is_name(name)
                && !is_macro(name)
                && !STATEMENTS.contains(name)
                && (!ends_line || after[1] == "(") =>
        {
            Some(1..call.len())
        }
        // `int CALLBACK(name)(`, where it gives the name.
        ([_, "(", _, ")"], ["(", ..]) if is_name(last) || last == "*" => Some(0..1),
        // `int (WINAPI *name)(`.
        ([_], ["*", _, ")", "(", ..]) if last == "(" => Some(0..1),
        _ => is_decoration(before, call, after, ends_line).then_some(0..call.len()),
    }
}

/// Whether the code around a macro is whole without it, as with `API int f()`, `class EXPORT A {` or `f() NOEXCEPT {`.
fn is_decoration(before: &[&str], call: &[&str], after: &[&str], ends_line: bool) -> bool {
    let back = |index: usize| before.iter().rev().nth(index).copied().unwrap_or(";");
    let [last, next, second] = [back(0), after.first().unwrap_or(&";"), after.get(1).unwrap_or(&";")];
    let (is_specifier, has_arguments) = (|token| SPECIFIERS.contains(&token), call.len() > 1);
    if matches!(last, "class" | "struct" | "union" | "enum" | "namespace") {
        return is_name(next)
            && next != "final"
            && (matches!(second, "{" | ":" | "final" | "::" | "<")
                || (is_macro(next) && (is_name(second) || second == "(")));
    }
    if last == ")" || (back(1) == ")" && matches!(last, "const" | "noexcept" | "override")) {
        let mut statement = (0..MAX_ARGUMENT_TOKENS).map(back).take_while(|token| !matches!(*token, ";" | "{" | "}"));
        let ends_declaration =
            matches!(next, ";" | "=" | ":") && !statement.any(|token| matches!(token, "=" | "return"));
        return next == "{" || is_name(next) || ends_declaration;
    }
    if matches!(last, ";" | "{" | "}" | ":" | ">") || is_specifier(last) {
        let is_declared_name =
            matches!(second, "(" | ";" | "=" | "," | "[" | ")" | ":") || (second == "::" && after.get(3) == Some(&"("));
        let is_the_type = if is_specifier(next) { next == "const" && second == "*" } else { is_declared_name };
        let stands_alone =
            ends_line && (has_arguments || matches!(last, ";" | "}")) && (next == "}" || after.is_empty());
        let starts_more = is_name(next) && (has_arguments || !is_the_type);
        return starts_more || stands_alone || matches!(next, "~" | "public" | "private" | "protected");
    }
    // Between a type and its name.
    let follows_type = matches!(last, "*" | "&") || (is_name(last) && !STATEMENTS.contains(&last));
    follows_type && !has_arguments && (is_name(next) || (next == "*" && is_name(last)))
}
