//! The parts that serve calls, put together from the config. Knows no tool.

pub mod integrations;
