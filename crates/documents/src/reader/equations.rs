//! Office's equations, written on one line as people type them: `x=(-b±√(b^2-4ac))/(2a)`.

use roxmltree::Node;

use super::model::{AsideKind, Inline};
use super::source::{Part, child, children, elements, name, switch, value};

pub fn read(part: &Part<'_>, equation: Node<'_, '_>) -> Inline {
    let mut line = Line { part, content: Vec::new() };
    line.all(equation);
    Inline::short_aside(AsideKind::Equation, line.content)
}

struct Line<'a> {
    part: &'a Part<'a>,
    content: Vec<Inline>,
}

impl Line<'_> {
    fn all(&mut self, parent: Node<'_, '_>) {
        for node in elements(parent) {
            self.element(node);
        }
    }

    fn element(&mut self, node: Node<'_, '_>) {
        match name(node) {
            "t" => self.content.extend(self.part.plain_pieces(node)),
            "del" | "moveFrom" => self.part.leave_out(node),
            "f" => {
                let has_no_bar = value(node, &["fPr", "type"]) == Some("noBar");
                self.operand("", node, "num");
                self.operand(if has_no_bar { "¦" } else { "/" }, node, "den");
            }
            "sSub" | "sSup" | "sSubSup" => {
                self.operand("", node, "e");
                self.scripts(node);
            }
            "sPre" => {
                self.scripts(node);
                self.operand(" ", node, "e");
            }
            "limLow" | "limUpp" => {
                self.argument(node, "e");
                self.operand(if name(node) == "limLow" { "_" } else { "^" }, node, "lim");
            }
            "rad" => {
                self.sign("√");
                if child(node, &["deg"]).is_some_and(|degree| !letters(degree).is_empty()) {
                    self.sign("[");
                    self.argument(node, "deg");
                    self.sign("]");
                }
                self.operand("", node, "e");
            }
            "nary" => {
                self.sign(value(node, &["naryPr", "chr"]).unwrap_or("∫"));
                self.scripts(node);
                self.sign(" ");
                self.argument(node, "e");
            }
            "func" => {
                self.argument(node, "fName");
                self.operand(" ", node, "e");
            }
            "acc" => {
                self.operand("", node, "e");
                self.sign(value(node, &["accPr", "chr"]).unwrap_or("\u{302}"));
            }
            "bar" => self.operand(if value(node, &["barPr", "pos"]) == Some("top") { "¯" } else { "▁" }, node, "e"),
            "d" => {
                self.sign(value(node, &["dPr", "begChr"]).unwrap_or("("));
                self.list(node, "e", value(node, &["dPr", "sepChr"]).unwrap_or("|"));
                self.sign(value(node, &["dPr", "endChr"]).unwrap_or(")"));
            }
            "m" => self.list(node, "mr", "; "),
            "mr" => self.list(node, "e", ", "),
            "eqArr" => self.list(node, "e", "; "),
            "phant" if child(node, &["phantPr"]).and_then(|settings| switch(settings, "show")) == Some(false) => {
                self.part.leave_out(node);
            }
            _ => self.all(node),
        }
    }

    fn sign(&mut self, sign: &str) {
        self.content.push(Inline::plain(sign));
    }

    fn argument(&mut self, parent: Node<'_, '_>, wanted: &str) {
        self.list(parent, wanted, "");
    }

    fn list(&mut self, parent: Node<'_, '_>, wanted: &str, separator: &str) {
        for (index, item) in children(parent, wanted).enumerate() {
            if index > 0 {
                self.sign(separator);
            }
            self.element(item);
        }
    }

    fn scripts(&mut self, parent: Node<'_, '_>) {
        self.operand("_", parent, "sub");
        self.operand("^", parent, "sup");
    }

    /// Writes a sign and an argument, in brackets unless it is one letter, a number, or in brackets of its own.
    fn operand(&mut self, sign: &str, parent: Node<'_, '_>, wanted: &str) {
        let Some(operand) = child(parent, &[wanted]) else { return };
        let letters = letters(operand);
        if letters.is_empty() {
            return;
        }
        let terms = Vec::from_iter(elements(operand).map(name).filter(|term| !term.ends_with("Pr")));
        let is_number = terms.iter().all(|term| *term == "r") && letters.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole = letters.chars().count() == 1 || is_number || terms == ["d"];
        self.sign(sign);
        if is_whole {
            self.all(operand);
        } else {
            self.sign("(");
            self.all(operand);
            self.sign(")");
        }
    }
}

fn letters(node: Node<'_, '_>) -> String {
    node.descendants().filter(|node| name(*node) == "t").filter_map(|node| node.text()).collect()
}
