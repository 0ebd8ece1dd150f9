//! Contract testing: what a server lists and how it answers, recorded once and compared ever after.

mod baseline;
mod catalog;
mod coverage;
mod diff;
mod exchange;
mod explore;
mod gate;
mod impact;
pub(crate) mod lint;
mod mock;
mod policy;
mod record;
mod reply;
pub(crate) mod rules;

pub(crate) use self::baseline::Baseline;
pub(crate) use self::catalog::{Catalog, name_of};
pub(crate) use self::coverage::Coverage;
pub(crate) use self::exchange::MatchMode;
pub(crate) use self::explore::{Exploration, Explorer};
pub(crate) use self::gate::{Gate, Work};
pub(crate) use self::mock::Mock;
pub(crate) use self::policy::{apply_policy, check_policy};
pub(crate) use self::record::Recorder;
pub(crate) use self::reply::{expectation, is_error};
