//! `[app]`, `[tests]` and `[mcp]`, and RegressGuard's `config.json`, which says the same.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::settings::{Millis, Settings, Text};
use crate::error::{Error, Result};

#[derive(Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct AppSettings {
    pub(crate) url: Option<String>,
    pub(crate) start: Option<String>,
    pub(crate) timeout_ms: Option<Millis>,
    pub(crate) startup_timeout_ms: Option<Millis>,
    pub(crate) auth: Auth,
    pub(crate) headers: BTreeMap<String, Text>,
    #[serde(alias = "ignoreFields")]
    pub(crate) ignore_fields: Vec<String>,
    /// Paths of objects whose keys are data.
    pub(crate) maps: Vec<String>,
    pub(crate) added_fields: Severity,
    pub(crate) routes: Vec<RouteSettings>,
}

#[derive(Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Auth {
    pub(crate) mode: Option<String>,
    #[serde(alias = "testToken", alias = "test_token", alias = "bearer")]
    pub(crate) token: Option<String>,
    pub(crate) cookie: Option<String>,
    #[serde(alias = "headerName")]
    pub(crate) header_name: Option<String>,
    pub(crate) prefix: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct RouteSettings {
    #[serde(default = "get")]
    pub(crate) method: String,
    pub(crate) path: String,
    /// Tells two requests to one path apart.
    pub(crate) name: Option<String>,
    #[serde(default)]
    pub(crate) skip: bool,
    #[serde(default)]
    pub(crate) params: BTreeMap<String, Text>,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, Text>,
    pub(crate) body: Option<Value>,
    /// For a redirect whose path is data.
    #[serde(default)]
    pub(crate) ignore_redirect: bool,
}

fn get() -> String {
    "GET".to_owned()
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    #[default]
    #[serde(alias = "breaking")]
    Critical,
    Warning,
}

#[derive(Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TestSettings {
    pub(crate) command: Option<String>,
    /// A pattern for the JUnit files that the command writes.
    pub(crate) report: Option<String>,
    pub(crate) runner: Option<Runner>,
    pub(crate) missing: Severity,
    pub(crate) timeout_ms: Option<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Runner {
    Vitest,
    Jest,
    Bun,
    Node,
    Mocha,
    Go,
    Pytest,
    Django,
    Unittest,
    Cargo,
    Nextest,
}

#[derive(Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct McpSettings {
    #[serde(alias = "allowSnapshot")]
    pub(crate) allow_snapshot: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RegressGuard {
    test_command: Option<String>,
    server_url: Option<String>,
    server_command: Option<String>,
    auth: Option<Auth>,
    ignore_fields: Option<Vec<String>>,
    routes: Option<Vec<RouteSettings>>,
    mcp: Option<McpSettings>,
}

impl Settings {
    pub(crate) fn has_guard(&self) -> bool {
        self.tests.command.is_some() || self.app.routes.iter().any(|route| !route.skip)
    }

    /// Takes from RegressGuard's settings the tables that these lack.
    pub(super) fn adopt_regressguard(&mut self, text: &str, name: &str) -> Result<()> {
        let theirs: RegressGuard = serde_json::from_str(text).map_err(|cause| {
            Error::new(format!(
                "{name}:{}:{}: this is not valid in RegressGuard's settings",
                cause.line(),
                cause.column()
            ))
            .next("correct that line")
        })?;
        let filled = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        self.tests.command = self.tests.command.take().or(filled(theirs.test_command));
        self.mcp.allow_snapshot |= theirs.mcp.is_some_and(|mcp| mcp.allow_snapshot);
        if self.app == AppSettings::default() {
            let mut routes = theirs.routes.unwrap_or_default();
            // RegressGuard sends none of these without a body, nor a path that it has no value for.
            for route in &mut routes {
                let needs_body = matches!(route.method.to_uppercase().as_str(), "POST" | "PUT" | "PATCH");
                route.skip |= (needs_body && route.body.is_none())
                    || route.path.contains(['[', '{'])
                    || route.path.contains("/:");
            }
            (self.app.url, self.app.start) = (filled(theirs.server_url), filled(theirs.server_command));
            (self.app.auth, self.app.ignore_fields, self.app.routes) =
                (theirs.auth.unwrap_or_default(), theirs.ignore_fields.unwrap_or_default(), routes);
        }
        Ok(())
    }
}
