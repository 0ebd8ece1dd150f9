//! The user's project: its settings, its files and the servers that it names.

mod client_files;
pub(crate) mod files;
mod git;
mod secrets;
mod servers;
mod session;
pub(crate) mod settings;
pub(crate) mod waivers;

use std::path::{Path, PathBuf};

pub(crate) use self::git::Commit;
pub(crate) use self::secrets::Secrets;
pub(crate) use self::servers::{Server, ServerFlags};
pub(crate) use self::session::{Reply, Session};
use self::settings::Settings;
use crate::error::{Error, Result};

const SETTINGS_FILE: &str = "trapline.toml";
const TRIP_TEST_SETTINGS_FILE: &str = "trip-test.toml";
const TRIP_TEST_BASELINE: &str = "snapshot.trip-test.json";

/// Where files are read from.
#[derive(Clone)]
pub(crate) enum Source {
    WorkTree,
    Commit(Commit),
}

impl Source {
    /// A text file, or `None` if there is none at `path`.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<String>> {
        let bytes = match self {
            Self::WorkTree => files::read(path)?,
            Self::Commit(commit) => commit.read(path)?,
        };
        bytes
            .map(|bytes| files::decode(&bytes).map_err(|error| error.within(self.name(path))))
            .transpose()
    }

    /// A file's name for messages.
    pub(crate) fn name(&self, path: &Path) -> String {
        match self {
            Self::WorkTree => files::display(path),
            Self::Commit(commit) => format!("{} at {}", files::display(path), commit.reference),
        }
    }
}

pub(crate) struct Project {
    pub(crate) source: Source,
    /// Paths in the settings are relative to this folder.
    pub(crate) root: PathBuf,
    /// Where the settings are, or would be written.
    pub(crate) settings_file: PathBuf,
    pub(crate) settings: Settings,
    /// Keys in the settings that mean nothing.
    pub(crate) warnings: Vec<String>,
    /// Whether the settings file was named on the command line.
    is_explicit: bool,
}

impl Project {
    /// Loads `config`, or else the nearest settings file from the current folder upward.
    pub(crate) fn load(config: Option<&Path>) -> Result<Self> {
        if let Some(path) = config.filter(|path| !path.exists()) {
            return Err(Error::new(format!("the settings file {} does not exist", path.display()))
                .next("check the path after --config"));
        }
        Self::load_from(Source::WorkTree, config)
    }

    /// The same project as it was at a commit.
    pub(crate) fn at(&self, commit: Commit) -> Result<Self> {
        Self::load_from(Source::Commit(commit), self.is_explicit.then_some(&self.settings_file))
    }

    fn load_from(source: Source, config: Option<&Path>) -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|cause| Error::new(format!("the current folder cannot be read: {cause}")))?;
        let candidates: Vec<PathBuf> = match config {
            Some(path) => vec![here.join(path)],
            None => here
                .ancestors()
                .flat_map(|folder| {
                    [SETTINGS_FILE, TRIP_TEST_SETTINGS_FILE].map(|name| folder.join(name))
                })
                .collect(),
        };
        let mut project = Self {
            settings_file: here.join(config.unwrap_or(Path::new(SETTINGS_FILE))),
            settings: Settings::default(),
            warnings: Vec::new(),
            is_explicit: config.is_some(),
            root: here,
            source,
        };
        for path in candidates {
            if let Some(text) = project.source.read(&path)? {
                (project.settings, project.warnings) =
                    Settings::parse(&text, &project.source.name(&path))?;
                project.root = path.parent().unwrap_or(&project.root).to_owned();
                project.settings_file = path;
                break;
            }
        }
        Ok(project)
    }

    /// The baseline of the server with this name in the settings, or of the only server.
    pub(crate) fn baseline_path(&self, server: Option<&str>) -> PathBuf {
        let named = server.and_then(|name| Some((name, self.settings.servers.get(name)?)));
        let own = named
            .map(|(_, settings)| settings)
            .or(self.settings.server.as_ref())
            .and_then(|settings| settings.baseline.clone());
        let is_shared =
            named.is_none() || (self.settings.servers.len() == 1 && self.settings.server.is_none());
        let chosen = own.or_else(|| self.settings.snapshot.baseline.clone().filter(|_| is_shared));
        let comes_from_trip_test = || {
            self.settings_file.ends_with(TRIP_TEST_SETTINGS_FILE)
                || matches!(self.source.read(&self.root.join(TRIP_TEST_BASELINE)), Ok(Some(_)))
        };
        self.root.join(chosen.unwrap_or_else(|| match named {
            Some((name, _)) => format!("contracts/{name}.trapline.json").into(),
            None if comes_from_trip_test() => TRIP_TEST_BASELINE.into(),
            None => "contracts/baseline.trapline.json".into(),
        }))
    }
}
