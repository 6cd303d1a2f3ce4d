//! This file reads what an MCP server sends: its tools, and the result of a call.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use super::{ListedTool, ToolOutput};
use crate::text;

/// Reads one entry of `tools/list`. The registry marks it as unusable if its schema is of no use.
pub fn read_tool(tool: &Value) -> Option<ListedTool> {
    Some(ListedTool {
        name: tool["name"].as_str()?.into(),
        description: tool["description"].as_str().unwrap_or_default().into(),
        schema: tool["inputSchema"].clone(),
        read_only: tool["annotations"]["readOnlyHint"] == true,
        destructive: tool["annotations"]["destructiveHint"] == true,
    })
}

pub fn read_result(result: CallToolResult) -> ToolOutput {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in result.content {
        texts.push(match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::Image(image) => {
                images.push((image.mime_type, image.data));
                "[an image]".into()
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
                ResourceContents::BlobResourceContents { uri, mime_type: Some(kind), blob, .. }
                    if kind.starts_with("image/") =>
                {
                    images.push((kind, blob));
                    format!("[{uri}, an image]")
                }
                _ => "[a resource that is neither text nor an image]".into(),
            },
            ContentBlock::ResourceLink(link) => format!("[a link to {}: {}]", link.name, link.uri),
            _ => "[content that is neither text nor an image]".into(),
        });
    }
    let as_json: Vec<Value> = texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
    // MCP asks servers to repeat their structured data as text. The Python SDK wraps a plain value as `result`.
    let is_repeated = |data: &Value| {
        let wrapped = data.get("result").filter(|_| data.as_object().is_some_and(|fields| fields.len() == 1));
        as_json.contains(data) || wrapped.is_some_and(|it| as_json.contains(it) || texts.contains(&text::plain(it)))
    };
    let data = result.structured_content.filter(|data| !is_repeated(data));
    // ros-mcp reports most failures as an ordinary result with this key.
    let has_error_key = as_json.iter().chain(&data).any(|json| !json["error"].is_null());
    texts.extend(data.map(|data| data.to_string()));
    let text = texts.join("\n");
    let summary = text::capped(text.lines().next().unwrap_or_default().to_owned(), 200);
    ToolOutput { is_error: result.is_error == Some(true) || has_error_key, images, ..ToolOutput::new(text, summary) }
}
