//! The MCP adapter: the only user of rmcp. Stateless, with JSON replies, for every protocol revision that rmcp has.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult, ErrorCode,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
        ToolAnnotations,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::Value;

use crate::tools::{Dispatcher, Entry, INSTRUCTIONS, Reply};

pub const MAX_REQUEST_BYTES: usize = 32 * 1024 * 1024;

pub type Endpoint = StreamableHttpService<Handler, NeverSessionManager>;

/// The caller must guard it: rmcp's own Host check would refuse a tunnel, and its Origin check is off by default.
pub fn endpoint(dispatcher: Arc<Dispatcher>) -> Endpoint {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_max_request_body_bytes(MAX_REQUEST_BYTES);
    StreamableHttpService::new(move || Ok(Handler(dispatcher.clone())), NeverSessionManager::default().into(), config)
}

pub struct Handler(Arc<Dispatcher>);

impl Handler {
    async fn call(&self, name: &str, arguments: Value) -> Result<CallToolResult, ErrorData> {
        let reply = self
            .0
            .call(name, arguments)
            .await
            .map_err(|unknown| ErrorData::invalid_params(unknown.to_string(), None))?;
        let Reply { structured, text, error_code, image } = reply;
        let mut content = vec![ContentBlock::text(text)];
        content.extend(image.map(|image| ContentBlock::image(BASE64_STANDARD.encode(image.bytes), image.mime_type)));
        let mut result = CallToolResult::success(content);
        (result.structured_content, result.is_error) = (Some(structured), Some(error_code.is_some()));
        Ok(result)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("onputer", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(self.call(&request.name, request.arguments.into()).await?.into())
    }

    /// rmcp does not take a call whose `arguments` is null or a string for a tool call.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != "tools/call" {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "onputer offers only tools", None));
        }
        let params = request.params.unwrap_or_default();
        let name = params["name"]
            .as_str()
            .ok_or_else(|| ErrorData::invalid_params("tools/call needs the `name` of a tool", None))?;
        let result = serde_json::to_value(self.call(name, params["arguments"].clone()).await?);
        result.map(CustomResult::new).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

fn describe(entry: &Entry) -> Tool {
    let kind = entry.kind;
    let annotations = ToolAnnotations::new()
        .read_only(!kind.is_mutating())
        .destructive(kind.is_destructive())
        .idempotent(!kind.is_mutating())
        .open_world(kind.is_open_world());
    Tool::new(entry.name, entry.description.clone(), entry.schema.clone())
        .with_title(entry.name.replace('_', " "))
        .with_annotations(annotations)
}
