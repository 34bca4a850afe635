//! A tool's arguments and its result with their types erased, so that one pipeline can run every tool.

use std::any::Any;

use serde::Serialize;
use serde_json::Value;

use super::call::{Call, Preview, Tool};
use super::effects::Effects;
use super::error::ToolError;
use crate::output::page::Show;

pub trait AnyTool: Send {
    fn effects(&self) -> Effects;
    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError>;
    fn run(self: Box<Self>, call: &mut Call<'_>) -> Result<Box<dyn AnyOutput>, ToolError>;
}

impl<T: Tool> AnyTool for T {
    fn effects(&self) -> Effects {
        Tool::effects(self)
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        Tool::preview(self, call)
    }

    fn run(self: Box<Self>, call: &mut Call<'_>) -> Result<Box<dyn AnyOutput>, ToolError> {
        Ok(Box::new(Tool::run(*self, call)?))
    }
}

/// It is `Any` so that the console and the command line can have the tool's own result type back.
pub trait AnyOutput: Any + Show + Send {
    fn to_json(&self) -> Value;
}

impl<T: Serialize + Show + Send + 'static> AnyOutput for T {
    fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("results are plain data with string keys")
    }
}
