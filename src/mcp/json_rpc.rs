//! The errors of JSON-RPC, for the two servers that speak it without rmcp.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const SERVER_ERROR: i32 = -32000;
const MAX_ID_BYTES: usize = 1024;

pub fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The id of a message that is being refused, or null if it has none. The rest of the message is only skipped, so it
/// takes no memory.
pub fn id_of(message: &[u8]) -> Value {
    #[derive(Deserialize)]
    struct Identified<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    match serde_json::from_slice(message) {
        Ok(Identified { id }) if id.get().len() <= MAX_ID_BYTES => serde_json::from_str(id.get()).unwrap_or_default(),
        _ => Value::Null,
    }
}
