//! Tables whose cells have rules between them. A rule is a horizontal or vertical line. Distances are in points.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hayro::kurbo::{Line, Point, Rect};

use super::blocks::{self, Block};
use super::columns::{Body, Piece};
use super::fragments::{self, Fragment, Row};

/// Rules that are this near touch, or are one.
const TOLERANCE: f64 = 2.0;
const MIN_RULE_LENGTH: f64 = 5.0;
/// A page with more rules in one direction is a map or a plan. Finding its tables would take long, and find none.
const MAX_RULES: usize = 2000;
/// Text still keeps to its columns if one fragment in this many runs on into the next.
const FRAGMENTS_PER_OVERFLOW: usize = 8;

#[derive(Clone, Copy)]
struct Rule {
    /// The height of a horizontal rule, or the distance of a vertical one from the left.
    at: f64,
    from: f64,
    to: f64,
}

/// Both lists are sorted by `at`.
#[derive(Default)]
pub struct Rules {
    horizontal: Vec<Rule>,
    vertical: Vec<Rule>,
}

/// A row of a table: the fragments in each column. A column is known by the number of vertical rules up to its left edge.
type Cells = BTreeMap<usize, Vec<Fragment>>;

impl Rule {
    fn covers(&self, position: f64) -> bool {
        (self.from - TOLERANCE..=self.to + TOLERANCE).contains(&position)
    }

    fn meets(&self, across: &Self) -> bool {
        self.covers(across.at) && across.covers(self.at)
    }
}

impl Rules {
    pub fn among(lines: impl Iterator<Item = Line>) -> Self {
        let (mut horizontal, mut vertical) = (Vec::new(), Vec::new());
        for line in lines.filter(|line| line.is_finite()) {
            let bounds = Rect::from_points(line.p0, line.p1);
            if bounds.height() < 1.0 && bounds.width() > bounds.height() {
                horizontal.push(Rule { at: bounds.y0, from: bounds.x0, to: bounds.x1 });
            } else if bounds.width() < 1.0 {
                vertical.push(Rule { at: bounds.x0, from: bounds.y0, to: bounds.y1 });
            }
        }
        let rules =
            Self { horizontal: merged(without_shading(horizontal)), vertical: merged(without_shading(vertical)) };
        if rules.horizontal.len().max(rules.vertical.len()) > MAX_RULES { Self::default() } else { rules }
    }

    pub fn has_vertical(&self, between: Range<f64>, y: f64) -> bool {
        let from_start = &self.vertical[self.vertical.partition_point(|rule| rule.at < between.start)..];
        from_start.iter().take_while(|rule| rule.at < between.end).any(|rule| (rule.from..rule.to).contains(&y))
    }

    /// The stretch that each horizontal rule between two heights covers.
    pub fn horizontal_within(&self, heights: Range<f64>) -> impl Iterator<Item = Range<f64>> {
        let from_start = &self.horizontal[self.horizontal.partition_point(|rule| rule.at < heights.start)..];
        from_start.iter().take_while(move |rule| rule.at < heights.end).map(|rule| rule.from..rule.to)
    }

    /// The sets of rules that hang together, and may be tables.
    fn grids(&self) -> Vec<Self> {
        let (mut horizontal, mut vertical) = (self.horizontal.clone(), self.vertical.clone());
        let mut grids = Vec::new();
        while let Some(seed) = vertical.pop() {
            let mut grid = Self { horizontal: Vec::new(), vertical: vec![seed] };
            let (mut followed_vertical, mut followed_horizontal) = (0, 0);
            while followed_vertical < grid.vertical.len() {
                for rule in &grid.vertical[followed_vertical..] {
                    grid.horizontal.extend(horizontal.extract_if(.., |other| rule.meets(other)));
                }
                followed_vertical = grid.vertical.len();
                for rule in &grid.horizontal[followed_horizontal..] {
                    grid.vertical.extend(vertical.extract_if(.., |other| rule.meets(other)));
                }
                followed_horizontal = grid.horizontal.len();
            }
            grid.horizontal.sort_by(|one, other| one.at.total_cmp(&other.at));
            grid.vertical.sort_by(|one, other| one.at.total_cmp(&other.at));
            let inner = grid.bounds().inflate(-2.0 * TOLERANCE, 0.0);
            if grid.horizontal.len() >= 2 && grid.has_vertical_within(inner.x0..inner.x1) {
                grids.push(grid);
            }
        }
        grids
    }

    fn has_vertical_within(&self, stretch: Range<f64>) -> bool {
        self.vertical.iter().any(|rule| stretch.contains(&rule.at))
    }

