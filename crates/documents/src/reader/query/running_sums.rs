//! Whether a row's numbers add up the rows before it: all of them, or those since one of the earlier totals.

/// A total may stand for this many subtotals, unless it stands for the whole table.
const MAX_SUBTOTALS: usize = 100;

/// A number of a row that is not zero.
pub struct Amount {
    pub column: usize,
    pub value: f64,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    ExactSum,
    /// Statistics round the whole and its parts each by itself.
    RoundedSum,
    RoundedAverage,
}

/// How well a row adds up the run of rows that suits it best.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// How many of its amounts agree.
    pub matches: usize,
    /// How many rows with amounts the run has.
    pub rows: usize,
    /// The index of the run's start.
    start: usize,
}

#[derive(Clone)]
struct Sums {
    by_column: Vec<f64>,
    rows: usize,
}

pub struct RunningSums {
    all: Sums,
    /// What `all` was at the table's start, and at each total that no later total has taken in.
    starts: Vec<Sums>,
}

impl RunningSums {
    pub fn new(columns: usize) -> Self {
        let all = Sums { by_column: vec![0.0; columns], rows: 0 };
        Self { starts: vec![all.clone()], all }
    }

    pub fn add(&mut self, amounts: &[Amount]) {
        self.all.rows += usize::from(!amounts.is_empty());
        for amount in amounts {
            self.all.by_column[amount.column] += amount.value;
        }
    }

    pub fn rows_since_total(&self) -> usize {
        self.all.rows - self.starts.last().map_or(0, |start| start.rows)
    }

    pub fn fit(&self, amounts: &[Amount], comparison: Comparison) -> Fit {
        let mut best = Fit::default();
        for (index, start) in self.starts.iter().enumerate().rev() {
            let rows = self.all.rows - start.rows;
            let agrees = |amount: &&Amount| {
                let sum = self.all.by_column[amount.column] - start.by_column[amount.column];
                let (expected, tolerance) = match comparison {
                    Comparison::ExactSum => (sum, 1e-9),
                    Comparison::RoundedSum => (sum, 0.002),
                    Comparison::RoundedAverage => (sum / rows as f64, 0.002),
                };
                (amount.value - expected).abs() <= amount.value.abs() * tolerance
            };
            let matches = amounts.iter().filter(agrees).count();
            if matches > best.matches {
                best = Fit { matches, rows, start: index };
            }
        }
        best
    }

    /// Notes that a total with this fit stands here.
    pub fn end_run(&mut self, fit: Fit) {
        // A cumulative total goes back to the table's start, but a later one may still go back to a subtotal.
        if fit.start > 0 {
            self.starts.truncate(fit.start + 1);
        }
        if self.rows_since_total() > 0 {
            self.starts.push(self.all.clone());
        }
        if self.starts.len() > MAX_SUBTOTALS {
            self.starts.remove(1);
        }
    }
}
