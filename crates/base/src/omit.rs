//! Predicates for `skip_serializing_if`, which leave a key out of a result when it has nothing to report.

pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}