    /// Korean tables often have no rules at their sides, so the ends of the rules count too.
    fn bounds(&self) -> Rect {
        let across = self.horizontal.iter().map(|rule| Rect::new(rule.from, rule.at, rule.to, rule.at));
        let down = self.vertical.iter().map(|rule| Rect::new(rule.at, rule.from, rule.at, rule.to));
        across.chain(down).reduce(|all, one| all.union(one)).unwrap_or_default()
    }

    /// The row and the column of the cell that a point is in. A merged cell has those of its top left corner.
    fn cell_at(&self, point: Point) -> (usize, usize) {
        (edge_before(&self.horizontal, point.y, point.x), edge_before(&self.vertical, point.x, point.y))
    }

    /// The row that a height is in, if no cell were merged.
    fn row_at(&self, y: f64) -> usize {
        self.horizontal.partition_point(|rule| rule.at <= y)
    }
}

/// Finds the nearest rule before a position that reaches `across`, and gives the number of rules up to its place.
fn edge_before(rules: &[Rule], position: f64, across: f64) -> usize {
    let before = &rules[..rules.partition_point(|rule| rule.at <= position)];
    let edge = before.iter().rfind(|rule| rule.covers(across));
    edge.map_or(0, |edge| before.partition_point(|rule| rule.at <= edge.at))
}

/// Hancom paints a gradient as thin stripes side by side, which would part the words on it.
fn without_shading(mut rules: Vec<Rule>) -> Vec<Rule> {
    let extent = |rule: &Rule| (rule.from.round() as i64, rule.to.round() as i64);
    rules.sort_by(|one, other| extent(one).cmp(&extent(other)).then(one.at.total_cmp(&other.at)));
    let runs = rules.chunk_by(|one, next| extent(one) == extent(next) && next.at - one.at <= 2.0 * TOLERANCE);
    runs.filter(|run| run[run.len() - 1].at - run[0].at <= 3.0 * TOLERANCE).flatten().copied().collect()
}

/// Joins the rules that continue each other, since many programs draw each side of each cell.
fn merged(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|one, other| one.at.total_cmp(&other.at));
    let mut place = f64::NEG_INFINITY;
    for rule in &mut rules {
        if rule.at - place > TOLERANCE {
            place = rule.at;
        }
        rule.at = place;
    }
    rules.sort_by(|one, other| one.at.total_cmp(&other.at).then(one.from.total_cmp(&other.from)));
    let mut merged: Vec<Rule> = Vec::new();
    for rule in rules {
        match merged.last_mut() {
            Some(last) if last.at == rule.at && last.covers(rule.from) => last.to = last.to.max(rule.to),
            _ => merged.push(rule),
        }
    }
    merged.retain(|rule| rule.to - rule.from >= MIN_RULE_LENGTH);
    merged
}

/// A point within a fragment's first letter. Text that is too long for its cell starts in it.
fn anchor(fragment: &Fragment) -> Point {
    Point::new(
        fragment.left + (fragment.size / 2.0).min(fragment.width() / 2.0),
        fragment.baseline - fragment.size / 3.0,
    )
}

/// Takes the fragments that lie in tables, and gives those tables.
pub fn take_tables(rules: &Rules, fragments: &mut Vec<Fragment>) -> Vec<Piece> {
    let grids = rules.grids();
    let all_bounds = Vec::from_iter(grids.iter().map(Rules::bounds));
    let mut tables = Vec::new();
    for (grid, &bounds) in grids.iter().zip(&all_bounds) {
        // What has a table within it is the frame of a page or a form.
        if all_bounds.iter().any(|other| *other != bounds && bounds.contains_rect(*other)) {
            continue;
        }
        let is_inside = |fragment: &Fragment| bounds.contains(anchor(fragment));
        let inside = fragments.iter().filter(|fragment| is_inside(fragment));
        let columns = BTreeSet::from_iter(inside.map(|fragment| grid.cell_at(anchor(fragment)).1));
        if columns.len() < 2 {
            continue;
        }
        let inside = Vec::from_iter(fragments.extract_if(.., |fragment| is_inside(fragment)));
        let order = inside[0].order;
        let body = Body::Table(table(grid, &columns, inside));
        tables.push(Piece { left: bounds.x0, right: bounds.x1, top: bounds.y0, order, body });
    }
    tables
}

fn table(grid: &Rules, columns: &BTreeSet<usize>, fragments: Vec<Fragment>) -> Vec<Block> {
    let inner = grid.bounds().inflate(-2.0 * TOLERANCE, 0.0);
    let mut blocks = Vec::new();
    // Rows that no rule divides may be a title, a note, or the body of a table that has rules only in its head.
    let mut undivided = Vec::new();
    for cells in table_rows(grid, fragments) {
        if !cells.values().flatten().any(|fragment| grid.has_vertical(inner.x0..inner.x1, anchor(fragment).y)) {
            undivided.extend(cells.into_values().flatten());
            continue;
        }
        blocks.extend(undivided_rows(grid, columns, std::mem::take(&mut undivided)));
        for cells in lines_of_figures(&cells).unwrap_or_else(|| vec![cells]) {
            blocks.push(row(columns, cells));
        }
    }
    blocks.extend(undivided_rows(grid, columns, undivided));
    blocks
}

