//! The steps that every call goes through.

pub mod advice;
pub mod approval_wait;
pub mod arguments;
pub mod dispatcher;
pub mod mentions;
pub mod policy;
pub mod short_ids;
pub mod steps;
pub mod workspace_choice;
