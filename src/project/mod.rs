//! The user's project: its settings, its files and the servers that it names.

mod basis;
pub(crate) mod client_files;
pub(crate) mod command;
mod consent;
pub(crate) mod files;
pub(crate) mod git;
pub(crate) mod guard_settings;
pub(crate) mod oauth;
pub(crate) mod reply;
pub(crate) mod secrets;
mod servers;
mod session;
pub(crate) mod settings;
pub(crate) mod waivers;

use std::path::{Path, PathBuf};

pub(crate) use self::basis::Basis;
pub(crate) use self::consent::Consent;
use self::git::Commit;
pub(crate) use self::secrets::Secrets;
pub(crate) use self::servers::{Server, ServerFlags, Servers, Unready, expand, is_on_path};
pub(crate) use self::session::Session;
use self::settings::{ServerSettings, Settings};
use crate::error::{Error, Result};

pub(crate) const SETTINGS_FILE: &str = "trapline.toml";
pub(crate) const REGRESSGUARD_SETTINGS: &str = ".regressguard/config.json";
/// What stands in front of `NAME@REF` in place of a baseline's path.
pub(crate) const REGISTRY_SCHEME: &str = "registry:";
const STATE_FOLDER: &str = ".trapline";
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
        self.read_bytes(path)?
            .map(|bytes| files::into_text(bytes).map_err(|error| error.within(self.name(path))))
            .transpose()
    }

    /// Like [`read`](Self::read), but what is not Unicode is taken for the Windows-1252 that Notepad and Excel save.
    pub(crate) fn read_leniently(&self, path: &Path) -> Result<Option<String>> {
        let decode = |bytes: Vec<u8>| {
            files::decode(&bytes).unwrap_or_else(|_| encoding_rs::WINDOWS_1252.decode(&bytes).0.into_owned())
        };
        Ok(self.read_bytes(path)?.map(decode))
    }

    fn read_bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self {
            Self::WorkTree => files::read(path),
            Self::Commit(commit) => commit.read(path),
        }
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        match self {
            Self::WorkTree => path.exists(),
            Self::Commit(_) => !matches!(self.read_bytes(path), Ok(None)),
        }
    }

    /// The files under `folder` that a pattern such as `tests/**/*.mcpr` matches, in order.
    pub(crate) fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let invalid =
            |cause: glob::PatternError| Error::new(format!("'{pattern}' is not a file pattern: {}", cause.msg));
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern.trim_start_matches("./"));
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        Ok(match self {
            Self::WorkTree => glob::glob_with(&whole.to_string_lossy(), options)
                .map_err(invalid)?
                .flatten()
                .filter(|path| path.is_file())
                .collect(),
            Self::Commit(commit) => {
                let whole = glob::Pattern::new(&whole.to_string_lossy()).map_err(invalid)?;
                commit.files_under(folder)?.into_iter().filter(|path| whole.matches_path_with(path, options)).collect()
            }
        })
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
    /// `--registry`, which beats the settings.
    pub(crate) registry_flag: Option<String>,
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
        Self::load_from(Source::WorkTree, config, usize::MAX)
    }

    /// The project of the current folder itself, whatever the folders above it hold.
    pub(crate) fn here() -> Result<Self> {
        Self::load_from(Source::WorkTree, None, 1)
    }

    /// The same project as it was at a commit.
    pub(crate) fn at(&self, commit: Commit) -> Result<Self> {
        self.again(Source::Commit(commit))
    }

    /// The same project, with its settings as they are now.
    pub(crate) fn reloaded(&self) -> Result<Self> {
        self.again(Source::WorkTree)
    }

    fn again(&self, source: Source) -> Result<Self> {
        let project = Self::load_from(source, self.is_explicit.then_some(&self.settings_file), usize::MAX)?;
        Ok(Self { registry_flag: self.registry_flag.clone(), ..project })
    }

    fn load_from(source: Source, config: Option<&Path>, levels: usize) -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|cause| Error::new(format!("the current folder cannot be read: {cause}")))?;
        let candidates: Vec<PathBuf> = match config {
            Some(path) => vec![here.join(path)],
            None => here
                .ancestors()
                .take(levels)
                .flat_map(|folder| {
                    [SETTINGS_FILE, TRIP_TEST_SETTINGS_FILE, REGRESSGUARD_SETTINGS].map(|name| folder.join(name))
                })
                .collect(),
        };
        let mut project = Self {
            settings_file: here.join(config.unwrap_or(Path::new(SETTINGS_FILE))),
            settings: Settings::default(),
            warnings: Vec::new(),
            registry_flag: None,
            is_explicit: config.is_some(),
            root: here,
            source,
        };
        for path in candidates {
            if path.ends_with(REGRESSGUARD_SETTINGS) && project.source.has(&path) {
                project.root = path.ancestors().nth(2).unwrap_or(&project.root).to_owned();
                project.settings_file = project.root.join(SETTINGS_FILE);
                break;
            } else if let Some(text) = project.source.read(&path)? {
                (project.settings, project.warnings) = Settings::parse(&text, &project.source.name(&path))?;
                project.root = path.parent().unwrap_or(&project.root).to_owned();
                project.settings_file = path;
                break;
            }
        }
        let inherited = project.root.join(REGRESSGUARD_SETTINGS);
        if let Some(text) = project.source.read(&inherited)? {
            project.settings.adopt_regressguard(&text, &project.source.name(&inherited))?;
        }
        Ok(project)
    }

    /// Those that exist.
    pub(crate) fn settings_files(&self) -> Vec<PathBuf> {
        [self.settings_file.clone(), self.root.join(REGRESSGUARD_SETTINGS)]
            .into_iter()
            .filter(|path| self.source.has(path))
            .collect()
    }

    /// A file in the folder of local state.
    pub(crate) fn state_path(&self, name: &str) -> PathBuf {
        self.root.join(STATE_FOLDER).join(name)
    }

    pub(crate) fn write_state(&self, name: &str, contents: &str) -> Result<()> {
        files::write_quickly(&state_folder(&self.root)?.join(name), contents)
    }

    /// Opens a file of local state for appending, or to be locked.
    pub(crate) fn open_state(&self, name: &str) -> Result<std::fs::File> {
        let path = state_folder(&self.root)?.join(name);
        let opened = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let opened = opened.and_then(|()| std::fs::File::options().create(true).append(true).open(&path));
        opened.map_err(|cause| Error::new(format!("{} cannot be written: {cause}", files::display(&path))))
    }

    /// The baseline of the server with this name in the settings, or of the only server.
    pub(crate) fn baseline_path(&self, server: Option<&str>) -> PathBuf {
        self.baseline_of(server.and_then(|name| Some((name, self.settings.servers.get(name)?))))
    }

    pub(crate) fn baseline_of(&self, named: Option<(&str, &ServerSettings)>) -> PathBuf {
        let own = named
            .map(|(_, settings)| settings)
            .or(self.settings.server.as_ref())
            .and_then(|settings| settings.baseline.clone());
        let own_servers = self.settings.servers.values().filter(|server| server.from.is_none()).count();
        let is_shared =
            named.is_none_or(|(_, it)| it.from.is_none() && own_servers == 1 && self.settings.server.is_none());
        let chosen = own.or_else(|| self.settings.snapshot.baseline.clone().filter(|_| is_shared));
        let comes_from_trip_test = || {
            self.settings_file.ends_with(TRIP_TEST_SETTINGS_FILE)
                || matches!(self.source.read(&self.root.join(TRIP_TEST_BASELINE)), Ok(Some(_)))
        };
        let path = chosen.unwrap_or_else(|| match named {
            Some((name, _)) => format!("contracts/{}.trapline.json", files::safe_name(name)).into(),
            None if comes_from_trip_test() => TRIP_TEST_BASELINE.into(),
            None => "contracts/baseline.trapline.json".into(),
        });
        if is_in_registry(&path) { path } else { self.root.join(path) }
    }
}

pub(crate) fn is_in_registry(baseline: &Path) -> bool {
    baseline.to_string_lossy().starts_with(REGISTRY_SCHEME)
}

/// Makes a project's folder of local state, whose own `.gitignore` keeps all but the baseline out of commits.
pub(crate) fn state_folder(root: &Path) -> Result<PathBuf> {
    let folder = root.join(STATE_FOLDER);
    if !folder.join(".gitignore").exists() {
        files::write(&folder.join(".gitignore"), "*\n!snapshot.json\n")?;
    }
    Ok(folder)
}