fn row(columns: &BTreeSet<usize>, mut cells: Cells) -> Block {
    Block::Row(columns.iter().map(|column| blocks::cell_text(cells.remove(column).unwrap_or_default())).collect())
}

/// Lines that keep to the table's columns go into them, so that a figure stays under its heading.
fn undivided_rows(grid: &Rules, columns: &BTreeSet<usize>, fragments: Vec<Fragment>) -> Vec<Block> {
    let column_of = |fragment: &Fragment| grid.vertical.partition_point(|rule| rule.at <= anchor(fragment).x);
    let overflows = |fragment: &&Fragment| grid.has_vertical_within(anchor(fragment).x..fragment.right - TOLERANCE);
    let overflowing = Vec::from_iter(fragments.iter().filter(overflows));
    let used_columns = BTreeSet::from_iter(fragments.iter().map(column_of));
    if used_columns.len() < 2
        || !used_columns.is_subset(columns)
        || overflowing.len() * FRAGMENTS_PER_OVERFLOW > fragments.len()
        || overflowing.iter().any(|fragment| fragment.is_numeric())
    {
        return blocks::of_fragments(fragments);
    }
    rows_of_lines(fragments.into_iter().map(|fragment| (column_of(&fragment), fragment)).collect())
        .into_iter()
        .map(|cells| row(columns, cells))
        .collect()
}

/// Makes a row of each line. Each fragment comes with its column.
fn rows_of_lines(mut fragments: Vec<(usize, Fragment)>) -> Vec<Cells> {
    fragments.sort_by(|(_, one), (_, other)| one.baseline.total_cmp(&other.baseline));
    let mut rows = Vec::new();
    for line in fragments.chunk_by(|(_, one), (_, next)| one.is_level_with(next)) {
        let mut row = Cells::new();
        for (column, fragment) in line {
            row.entry(*column).or_default().push(fragment.clone());
        }
        rows.push(row);
    }
    rows
}

fn table_rows(grid: &Rules, fragments: Vec<Fragment>) -> Vec<Cells> {
    let mut cells: BTreeMap<(usize, usize), Vec<Fragment>> = BTreeMap::new();
    for fragment in fragments {
        cells.entry(grid.cell_at(anchor(&fragment))).or_default().push(fragment);
    }
    let mut rows: BTreeMap<usize, Cells> = BTreeMap::new();
    for ((top_row, column), cell) in cells {
        let lines = fragments::rows(cell);
        let row_of = |line: &Row| grid.row_at(anchor(&line.fragments[0]).y);
        // What looks like one tall cell may be a column without rules, which has an entry for each row.
        let has_own_rows = lines.len() > 2 && lines.windows(2).all(|pair| row_of(&pair[0]) != row_of(&pair[1]));
        let is_list = has_own_rows || lines.iter().filter(|line| line.fragments[0].is_numeric()).count() >= 2;
        for line in lines {
            let row = if is_list { row_of(&line) } else { top_row };
            rows.entry(row).or_default().entry(column).or_default().extend(line.fragments);
        }
    }
    rows.into_values().collect()
}

/// Many statements have no rule between their entries. If several lines between two rules have figures beside other
/// text, each line is a row.
fn lines_of_figures(cells: &Cells) -> Option<Vec<Cells>> {
    let all = cells.iter().flat_map(|(column, cell)| cell.iter().map(|fragment| (*column, fragment.clone())));
    let rows = rows_of_lines(all.collect());
    let has_figures = |row: &&Cells| row.len() > 1 && row.values().flatten().any(Fragment::is_numeric);
    (rows.iter().filter(has_figures).count() >= 2 && !is_one_centred_row(cells)).then_some(rows)
}

/// Whether each cell's text is centred on the same height, so that the lines of some fall between those of others.
/// Korean tables are set like this, as with an amount over its share.
fn is_one_centred_row(cells: &Cells) -> bool {
    let cells = Vec::from_iter(cells.values().map(|cell| fragments::rows(cell.clone())));
    let middle = |lines: &[Row]| f64::midpoint(lines[0].baseline, lines[lines.len() - 1].baseline);
    let first = &cells[0];
    cells.iter().all(|lines| (middle(lines) - middle(first)).abs() < first[0].size / 3.0)
        && cells.iter().any(|lines| lines.len() % 2 != first.len() % 2)
}
