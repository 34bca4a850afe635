//! What a connection can do and see, and what follows when that changes.

mod descriptions;
mod history;
mod home_folder;
mod lost_access;
mod owners_undo;
