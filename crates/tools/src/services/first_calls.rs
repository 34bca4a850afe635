//! When each connection first called a tool in this run, which tells a new owner that the connection works.

use jiff::Timestamp;
use onputer_base::access::{Caller, Connection};
use parking_lot::Mutex;

#[derive(Default)]
pub struct FirstCalls(Mutex<Vec<FirstCall>>);

#[derive(Clone)]
pub struct FirstCall {
    /// `None` for the owner's token.
    pub connection: Option<Connection>,
    pub time: Timestamp,
}

impl FirstCalls {
    pub fn note(&self, caller: &Caller) {
        let mut calls = self.0.lock();
        if !caller.is_in_person && !calls.iter().any(|call| caller.is(call.connection.as_ref())) {
            calls.push(FirstCall { connection: caller.connection.clone(), time: Timestamp::now() });
        }
    }

    pub fn all(&self) -> Vec<FirstCall> {
        self.0.lock().clone()
    }
}
