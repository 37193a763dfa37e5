//! The MCP server, through which a coding agent joins the session of its directory.

mod tools;

use itertools::Itertools;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tapdeck_core::commands::looking::Screenshot;
use tapdeck_core::commands::{Action, Category, Command, SessionChoice};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;
use tokio_util::sync::CancellationToken;

use crate::client::{Address, Client};
use crate::protocol::VERSION;
use tapdeck_session::{Attachment, Output, Reply, Role, RunOptions};

const INSTRUCTIONS: &str = "Drives an app that a person may be watching and using too. \
     `open` it if no session exists, then `snapshot` once. \
     A target is a ref (@e12), a selector (role=button label=\"Pay\", \
     id=email, label=Add within=Rye) or a point (\"120 340\"). Refs stay valid while their \
     element lives. An action waits for its target, and replies with a delivery word (checked, \
     sent, maybeSent, notSent), the tree's changes with refs, and any errors (!), so no new \
     snapshot is needed. Never repeat an action that was sent. For passwords use {{secret:NAME}}, \
     or `ask` the person. If they take over, call `wait` with action handback.";

/// Pictures cost an agent more than anything else, so they are small unless it asks.
const PICTURE_SCALE: f32 = 0.5;
const LONGEST_NAME: usize = 24;

/// How the tools reach a session.
pub trait Door: Clone + Send + Sync + 'static {
    fn run(&self, caller: Caller, action: Action) -> impl Future<Output = Reply> + Send;
}

pub struct Caller {
    /// What the client calls itself.
    pub name: Option<String>,
    /// Empty but over HTTP.
    pub headers: axum::http::HeaderMap,
    pub cancelled: CancellationToken,
}

pub struct McpServer<D>(D);

/// It keeps nothing between requests. The server's own guard has checked each one's Host and
/// Origin.
pub fn over_http<D: Door>(door: D) -> StreamableHttpService<McpServer<D>, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    StreamableHttpService::new(move || Ok(McpServer(door.clone())), Default::default(), config)
}

impl Door for Address {
    async fn run(&self, caller: Caller, action: Action) -> Reply {
        let mut client = Client::new(self.clone());
        client.address.identity.instance = std::process::id();
        client.address.identity.name = caller.name.unwrap_or(client.address.identity.name);
        let hangup = client.hangup.clone();
        let is_picture = action.parse().is_ok_and(|parsed| {
            matches!(parsed.command, Command::Screenshot(_)) && parsed.file.path.is_none()
        });
        let mut running = tokio::task::spawn_blocking(move || {
            if is_picture {
                client.fetch(action, RunOptions::default())
            } else {
                client.run(action, RunOptions::default())
            }
        });
        let reply = match caller.cancelled.run_until_cancelled(&mut running).await {
            Some(reply) => reply,
            None => {
                hangup.cancel();
                running.await
            }
        };
        reply.unwrap_or_else(|error| Err(Failure::unexpected(error.to_string())).into())
    }
}

pub fn run(session: &SessionChoice) -> Result<Output> {
    let server = McpServer(Address::new(session, "agent", Role::Guarded)?);
    let broken = |error: &dyn std::fmt::Display| {
        Failure::failed(format!("The MCP connection failed: {error}."))
            .hint("An MCP client starts this command; see --print-config.")
    };
    // Exiting hangs up on the daemon, which ends any wait that is left.
    let served = crate::runtime::block_on(async {
        let service =
            server.serve(rmcp::transport::stdio()).await.map_err(|error| broken(&error))?;
        service.waiting().await.map_err(|error| broken(&error))
    });
    served.map(|_| Output::default())
}

pub fn config(session: &SessionChoice) -> String {
    let program = std::env::current_exe()
        .map_or_else(|_| "tapdeck".into(), |path| path.display().to_string());
    let arguments: Vec<&str> =
        [("--session", &session.name), ("--host", &session.host), ("--remote", &session.server)]
            .into_iter()
            .filter_map(|(flag, value)| Some([flag, value.as_ref()?]))
            .fold(vec!["mcp"], |all, pair| [all, pair.into()].concat());
    let (server, command) = (
        json!({ "command": program, "args": arguments }),
        format!("{} {}", text::shell_quote(&program), arguments.join(" ")),
    );
    format!(
        "Claude Code:\n  claude mcp add tapdeck -- {command}\n\nCodex:\n  codex mcp add tapdeck \
         -- {command}\n\nCursor (.cursor/mcp.json), Gemini CLI (.gemini/settings.json) and most \
         others:\n  {}\n\nVS Code (.vscode/mcp.json):\n  {}\n\nThe server joins the session of \
         the directory that it starts in. If your client starts it elsewhere, add --session NAME \
         here and to tapdeck.",
        json!({ "mcpServers": { "tapdeck": server } }),
        json!({ "servers": { "tapdeck": server } }),
    )
}

impl<D: Door> ServerHandler for McpServer<D> {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("tapdeck", VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let action = match tools::action(&call.name, &call.arguments.unwrap_or_default()) {
            Ok(action) => action,
            Err(failure) => return Ok(present(Err(failure).into()).into()),
        };
        // The journal calls the person "you".
        let name =
            context.client_info().filter(|info| !info.name.trim().eq_ignore_ascii_case("you"));
        let caller = Caller {
            name: name.map(|info| {
                text::clean(&info.name)
                    .chars()
                    .filter(|c| !c.is_control())
                    .take(LONGEST_NAME)
                    .collect()
            }),
            headers: context
                .extensions
                .get::<axum::http::request::Parts>()
                .map(|parts| parts.headers.clone())
                .unwrap_or_default(),
            cancelled: context.ct.clone(),
        };
        Ok(present(self.0.run(caller, for_an_agent(action)).await).into())
    }
}

fn for_an_agent(action: Action) -> Action {
    match action.parse().map(|parsed| (parsed.command, parsed.file.path)) {
        Ok((Command::Screenshot(Screenshot { scale: None, crop_on: None, .. }), None)) => {
            action.with("scale", PICTURE_SCALE)
        }
        _ if action.category() == Category::Acts => action.with("settle", true),
        _ => action,
    }
}

fn present(Reply { result, notices, .. }: Reply) -> CallToolResult {
    let said = |own: String| {
        ContentBlock::text(text::clean(&notices.into_iter().chain([own]).join("\n\n")))
    };
    match result {
        Ok(Output { file: Some(Attachment::Png(picture)), data, .. }) => {
            CallToolResult::success(vec![
                said(format!("{}x{}", data["width"], data["height"])),
                ContentBlock::image(picture, "image/png"),
            ])
        }
        Ok(Output { file: Some(Attachment::Text(contents)), .. }) => {
            CallToolResult::success(vec![said(contents)])
        }
        Ok(output) => CallToolResult::success(vec![said(output.text)]),
        Err(failure) => CallToolResult::error(vec![said(failure.report())]),
    }
}
