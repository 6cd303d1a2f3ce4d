//! This file is the MCP server for outside agents. It speaks MCP on standard input and output, and hands each call to
//! an [`OutsideAgent`], which is a proposer at a cellpilot server.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};

use crate::{agent::OutsideAgent, tools::Source};

const MODE_CHECK_PERIOD: Duration = Duration::from_millis(300);

struct Tools(Arc<OutsideAgent>);

/// The operator's mode and settings decide which tools there are. This notices when they change.
struct ToolWatch {
    agent: Arc<OutsideAgent>,
    names: Vec<String>,
}

impl ToolWatch {
    fn new(agent: &Arc<OutsideAgent>) -> Self {
        Self { agent: agent.clone(), names: agent.offered_tools().iter().map(|tool| tool.name.clone()).collect() }
    }

    async fn changed(&mut self) {
        loop {
            tokio::time::sleep(MODE_CHECK_PERIOD).await;
            let now = Self::new(&self.agent);
            if std::mem::replace(self, now).names != self.names {
                return;
            }
        }
    }
}

/// Serves until the agent closes standard input.
pub fn serve_mcp(agent: OutsideAgent) -> Result<(), Box<dyn std::error::Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        Ok(Tools(Arc::new(agent)).serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?)
    });
    runtime.shutdown_background();
    served
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("cellpilot", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.0.instructions())
    }

    /// Before protocol 2026-07-28, a client is told of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut watch = ToolWatch::new(&self.0);
        tokio::spawn(async move {
            loop {
                watch.changed().await;
                _ = context.peer.notify_tool_list_changed().await;
            }
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut watch = ToolWatch::new(&self.0);
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = watch.changed() => {}
            }
            // The sink refuses a notification that the client has not asked for.
            _ = context.sink().notify_tool_list_changed().await;
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.0.offered_tools().into_iter().map(|tool| {
            let only_reads = matches!(tool.source, Source::Local(tool) if tool.only_reads());
            let schema = tool.schema.as_object().cloned().unwrap_or_default();
            Tool::new(tool.name.clone(), tool.description.clone(), schema)
                .annotate(ToolAnnotations::new().read_only(only_reads))
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let output = self.0.call(&request.name, request.arguments.unwrap_or_default()).await;
        let content = vec![ContentBlock::text(output.text)];
        Ok(if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}
