//! Compares live servers with their baselines, again and again. Each has its own loop, so none waits for another.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;

use super::alerts::{Alerts, Warn};
use super::metrics::Metrics;
use super::server::Watch;
use super::webhook::{Alert, Webhook};
use crate::contract::{Work, check_policy};
use crate::error::Result;
use crate::listen::Listener;
use crate::project::{Project, ServerFlags};
use crate::report::{FailOn, Report, Verdict};

/// Between the starts of two servers, so that hundreds do not start at once.
const STAGGER: Duration = Duration::from_millis(25);
/// A server that is listened to takes a few, and the usual limit is as low as 256.
const DESCRIPTORS: u64 = 10_240;

/// What a person who looks on is told: how each server was found at first, and then each event.
pub(crate) enum News<'a> {
    Unchanged(&'a str),
    Event(&'a Alert, &'a Report),
}

pub(crate) struct Watcher<'a> {
    pub(crate) flags: ServerFlags,
    /// `None` for one round.
    pub(crate) interval: Option<Duration>,
    pub(crate) baseline_flag: Option<&'a Path>,
    pub(crate) work: Work<'a>,
    pub(crate) level: FailOn,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) tell: &'a dyn Fn(News<'_>),
    pub(crate) warn: Warn,
}

/// The project as its settings now are, so that a change which someone accepts is no longer a drift.
pub(super) struct Current(RefCell<(Rc<Project>, Option<SystemTime>)>);

impl Watcher<'_> {
    /// Returns only after a single round, with the worst verdict of it.
    pub(crate) async fn run(&self, project: Project, listener: Option<Listener>) -> Result<Verdict> {
        check_policy(&project.settings)?;
        let servers = project.servers(&self.flags)?;
        servers.check_baseline_flag(self.baseline_flag)?;
        let _ = rlimit::increase_nofile_limit(DESCRIPTORS);
        let (current, metrics) = (Current::new(project), Metrics::default());
        let mut watches = Vec::new();
        for (name, title) in servers.titles() {
            let open = |webhook: &Webhook| {
                let (project, warn) = (current.get(&self.warn), Arc::clone(&self.warn));
                Alerts::open(&project, title.clone(), self.baseline_flag, webhook.clone(), warn).map(Arc::new)
            };
            let alerts = self.webhook.as_ref().map(open).transpose()?;
            watches.push(Watch::new(self, &current, &metrics, name.map(str::to_owned), title, alerts));
        }
        // One server that is set up wrongly is an outage of its own. If all are, it is the command that is wrong.
        if self.interval.is_some() {
            let failures: Option<Vec<_>> =
                join_all(watches.iter_mut().map(Watch::prepare)).await.into_iter().map(Result::err).collect();
            failures.and_then(|all| all.into_iter().next()).map_or(Ok(()), Err)?;
        }
        let stagger = STAGGER.min(self.interval.unwrap_or(Duration::MAX) / watches.len() as u32);
        let all = watches.into_iter().zip(0..).map(|(watch, turn)| watch.run(stagger * turn));
        let serve = async {
            let Some(listener) = listener else { return std::future::pending().await };
            listener.serve(metrics.clone().routes()).await
        };
        tokio::select! {
            verdicts = join_all(all) => {
                Ok([Verdict::Failed, Verdict::Unchecked].into_iter().find(|it| verdicts.contains(it)).unwrap_or(Verdict::Passed))
            }
            stopped = serve => stopped.map(|()| Verdict::Unchecked),
        }
    }
}

fn modified(project: &Project) -> Option<SystemTime> {
    project.settings_file.metadata().ok()?.modified().ok()
}

impl Current {
    fn new(project: Project) -> Self {
        let modified = modified(&project);
        Self(RefCell::new((Rc::new(project), modified)))
    }

    pub(super) fn get(&self, warn: &Warn) -> Rc<Project> {
        let (project, read_at) = &mut *self.0.borrow_mut();
        if std::mem::replace(read_at, modified(project)) != *read_at {
            match project.reloaded().and_then(|new| check_policy(&new.settings).map(|()| new)) {
                Ok(new) => *project = Rc::new(new),
                Err(error) => warn(&format!("the earlier settings still hold: {error}")),
            }
        }
        Rc::clone(project)
    }
}
