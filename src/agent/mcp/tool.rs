//! Offers a server's tools and resources to the model as kongming tools.

use std::sync::Weak;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::connection::Connection;
use super::content::Content;
use super::failure::Failure;
use super::form::Respondent;
use super::request::Caller;
use super::server::{INTERRUPTED, Server};
use crate::kernel::{
    Access, ArgumentPolicy, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::text::headline;

const REMOVED: &str = "Its MCP server has been removed.";
const MAX_PAGES: usize = 20;

pub struct ServerTool {
    pub server: Weak<Server>,
    /// The server's own name for the tool.
    pub name: String,
    pub spec: ToolSpec,
    pub reads_only: bool,
}

#[async_trait]
impl Tool for ServerTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::MCP_SERVERS)
    }

    fn argument_policy(&self) -> ArgumentPolicy {
        ArgumentPolicy::Verbatim
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Foreign { reads_only: self.reads_only }, summary: arguments.to_string() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let server = self.server.upgrade().ok_or(REMOVED)?;
        request(&server, "tools/call", json!({"name": self.name, "arguments": arguments}), context).await
    }
}

async fn request(server: &Server, method: &str, params: Value, context: &ToolContext) -> Result<ToolOutput, String> {
    let on_progress = |text| context.progress(text);
    let caller = Caller { cancel: &context.cancel, on_progress: &on_progress, respondent: Respondent::Person(context) };
    output(server.content(method, params, caller).await?)
}

fn output(Content { lines, images, is_error }: Content) -> Result<ToolOutput, String> {
    if is_error {
        Err(lines.join("\n"))
    } else {
        Ok(ToolOutput { text: lines.join("\n"), images, ..ToolOutput::default() })
    }
}

pub struct ResourcesTool {
    pub server: Weak<Server>,
    pub name: String,
}

#[async_trait]
impl Tool for ResourcesTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            &self.name,
            "Read one of this server's resources, or with no uri list them.",
            [Param::string("uri")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Read, Capabilities::MCP_SERVERS)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent {
            access: Access::Foreign { reads_only: true },
            summary: arguments["uri"].as_str().unwrap_or_default().to_owned(),
        })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let server = self.server.upgrade().ok_or(REMOVED)?;
        if let Some(uri) = arguments["uri"].as_str().filter(|uri| !uri.is_empty()) {
            return request(&server, "resources/read", json!({"uri": uri}), context).await;
        }

        let listing = async {
            let connection = server.connection().await?;
            let content = list(&connection).await.map_err(|failure| server.explain(&failure))?;
            output(content)
        };
        context.cancel.run_until_cancelled(listing).await.ok_or(INTERRUPTED)?
    }
}

async fn list(connection: &Connection) -> Result<Content, Failure> {
    let peer = &connection.peer;
    let listed = connection.with_timeout(peer.list_all_resources_with_max_pages(MAX_PAGES)).await?.items;
    let templates = connection.with_timeout(peer.list_all_resource_templates_with_max_pages(MAX_PAGES)).await;

    let mut lines = vec!["Resources:".to_owned()];
    lines.extend(listed.iter().map(|resource| describe(&json!(resource))));
    if let Ok(templates) = templates {
        lines.extend(templates.items.iter().map(|template| describe(&json!(template))));
    }
    Ok(Content { lines, ..Content::default() })
}

/// One line for a resource or a resource template.
fn describe(resource: &Value) -> String {
    let field = |key: &str, fallback: &str| resource[key].as_str().or(resource[fallback].as_str()).unwrap_or_default();
    format!("{} {}", field("uri", "uriTemplate"), headline(field("description", "name"), 200))
}
