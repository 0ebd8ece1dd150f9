//! Compares live servers with their baselines, again and again. Each has its own loop, so none waits for another.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use super::alerts::{Alerts, Warn};
use super::incidents::Incidents;
use super::metrics::Metrics;
use super::webhook::{Alert, Webhook};
use crate::contract::{Baseline, Work, apply_policy, check_policy, compare};
use crate::error::{Error, Result};
use crate::history::{self, By};
use crate::listen::Listener;
use crate::project::{Project, Server, Session};
use crate::report::{FailOn, Layout, Origin, Report, Scope, Verdict};

/// Between the starts of two servers, so that hundreds do not start at once.
const STAGGER: Duration = Duration::from_millis(25);
/// A failure is an outage only if it happens again after this.
const SECOND_CHANCE: Duration = Duration::from_secs(1);
/// A burst of notifications gets one comparison.
const BURST: Duration = Duration::from_millis(250);
const ATTEMPTS_OF_ONE_RUN: u32 = 4;
/// A server that is listened to takes a few, and the usual limit is as low as 256.
const DESCRIPTORS: u64 = 10_240;

/// What a person who looks on is told: how each server was found at first, and then each event.
pub(crate) enum News<'a> {
    Unchanged(&'a str),
    Event(&'a Alert, &'a Report),
}

pub(crate) struct Watcher<'a> {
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
struct Current(RefCell<(Rc<Project>, Option<SystemTime>)>);

struct Watch<'a> {
    watcher: &'a Watcher<'a>,
    current: &'a Current,
    metrics: &'a Metrics,
    server: &'a Server,
    alerts: Option<Arc<Alerts>>,
    /// As this process has seen them; `None` before the first poll.
    incidents: Option<Incidents>,
    /// What was last warned of, so that it is not said at every poll.
    trouble: Vec<String>,
}

