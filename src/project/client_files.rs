//! Servers that the project has already set up for Claude Code, Cursor or VS Code.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::Project;
use super::settings::ServerSettings;
use crate::error::{Error, Result};

const FILES: [&str; 3] = [".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"];

/// A server's entry, and the folder of the project that it belongs to.
pub(super) type Entry = (Result<ServerSettings>, PathBuf);

impl Project {
    /// By name; the first file wins. A file that cannot be read is an error in the second list, which
    /// matters only if the name that was asked for is not found.
    pub(super) fn client_servers(&self) -> (BTreeMap<String, Entry>, Vec<Error>) {
        let (mut servers, mut errors) = (BTreeMap::new(), Vec::new());
        let is_top = |folder: &&std::path::Path| FILES.iter().chain(&[".git"]).any(|name| folder.join(name).exists());
        let folder = self.root.ancestors().find(is_top).unwrap_or(&self.root);
        for path in FILES.map(|name| folder.join(name)) {
            let name = self.source.name(&path);
            let parse = |text: String| {
                let parsed = jsonc_parser::parse_to_serde_value::<Value>(&text, &jsonc_parser::ParseOptions::default());
                parsed.map_err(|cause| Error::new(format!("{name}: {cause}")))
            };
            match self.source.read(&path).and_then(|text| text.map(parse).transpose()) {
                Ok(file) => {
                    let tables = file.iter().flat_map(|file| [&file["mcpServers"], &file["servers"]]);
                    for (server, entry) in tables.filter_map(Value::as_object).flatten() {
                        let settings = read_entry(entry)
                            .map_err(|cause| Error::new(format!("{name}: server '{server}': {cause}")));
                        servers.entry(server.clone()).or_insert((settings, folder.to_owned()));
                    }
                }
                Err(error) => errors.push(error),
            }
        }
        (servers, errors)
    }
}

fn read_entry(entry: &Value) -> serde_json::Result<ServerSettings> {
    let mut settings: ServerSettings = serde_json::from_value(entry.clone())?;
    // Clients run the command as a program, unless it is plainly a whole line.
    if settings.command.as_ref().is_some_and(|command| !command.contains(' ')) {
        settings.args.get_or_insert_default();
    }
    Ok(settings)
}
