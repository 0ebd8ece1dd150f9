//! Workflow commands, which GitHub Actions shows as annotations.

use super::Report;
use super::entries::Level;

pub(super) fn render(report: &Report) -> String {
    let entries = report.entries();
    let commands = entries.iter().map(|entry| {
        let level = match entry.level {
            Level::Unchecked | Level::Failure => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let (file, title) = (property(&entry.file), property(entry.title));
        format!("::{level} file={file},line={},title={title}::{}\n", entry.line, data(&entry.text))
    });
    commands.collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
