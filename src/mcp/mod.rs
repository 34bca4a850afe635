//! The MCP adapter: the only user of rmcp. Stateless, with JSON replies, for every protocol revision that rmcp has.

mod json_rpc;
pub mod limits;
mod lines;
pub mod owngit_server;
pub mod relay;

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onputer_tools::{Dispatcher, Entry, Format, Hints, Reply, Sender};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::limits::MAX_REQUEST_BYTES;

pub type Endpoint = StreamableHttpService<Handler, NeverSessionManager>;

/// The caller must guard the endpoint: rmcp's own Host check would refuse a tunnel, and its Origin check is off by
/// default.
pub fn endpoint(dispatcher: Arc<Dispatcher>) -> Endpoint {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_max_request_body_bytes(MAX_REQUEST_BYTES);
    StreamableHttpService::new(move || Ok(Handler(dispatcher.clone())), NeverSessionManager::default().into(), config)
}

/// rmcp refuses `"arguments": null`, which is how Go clients write no arguments.
pub fn fill_null_arguments(message: &mut [u8]) {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: &'a RawValue,
    }
    let Ok(parsed) = serde_json::from_slice::<Message<'_>>(message) else { return };
    let arguments = parsed.params.arguments.get();
    if arguments == "null" {
        // The raw value is a slice of the message, so its address says where it stands.
        let at = arguments.as_ptr().addr() - message.as_ptr().addr();
        message[at..at + 4].copy_from_slice(b"{}  ");
    }
}

pub struct Handler(Arc<Dispatcher>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("onputer", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        Ok(self.negotiate_initialize(&request)?.with_instructions(self.0.instructions(&*sender(&context)?)))
    }

    async fn discover(&self, context: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let info = self.get_info().with_instructions(self.0.instructions(&*sender(&context)?));
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let sender = sender(&context)?;
        Ok(ListToolsResult::with_all_items(
            self.0.tools(&sender.caller).map(|tool| describe(tool, sender.format)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let reply = self.0.call(sender(&context)?, &request.name, request.arguments.unwrap_or_default()).await;
        let Reply { structured, text, error_code, images } =
            reply.map_err(|unknown| ErrorData::invalid_params(unknown.to_string(), None))?;
        let mut content = vec![ContentBlock::text(text)];
        for image in images {
            content.push(ContentBlock::image(BASE64_STANDARD.encode(image.bytes), image.mime_type));
        }
        let mut result = CallToolResult::success(content);
        result.structured_content = structured;
        result.is_error = Some(error_code.is_some());
        Ok(result.into())
    }
}

/// The HTTP layer has put the sender into the request, after checking its token.
fn sender(context: &RequestContext<RoleServer>) -> Result<Arc<Sender>, ErrorData> {
    let sender =
        context.extensions.get::<http::request::Parts>().and_then(|request| request.extensions.get::<Arc<Sender>>());
    sender.cloned().ok_or_else(|| ErrorData::internal_error("the request has no caller", None))
}

fn annotations(hints: Hints) -> ToolAnnotations {
    ToolAnnotations::new()
        .read_only(hints.is_read_only)
        .destructive(hints.is_destructive)
        .idempotent(hints.is_idempotent)
        .open_world(hints.is_open_world)
}

/// Only the hints that differ from what the protocol assumes, and that mean something for such a tool.
fn needed_annotations(hints: Hints) -> ToolAnnotations {
    let mut annotations = ToolAnnotations::new();
    if hints.is_read_only {
        annotations = annotations.read_only(true);
    } else {
        annotations = annotations.destructive(hints.is_destructive);
        if hints.is_idempotent {
            annotations = annotations.idempotent(true);
        }
    }
    if hints.is_open_world { annotations } else { annotations.open_world(false) }
}

fn describe(entry: &Entry, format: Format) -> Tool {
    let tool = Tool::new(entry.name, entry.signature.description.clone(), entry.schema_in(format));
    match format {
        Format::Json => {
            tool.with_title(entry.name.replace('_', " ")).with_annotations(annotations(entry.profile.hints))
        }
        Format::Compact => tool.with_annotations(needed_annotations(entry.profile.hints)),
    }
}
