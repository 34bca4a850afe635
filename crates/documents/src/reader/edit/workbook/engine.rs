//! The only user of the library that calculates. It is given loose cells, and never sees or writes the file.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use ironcalc_base::Model;
use ironcalc_base::expressions::parser::static_analysis::add_implicit_intersection;
use ironcalc_base::expressions::parser::{Node, Parser, new_parser_english};
use ironcalc_base::expressions::token::{Error, get_error_by_english_name};
use ironcalc_base::expressions::types::CellReferenceRC;
use ironcalc_base::types::{Cell, FormulaValue};

use super::book::Place;
use super::functions::Function;
use crate::reader::workbook::address::Address;

/// After this long the formulas are left for Excel to calculate.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const STACK_BYTES: usize = 16 * 1024 * 1024;
/// Excel rounds to zero what is left of nearly equal numbers that are subtracted, by rules of its own.
const SMALLEST_TRUSTED: f64 = 1e-9;

pub enum Input {
    Number(f64),
    Text(String),
    Bool(bool),
    Error(String),
    Formula { text: String, is_array: bool },
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Number(f64),
    Text(String),
    Bool(bool),
    Error(String),
    Circular,
}

/// What a formula is like, apart from its value.
pub struct Shape {
    /// Whether it must be stored as an array formula, for Excel to work on whole ranges in it.
    pub uses_arrays: bool,
    /// Whether it gives several values.
    pub spills: bool,
}

/// The engine takes no Hangul in a name, so its sheets are known by their indexes.
pub fn sheet_name(sheet: usize) -> String {
    format!("Sheet{}", sheet + 1)
}

/// The outcome of each formula that can be trusted. It may be none of them.
pub fn calculate(sheet_count: usize, inputs: Vec<(Place, Input)>) -> HashMap<Place, Outcome> {
    let (sender, receiver) = mpsc::channel();
    // The engine cannot be interrupted. Its thread ends with the reader, and a panic in it only closes the channel.
    let work = move || sender.send(evaluate(sheet_count, inputs).unwrap_or_default());
    match thread::Builder::new().stack_size(STACK_BYTES).spawn(work) {
        Ok(_) => receiver.recv_timeout(TIME_LIMIT).unwrap_or_default(),
        Err(_) => HashMap::new(),
    }
}

fn new_model(sheet_count: usize) -> Result<Model<'static>, String> {
    let mut model = Model::new_empty("book", "en", "UTC", "en")?;
    for sheet in 1..sheet_count {
        model.add_sheet(&sheet_name(sheet))?;
    }
    Ok(model)
}

fn new_parser(sheet_count: usize) -> Parser<'static> {
    new_parser_english((0..sheet_count).map(sheet_name).collect(), Vec::new(), HashMap::new())
}

fn parse(parser: &mut Parser<'_>, cell: Place, formula: &str) -> Node {
    let Address { row, column } = cell.address;
    let context = CellReferenceRC { sheet: sheet_name(cell.sheet), row: row as i32, column: column as i32 };
    // Outside brackets the parser stops in silence at what cannot follow, and so takes `1,000*2` for 1.
    parser.parse(&format!("({formula})"), &context)
}

fn evaluate(sheet_count: usize, inputs: Vec<(Place, Input)>) -> Result<HashMap<Place, Outcome>, String> {
    let mut model = new_model(sheet_count)?;
    let mut parser = new_parser(sheet_count);
    let mut formulas = Vec::new();
    for (place, input) in inputs {
        let (sheet, row, column) = (place.sheet as u32, place.address.row as i32, place.address.column as i32);
        match input {
            Input::Number(number) => model.update_cell_with_number(sheet, row, column, number)?,
            Input::Text(text) => model.update_cell_with_text(sheet, row, column, &text)?,
            Input::Bool(is_true) => model.update_cell_with_bool(sheet, row, column, is_true)?,
            Input::Error(name) => {
                let error = get_error_by_english_name(&name).unwrap_or(Error::VALUE);
                model.workbook.worksheet_mut(sheet)?.set_cell_with_error(row, column, error, 0)?;
            }
            Input::Formula { text, is_array } => {
                let root = parse(&mut parser, place, &text);
                if matches!(root, Node::ParseErrorKind { .. }) {
                    continue;
                } else if is_array {
                    model.set_user_array_formula(sheet, row, column, 1, 1, &format!("={text}"))?;
                } else if shape_of(root).uses_arrays {
                    // In an ordinary formula Excel takes one cell of such a range, and the engine takes all.
                    continue;
                } else {
                    model.update_cell_with_formula(sheet, row, column, format!("={text}"))?;
                }
                formulas.push(place);
            }
        }
    }
    model.evaluate();
    Ok(formulas.into_iter().filter_map(|place| Some((place, outcome(formula_value(&model, place)?)?))).collect())
}

fn formula_value(model: &Model<'_>, place: Place) -> Option<FormulaValue> {
    let sheet = model.workbook.worksheet(place.sheet as u32).ok()?;
    match sheet.cell(place.address.row as i32, place.address.column as i32)?.into_owned() {
        Cell::CellFormula { v, .. } | Cell::ArrayFormula { v, r: (1, 1), .. } => Some(v),
        _ => None,
    }
}

