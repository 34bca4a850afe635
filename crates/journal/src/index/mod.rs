//! What is derived from the logs so that it can be looked up.

pub mod calls;
pub mod changes;
pub mod intake;
