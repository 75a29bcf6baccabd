//! A program's own function, as a tool.

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::kernel::{
    self, Access, ArgumentPolicy, Capabilities, Intent, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    parse_arguments,
};

/// The longest tool name that every provider accepts.
const MAX_NAME_BYTES: usize = 64;

type Function = Arc<dyn Fn(&Value) -> BoxFuture<'static, Result<String, String>> + Send + Sync>;

/// A function that the model can call.
#[derive(Clone)]
pub struct Tool {
    spec: ToolSpec,
    reads_only: bool,
    function: Function,
}

impl Tool {
    /// `parameters` is the JSON Schema of an object, which is read into `Arguments`. Arguments that
    /// do not fit, and an `Err`, go back to the model as text, and the run goes on. An interrupt
    /// drops the function's future.
    pub fn new<Arguments, Work, Failure>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        function: impl Fn(Arguments) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: DeserializeOwned,
        Work: Future<Output = Result<String, Failure>> + Send + 'static,
        Failure: Display,
    {
        let function: Function = Arc::new(move |arguments| {
            let work = parse_arguments(arguments).map(&function);
            Box::pin(async move { work?.await.map_err(|failure| failure.to_string()) })
        });
        let spec = ToolSpec { name: name.into(), description: description.into(), parameters };
        Self { spec, reads_only: false, function }
    }

    /// Declares that the tool changes nothing, so that it may run in parallel with other reads, and in `plan` mode.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { reads_only: true, ..self }
    }

    pub(super) fn checked(self) -> anyhow::Result<Arc<dyn kernel::Tool>> {
        let name = &self.spec.name;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        anyhow::ensure!(
            is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
            "\"{name}\" cannot name a tool. Use 1 to {MAX_NAME_BYTES} ASCII letters, digits, _ and -."
        );
        anyhow::ensure!(
            self.spec.parameters["type"] == "object",
            "the parameters of the tool {name} must be a JSON Schema with \"type\": \"object\"."
        );
        Ok(Arc::new(KernelAdapter(self)))
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool").field("name", &self.spec.name).finish_non_exhaustive()
    }
}

struct KernelAdapter(Tool);

#[async_trait]
impl kernel::Tool for KernelAdapter {
    fn spec(&self) -> ToolSpec {
        self.0.spec.clone()
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::empty())
    }

    fn argument_policy(&self) -> ArgumentPolicy {
        ArgumentPolicy::Open
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Foreign { reads_only: self.0.reads_only }, summary: arguments.to_string() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let done = context.cancel.run_until_cancelled((self.0.function)(arguments)).await;
        done.ok_or("The user interrupted it.")?.map(ToolOutput::from)
    }
}