/// The engine gives its other errors also for what Excel can calculate, such as a date in a text.
fn outcome(value: FormulaValue) -> Option<Outcome> {
    match value {
        FormulaValue::Number(number) if number == 0.0 || (number.is_finite() && number.abs() >= SMALLEST_TRUSTED) => {
            Some(Outcome::Number(number))
        }
        FormulaValue::Text(text) if !has_too_many_digits(&text) => Some(Outcome::Text(text)),
        FormulaValue::Boolean(is_true) => Some(Outcome::Bool(is_true)),
        FormulaValue::Error { ei: error @ (Error::DIV | Error::NA), .. } => Some(Outcome::Error(error.to_string())),
        FormulaValue::Error { ei: Error::CIRC, .. } => Some(Outcome::Circular),
        _ => None,
    }
}

/// A number that is joined to a text keeps 17 digits in the engine, and 15 in Excel.
fn has_too_many_digits(text: &str) -> bool {
    let mut numerals = text.split(|character: char| !character.is_ascii_digit() && character != '.');
    numerals.any(|numeral| numeral.replace('.', "").len() > 15)
}

/// Checks that Excel would accept a formula, since it calls a file damaged that has one which it would not.
pub fn inspect(sheet_count: usize, cell: Place, formula: &str) -> Result<Shape, String> {
    let root = parse(&mut new_parser(sheet_count), cell, formula);
    let mut calls = HashSet::new();
    let mut pending = vec![&root];
    while let Some(node) = pending.pop() {
        match node {
            Node::ParseErrorKind { .. } => {
                return Err("it does not parse; check its operators, commas and quotes".to_owned());
            }
            Node::FunctionKind { kind, args } => {
                calls.insert((kind.to_xlsx_string(), args.len()));
            }
            _ => {}
        }
        pending.extend(operands(node));
    }
    for (name, count) in calls {
        let function = Function::named(&name);
        if !matches!(function.name(), "LET" | "LAMBDA") && !takes_arguments(function.name(), count)? {
            return Err(format!(
                "{} does not take {count} argument{}",
                function.name(),
                if count == 1 { "" } else { "s" }
            ));
        }
    }
    Ok(shape_of(root))
}

fn takes_arguments(function: &str, count: usize) -> Result<bool, String> {
    let mut model = new_model(1)?;
    model.update_cell_with_formula(0, 1, 1, format!("={function}({})", vec!["Z9"; count].join(",")))?;
    model.evaluate();
    let value = formula_value(&model, Place { sheet: 0, address: Address { row: 1, column: 1 } });
    let is_miscounted = |message: &str| message.starts_with("Wrong number of arguments");
    Ok(!matches!(value, Some(FormulaValue::Error { ei: Error::ERROR, d }) if is_miscounted(&d.m)))
}

fn shape_of(mut root: Node) -> Shape {
    let spills = gives_several_values(&root);
    add_implicit_intersection(&mut root, true);
    Shape { uses_arrays: spills || uses_arrays(&root, false), spills }
}

fn operands(node: &Node) -> Vec<&Node> {
    match node {
        Node::FunctionKind { args, .. } | Node::NamedFunctionKind { args, .. } => args.iter().collect(),
        Node::UnaryKind { right: only, .. } | Node::ImplicitIntersection { child: only, .. } => vec![only],
        Node::OpConcatenateKind { left, right }
        | Node::OpSumKind { left, right, .. }
        | Node::OpProductKind { left, right, .. }
        | Node::OpPowerKind { left, right }
        | Node::CompareKind { left, right, .. } => vec![left, right],
        _ => Vec::new(),
    }
}

fn gives_several_values(node: &Node) -> bool {
    match node {
        Node::RangeKind { .. } => true,
        Node::FunctionKind { kind, .. } => Function::named(&kind.to_xlsx_string()).spills(),
        Node::NamedFunctionKind { .. } => false,
        _ => operands(node).into_iter().any(gives_several_values),
    }
}

/// `takes_arrays` says that the node is inside a function that works on whole ranges in any formula.
fn uses_arrays(node: &Node, takes_arrays: bool) -> bool {
    match node {
        Node::ImplicitIntersection { child, .. } if matches!(**child, Node::RangeKind { .. }) => true,
        Node::FunctionKind { kind, args } => {
            let function = Function::named(&kind.to_xlsx_string());
            let takes_arrays = takes_arrays || matches!(function.name(), "SUMPRODUCT" | "LOOKUP");
            function.spills() || args.iter().any(|argument| uses_arrays(argument, takes_arrays))
        }
        Node::NamedFunctionKind { args, .. } => args.iter().any(|argument| uses_arrays(argument, true)),
        _ => operands(node).into_iter().any(|operand| {
            (matches!(operand, Node::RangeKind { .. }) && !takes_arrays) || uses_arrays(operand, takes_arrays)
        }),
    }
}