impl Watcher<'_> {
    /// Returns only after a single round, with the worst verdict of it.
    pub(crate) async fn run(
        &self,
        project: Project,
        servers: &[Server],
        listener: Option<Listener>,
    ) -> Result<Verdict> {
        if servers.len() > 1 && self.baseline_flag.is_some() {
            return Err(
                Error::new("one baseline was given for several servers").next("choose its server with --server")
            );
        }
        check_policy(&project.settings)?;
        let _ = rlimit::increase_nofile_limit(DESCRIPTORS);
        let (current, metrics) = (Current::new(project), Metrics::default());
        let mut watches = Vec::new();
        for server in servers {
            let open = |webhook: &Webhook| {
                Alerts::open(&current.get(&self.warn), server.title(), webhook.clone(), Arc::clone(&self.warn))
                    .map(Arc::new)
            };
            let alerts = self.webhook.as_ref().map(open).transpose()?;
            let (incidents, trouble) = Default::default();
            let watch =
                Watch { watcher: self, current: &current, metrics: &metrics, server, alerts, incidents, trouble };
            watches.push((watch.baseline().await?, watch));
        }
        let stagger = STAGGER.min(self.interval.unwrap_or(Duration::MAX) / servers.len() as u32);
        let all = watches.into_iter().zip(0..).map(|((baseline, watch), turn)| watch.run(baseline, stagger * turn));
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

    fn get(&self, warn: &Warn) -> Rc<Project> {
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

impl Watch<'_> {
    fn project(&self) -> Rc<Project> {
        self.current.get(&self.watcher.warn)
    }

    async fn baseline(&self) -> Result<Baseline> {
        let project = self.project();
        let path = self
            .watcher
            .baseline_flag
            .map_or_else(|| project.baseline_path(self.server.name.as_deref()), Path::to_owned);
        let mut baseline = Baseline::open(&project, &path).await?;
        baseline.ensure_not_empty(&path)?;
        baseline.mask(&self.server.secrets);
        Ok(baseline)
    }

    async fn run(mut self, mut baseline: Baseline, delay: Duration) -> Verdict {
        sleep(delay).await;
        let Some(interval) = self.watcher.interval else { return self.once(&baseline).await };
        self.alerts.iter().for_each(|alerts| drop(tokio::spawn(Arc::clone(alerts).deliver_for_ever())));
        loop {
            let next = Instant::now() + interval;
            self.poll(&baseline, next).await;
            sleep_until(next).await;
            match self.baseline().await {
                Ok(newer) => baseline = newer,
                Err(error) => self.warn(format!("the earlier baseline still holds: {error}")),
            }
        }
    }

    async fn once(mut self, baseline: &Baseline) -> Verdict {
        let verdict = self.poll(baseline, Instant::now()).await;
        let Some(alerts) = self.alerts else { return verdict };
        let unsent = tokio::spawn(async move {
            alerts.deliver(ATTEMPTS_OF_ONE_RUN).await;
            alerts.unsent()
        });
        if !matches!(unsent.await, Ok(0)) && verdict == Verdict::Passed { Verdict::Unchecked } else { verdict }
    }

    /// Connects afresh, since a command shows a new release only when it is started again.
    async fn poll(&mut self, baseline: &Baseline, next: Instant) -> Verdict {
        let mut server = self.server.clone();
        server.options.keeps_notifications = true;
        let mut is_last_chance = false;
        loop {
            let started = Instant::now();
            let visit =
                async |session: &mut Session<'_>| self.visit(session, baseline, [started, next], is_last_chance).await;
            match server.with_session(baseline.catalog.revision.as_deref(), visit).await {
                Ok(verdict) => return verdict,
                Err(error) if is_last_chance => {
                    return self.observe(Report { errors: vec![error], ..Report::new(Layout::Diff) }, started);
                }
                Err(_) => sleep(SECOND_CHANCE).await,
            }
            is_last_chance = true;
        }
    }

    /// Compares, and then until the next poll again whenever the server says that a list has changed.
    async fn visit(
        &mut self,
        session: &mut Session<'_>,
        baseline: &Baseline,
        [started, mut next]: [Instant; 2],
        is_last_chance: bool,
    ) -> Result<Verdict> {
        let capabilities = session.info().capabilities;
        let announces =
            ["tools", "prompts", "resources"].iter().any(|list| capabilities[list]["listChanged"] == Value::Bool(true));
        let is_listening = announces && Instant::now() < next && session.unmasked().subscribe_to_lists().await.is_ok();
        let report = self.compare(session, baseline).await?;
        if let Some(error) = report.errors.first().filter(|_| !is_last_chance) {
            return Err(error.clone());
        }
        // A command that changed itself as it ran would do so again after each start, with two alerts each time.
        let changes_itself =
            |own: &Self| own.incidents.as_ref().is_some_and(Incidents::has_drift) && !own.server.target.is_url();
        let (mut has_announced, mut verdict) = (false, self.observe(report, started));
        while is_listening && !session.is_closed() {
            if session.unmasked().list_change(next.saturating_duration_since(Instant::now())).await {
                has_announced |= !changes_itself(self);
                sleep(BURST).await;
                session.unmasked().list_change(Duration::ZERO).await;
            } else if let Some(interval) = self.watcher.interval.filter(|_| has_announced && changes_itself(self)) {
                next = Instant::now() + interval;
            } else {
                break;
            }
            let (started, newer) = (Instant::now(), self.baseline().await);
            // A server may end a connection that has been idle. Whether it is down is for the next poll to say.
            match self.compare(session, newer.as_ref().unwrap_or(baseline)).await {
                Ok(report) if report.errors.is_empty() => verdict = self.observe(report, started),
                _ => break,
            }
        }
        Ok(verdict)
    }

    async fn compare(&self, session: &mut Session<'_>, baseline: &Baseline) -> Result<Report> {
        let mut report = Report::new(Layout::Diff);
        compare(session, baseline, self.watcher.work, &mut report).await?;
        report.findings.iter_mut().for_each(|finding| finding.assign_to_server(self.server.name.as_ref()));
        apply_policy(&mut report, &self.project().settings, false);
        // Live data changes all the time.
        report.findings.retain(|finding| finding.origin != Origin::Replay || finding.breaks());
        report.list_replies_as_changes();
        Ok(report)
    }

    fn observe(&mut self, mut report: Report, started: Instant) -> Verdict {
        let (title, level) = (self.server.title(), self.watcher.level);
        report.close_part(Scope::Server(self.server.name.clone()), title.clone(), 0);
        let unwritten = history::record(&self.project(), &report, By::Watch).err().map(|error| error.cause);
        report.notices.iter().map(|notice| notice.message.clone()).chain(unwritten).for_each(|it| self.warn(it));
        self.alerts.iter().for_each(|alerts| alerts.observe(&report, level));

        let is_first = self.incidents.is_none();
        let incidents = self.incidents.get_or_insert_default();
        let events = incidents.observe(&report, level);
        self.metrics.observe(&title, &report, incidents.has_drift(), started.elapsed(), self.alerts.clone());
        if is_first && events.is_empty() {
            (self.watcher.tell)(News::Unchanged(&title));
        }
        events.into_iter().for_each(|event| (self.watcher.tell)(News::Event(&Alert::new(event, &title), &report)));
        match (incidents.has_drift(), report.errors.is_empty()) {
            (true, _) => Verdict::Failed,
            (_, true) => Verdict::Passed,
            _ => Verdict::Unchecked,
        }
    }

    fn warn(&mut self, trouble: String) {
        const REMEMBERED: usize = 100;
        if !self.trouble.contains(&trouble) {
            (self.watcher.warn)(&format!("{}: {trouble}", self.server.title()));
            self.trouble.insert(0, trouble);
            self.trouble.truncate(REMEMBERED);
        }
    }
}
