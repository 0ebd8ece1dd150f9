//! From a `.mcpr`, YAML or JSON file to a [`Suite`], or to all of the mistakes in it.
//!
//! Each syntax is first read into the same tree. The plain language is only a table of
//! [`forms`] for pieces of that tree, so what a suite means is decided once, by the readers here.

mod expectations;
mod forms;
pub(super) mod keys;
mod order;
mod phrase;
mod plain;
mod rows;
mod scope;
mod steps;
mod suite;
mod table;

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

pub(super) use self::rows::shuffled;
use super::model::Suite;
pub(super) use crate::document::source::Place;
use crate::document::source::{Mistakes, SourceFile};
use crate::document::tree::{self, Kind, Node};
use crate::document::yaml;
use crate::error::Error;
use crate::project::{Project, files};

const MAX_FILE_BYTES: usize = 16 << 20;

pub(super) fn is_suite_name(path: &Path) -> bool {
    matches!(extension(path).as_str(), "mcpr" | "yaml" | "yml" | "json")
}

/// For the files of a folder, among which YAML and JSON may be anything.
pub(super) fn looks_like_a_suite(project: &Project, path: &Path) -> bool {
    let has_tests = |text: String| {
        text.contains("steps")
            && (text.lines().any(|line| line.starts_with("tests:"))
                || (text.contains("\"tests\"") && !text.contains("\"schemaVersion\"")))
    };
    extension(path) == "mcpr"
        || (is_suite_name(path) && project.source.read_leniently(path).ok().flatten().is_some_and(has_tests))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn load(project: &Project, path: &Path) -> Result<Suite, Vec<Error>> {
    let reader = Reader { project, mistakes: Mistakes::default(), files: RefCell::default() };
    let file = reader.open(path).map_err(|error| vec![error])?;
    let suite = reader.suite(&reader.tree(&file, &extension(path)));
    let errors = reader.mistakes.into_errors();
    if errors.is_empty() { Ok(suite) } else { Err(errors) }
}

/// Reads `text` in each syntax, for `fuzz/`.
#[cfg(fuzzing)]
pub fn fuzz_suite(text: &str) {
    let Ok(project) = Project::here() else { return };
    for format in ["mcpr", "yaml", "json"] {
        let reader = Reader { project: &project, mistakes: Mistakes::default(), files: RefCell::default() };
        reader.suite(&reader.tree(&SourceFile::new(project.root.join("a"), "a".into(), text), format));
        reader.mistakes.into_errors();
    }
}

/// A file that a suite names is looked for beside the suite, and then in the project's folder.
pub(super) fn locate(project: &Project, suite: &Path, name: impl AsRef<Path>) -> PathBuf {
    let places = [suite.parent().unwrap_or(suite), &project.root].map(|folder| folder.join(&name));
    let existing = places.iter().find(|path| project.source.has(path));
    let possible = || places.iter().find(|path| path.parent().is_some_and(Path::exists));
    let mut path = PathBuf::new();
    // One file must have one name, however suites spell the way to it.
    for part in existing.or_else(possible).unwrap_or(&places[0]).components() {
        if part != Component::ParentDir || path.is_symlink() || !path.pop() {
            path.push(part);
        }
    }
    path
}

struct Reader<'a> {
    project: &'a Project,
    mistakes: Mistakes,
    files: RefCell<Vec<PathBuf>>,
}

impl Reader<'_> {
    fn read(&self, path: &Path) -> Result<String, Error> {
        let name = self.project.source.name(path);
        let text =
            self.project.source.read_leniently(path)?.ok_or_else(|| Error::new(format!("there is no file {name}")))?;
        self.files.borrow_mut().push(path.to_owned());
        match text {
            _ if text.len() > MAX_FILE_BYTES => {
                Err(Error::new(format!("{name} is over the limit of {} MiB", MAX_FILE_BYTES >> 20)))
            }
            _ if text.starts_with("{\\rtf") || text.contains('\0') => {
                Err(Error::new(format!("{name} is not plain text")).next("save it as plain text"))
            }
            text => Ok(text),
        }
    }

    fn open(&self, path: &Path) -> Result<Rc<SourceFile>, Error> {
        Ok(SourceFile::new(path.to_owned(), files::display(path), &self.read(path)?))
    }

    /// The file that the text at `name` names.
    fn locate(&self, name: &Node) -> Option<PathBuf> {
        Some(locate(self.project, &name.place.file.path, self.mistakes.text(name)?))
    }

    fn tree(&self, file: &Rc<SourceFile>, format: &str) -> Node {
        match format {
            "json" => yaml::parse_json(file, &self.mistakes),
            "yaml" | "yml" => yaml::parse_or_report(&file.lines.join("\n"), &file.place(1, 1), &self.mistakes),
            _ => plain::parse(file, &self.mistakes),
        }
    }

    /// The flows of a file and of those that it imports. `trail` is the files that led to it.
    fn flows(&self, tree: &Node, trail: &mut Vec<PathBuf>, seen: &mut Vec<PathBuf>) -> Vec<Node> {
        const MAX_IMPORT_DEPTH: usize = 32;
        let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        trail.push(identity(&tree.place.file.path));
        let mut flows = Vec::new();
        for import in tree.get("imports").into_iter().flat_map(Node::items) {
            let Some(path) = self.locate(import) else { continue };
            if trail.contains(&identity(&path)) {
                self.mistakes.note(&import.place, "this import goes round in a cycle");
            } else if trail.len() > MAX_IMPORT_DEPTH {
                self.mistakes
                    .note(&import.place, format!("imports are nested over the limit of {MAX_IMPORT_DEPTH} levels"));
            } else if !seen.contains(&identity(&path)) {
                seen.push(identity(&path));
                match self.open(&path) {
                    Ok(file) => flows.extend(self.flows(&self.tree(&file, &extension(&path)), trail, seen)),
                    Err(error) => {
                        self.mistakes.note(&import.place, error.cause);
                        flows.push(Node { place: import.place.clone(), kind: Kind::Broken });
                    }
                }
            }
        }
        trail.pop();
        flows.extend(tree.get(forms::FLOWS).into_iter().flat_map(Node::items).cloned());
        flows
    }

    /// The entry of `list` that `name` names.
    fn named<'a>(&self, list: &'a [Node], name: &Node, noun: &str) -> Option<&'a Node> {
        let wanted = self.mistakes.text(name)?;
        let names: Vec<_> = list.iter().map(|entry| entry.get("name").map_or("", Node::spelling)).collect();
        match names.iter().position(|known| *known == wanted) {
            Some(index) => Some(&list[index]),
            // One whose name could not be read may be meant.
            None if names.contains(&"") => None,
            None => self
                .mistakes
                .add(&name.place, format!("there is no {noun} '{wanted}'{}", tree::choices(&wanted, &names))),
        }
    }
}

#[cfg(test)]
mod tests;
