//! Calling a tool in the way that its listing asks for.

use serde_json::{Value, json};

use crate::transport::Transport;
use crate::{Client, Error, request_headers};

impl Client {
    /// Calls `tool`, an entry of the tool list. A result with `isError` is still `Ok`.
    pub async fn call_tool(&mut self, tool: &Value, arguments: &Value) -> Result<Value, Error> {
        let mut params = json!({ "name": tool["name"], "arguments": arguments });
        let mut headers = Vec::new();
        if self.connection.is_modern()
            && matches!(self.connection.transport, Transport::Streamable(_))
        {
            headers = request_headers::for_arguments(tool, arguments)?;
        }
        let as_task = tool["execution"]["taskSupport"] == "required"
            && !self.server().capabilities["tasks"]["requests"]["tools"]["call"].is_null();
        if as_task {
            params["task"] = json!({});
        }

        let mut result = self.request_with_headers("tools/call", params, &headers).await?;
        if as_task && let Some(task) = result["task"].get("taskId") {
            // This waits until the task has ended, so there is nothing to poll.
            result = self.request("tasks/result", json!({ "taskId": task })).await?;
        }
        if !result.is_object() {
            return Err(Error::Protocol("the reply to tools/call is not an object".into()));
        }
        Ok(result)
    }
}
