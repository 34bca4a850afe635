//! What is known of Excel's functions.

use ironcalc_base::language::get_default_language;

/// The functions whose results are written into a file. The benchmark compares each with LibreOffice's.
const CHECKED: &str = "ABS AND AVERAGE AVERAGEIF AVERAGEIFS CEILING CHOOSE COLUMN CONCAT CONCATENATE COUNT COUNTA \
    COUNTIF COUNTIFS EXACT EXP FALSE FIND FLOOR HLOOKUP IF IFERROR IFNA IFS INDEX INT ISBLANK ISERROR ISNA \
    ISNUMBER ISTEXT LARGE LEFT LEN LN LOWER MATCH MAX MAXIFS MEDIAN MID MIN MINIFS MOD NOT OR PMT POWER PRODUCT RANK \
    RANK.EQ REPT RIGHT ROUND ROUNDDOWN ROUNDUP ROW SMALL SQRT STDEV STDEV.P STDEV.S SUBSTITUTE SUBTOTAL SUM SUMIF \
    SUMIFS SUMPRODUCT TRIM TRUE TRUNC UPPER VLOOKUP";
/// These are checked too, but only where days are counted from 1900.
const CHECKED_DATES: &str = "DATE DAY DAYS EDATE EOMONTH MONTH WEEKDAY YEAR";
/// Given an array for one of their values, the others may silently take its first.
const CHECKED_WITH_ARRAYS: &str = "SUM SUMPRODUCT IF MAX MIN MONTH YEAR";
const WITH_CRITERIA: &str = "AVERAGEIF AVERAGEIFS COUNTIF COUNTIFS MAXIFS MINIFS SUMIF SUMIFS";
const VOLATILE: &str = "NOW TODAY RAND RANDBETWEEN RANDARRAY INFO";
/// Their results depend on which row a cell is in.
const POSITIONAL: &str = "ROW CELL FORMULATEXT";
const SPILLING: &str = "FILTER SORT SORTBY UNIQUE SEQUENCE TRANSPOSE TEXTSPLIT VSTACK HSTACK TOCOL TOROW TAKE DROP \
    CHOOSECOLS CHOOSEROWS WRAPCOLS WRAPROWS EXPAND MMULT FREQUENCY RANDARRAY MAP SCAN BYROW BYCOL MAKEARRAY";
/// Excel has these, and the engine may not. Those that reach outside the workbook, such as WEBSERVICE, are not here.
const ONLY_IN_EXCEL: &str = "AGGREGATE ASC DATESTRING DOLLAR FINDB FIXED GETPIVOTDATA HYPERLINK LEFTB LENB MIDB \
    NUMBERSTRING PHONETIC REPLACEB RIGHTB SEARCHB";
/// The engine spells these otherwise than a file must.
const WITHOUT_PREFIX: &str = "CEILING GAMMALN ISO.CEILING ECMA.CEILING NETWORKDAYS.INTL WORKDAY.INTL";
const WITH_PREFIX: &str = "DAYS FORECAST.LINEAR GAUSS IMSECH";

/// A function's name in capitals, without the prefix that a file gives those that are newer than 2007.
pub struct Function(String);

impl Function {
    pub fn named(written: &str) -> Self {
        let name = written.to_uppercase();
        Self(name.trim_start_matches("_XLFN.").trim_start_matches("_XLWS.").to_owned())
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    fn is_in(&self, list: &str) -> bool {
        list.split(' ').any(|name| name == self.0)
    }

    pub fn is_checked(&self, counts_from_1900: bool) -> bool {
        self.is_in(CHECKED) || (counts_from_1900 && self.is_in(CHECKED_DATES))
    }

    pub fn is_checked_with_arrays(&self) -> bool {
        self.is_in(CHECKED_WITH_ARRAYS)
    }

    /// The engine's INT takes 4.35*100 for less than 435. Excel first rounds to 15 digits, as this other function does.
    pub fn name_for_engine(&self) -> &str {
        if self.0 == "INT" { "FLOOR.MATH" } else { &self.0 }
    }

    /// Whether its result may change with no cell changing.
    pub fn is_volatile(&self) -> bool {
        // Nothing is known of a macro's or an add-in's function.
        self.is_in(VOLATILE) || (!self.is_in(CHECKED) && self.stored_name().is_none())
    }

    pub fn takes_criteria(&self) -> bool {
        self.is_in(WITH_CRITERIA)
    }

    pub fn is_positional(&self) -> bool {
        self.is_in(POSITIONAL)
    }

    pub fn spills(&self) -> bool {
        self.is_in(SPILLING)
    }

    /// How a file spells it, or nothing if Excel has no such function, or it reaches outside the workbook.
    pub fn stored_name(&self) -> Option<String> {
        if self.is_in(ONLY_IN_EXCEL) || self.is_in(WITHOUT_PREFIX) {
            Some(self.0.clone())
        } else if self.is_in(WITH_PREFIX) {
            Some(format!("_xlfn.{}", self.0))
        } else {
            Some(get_default_language().functions.lookup(&self.0)?.to_xlsx_string())
        }
    }
}
