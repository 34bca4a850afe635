//! The steps that every call goes through.

pub mod advice;
pub mod approval_wait;
pub mod dispatcher;
pub mod owngit_standalone;
pub mod policy;
pub mod reply;
pub mod short_ids;
pub mod steps;
