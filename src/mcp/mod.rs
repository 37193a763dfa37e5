//! The MCP server, through which a coding agent joins the session of its directory.

mod tools;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;

use crate::client::{Address, Client};
use crate::protocol::{File, Manner, Output, Reply, Role, VERSION};

const INSTRUCTIONS: &str = "Drives an app that a person may be watching and using too. `open` it if no session exists, then `snapshot` once. \
A target is a ref (@e12), a selector (role=button label=\"Pay\", id=email, label=Add within=Rye) or a point (\"120 340\"). Refs stay valid while their element lives. \
An action waits for its target, and replies with a delivery word (checked, sent, maybeSent, notSent), the tree's changes with refs, and any errors (!), so no new snapshot is needed. \
Never repeat an action that was sent. For passwords use {{secret:NAME}}, or `ask` the person. If they take over, call `wait` with action handback.";

/// Pictures cost an agent more than anything else, so they are small unless it asks.
const PICTURE_SCALE: f32 = 0.5;
const LONGEST_NAME: usize = 24;

struct Server {
    address: Address,
}

pub fn run(command_line: &Action) -> Result<Output> {
    if command_line.has("print-config") {
        return Ok(Output::new(config(command_line.get("session"))));
    }
    let server = Server { address: Address::new(command_line, "agent", Role::Guarded)? };
    let broken = |error: &dyn std::fmt::Display| {
        Failure::failed(format!("The MCP connection failed: {error}."))
            .hint("An MCP client starts this command; see --print-config.")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| broken(&error))?;
    let served = runtime.block_on(async {
        let service = server.serve(rmcp::transport::stdio()).await.map_err(|error| broken(&error))?;
        service.waiting().await.map_err(|error| broken(&error))
    });
    // Exiting hangs up on the daemon, which ends any wait that is left.
    runtime.shutdown_background();
    served.map(|_| Output::default())
}

fn config(session: Option<&str>) -> String {
    let program = std::env::current_exe().map_or_else(|_| "tapdeck".into(), |path| path.display().to_string());
    let arguments: Vec<&str> =
        ["mcp"].into_iter().chain(session.into_iter().flat_map(|name| ["--session", name])).collect();
    let (server, command) = (
        json!({ "command": program, "args": arguments }),
        format!("{} {}", text::shell_quote(&program), arguments.join(" ")),
    );
    format!(
        "Claude Code:\n  claude mcp add tapdeck -- {command}\n\nCodex:\n  codex mcp add tapdeck -- {command}\n\n\
         Cursor (.cursor/mcp.json), Gemini CLI (.gemini/settings.json) and most others:\n  {}\n\nVS Code (.vscode/mcp.json):\n  {}\n\n\
         The server joins the session of the directory that it starts in. If your client starts it elsewhere, add --session NAME here and to tapdeck.",
        json!({ "mcpServers": { "tapdeck": server } }),
        json!({ "servers": { "tapdeck": server } }),
    )
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.with_server_info(Implementation::new("tapdeck", VERSION)).with_instructions(INSTRUCTIONS)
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
        let mut client = Client::new(self.address.clone());
        // The journal calls the person "you".
        if let Some(info) = context.client_info().filter(|info| !info.name.trim().eq_ignore_ascii_case("you")) {
            client.address.identity.name =
                text::clean(&info.name).chars().filter(|c| !c.is_control()).take(LONGEST_NAME).collect();
        }
        let hangup = client.hangup.clone();
        let mut running = tokio::task::spawn_blocking(move || send(&mut client, action));
        let reply = match context.ct.run_until_cancelled(&mut running).await {
            Some(reply) => reply,
            None => {
                hangup.cancel();
                running.await
            }
        };
        reply.map(|reply| present(reply).into()).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

fn send(client: &mut Client, action: Action) -> Reply {
    match action.name() {
        "screenshot" if !action.has("path") => {
            let scale = action.parsed("scale").unwrap_or(if action.has("crop-on") { 1.0 } else { PICTURE_SCALE });
            client.fetch(action.with("scale", scale), Manner::default())
        }
        _ if action.effect() == Effect::Acts => client.run(action.with("settle", true), Manner::default()),
        _ => client.run(action, Manner::default()),
    }
}

fn present(Reply { result, notices, .. }: Reply) -> CallToolResult {
    let said = |own: String| {
        ContentBlock::text(text::clean(&notices.into_iter().chain([own]).collect::<Vec<_>>().join("\n\n")))
    };
    match result {
        Ok(Output { file: Some(File::Png(picture)), data, .. }) => CallToolResult::success(vec![
            said(format!("{}x{}", data["width"], data["height"])),
            ContentBlock::image(picture, "image/png"),
        ]),
        Ok(output) => CallToolResult::success(vec![said(output.text)]),
        Err(failure) => CallToolResult::error(vec![said(failure.report())]),
    }
}
