//! A timer that files a task.

use chrono::{SubsecRound, TimeDelta};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::Cron;
use croner::parser::{CronParser, Year};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::ids::TaskId;
use crate::base::input::{head, suggestion};
use crate::base::money::Microcents;
use crate::base::names::{Name, SecretName};
use crate::base::refusal::Refusal;
use crate::model::team::squad::TaskTemplate;
use crate::model::workflow::Launch;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub cadence: Cadence,
    #[serde(rename = "errand")]
    pub work: ScheduledWork,
    pub owner: Option<Owner>,
    pub is_paused: bool,
    /// It moves on in the commit that files the slot's task, so a slot fires once. `None` while it is paused or held.
    pub next_at: Option<Timestamp>,
    /// While this lives, slots are skipped.
    pub last_task: Option<TaskId>,
}

impl Schedule {
    pub fn new(cadence: Cadence, work: ScheduledWork, owner: Option<Owner>) -> Self {
        Self { cadence, work, owner, is_paused: false, next_at: None, last_task: None }
    }

    /// It is held while one of these is missing.
    pub fn secrets(&self) -> &[SecretName] {
        if let ScheduledWork::Task(template) = &self.work { &template.secrets } else { &[] }
    }
}

/// It goes when its owner does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Squad(Name),
    Agent(Name),
}

/// What a schedule files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduledWork {
    Workflow {
        id: Name,
        launch: Launch,
    },
    Task(Box<TaskTemplate>),
    Heartbeat {
        agent: Name,
        /// Whether a person has changed its notes or its wiki since its last wake.
        has_news: bool,
    },
    Digest(Roundup),
    Consolidation,
    /// The next due goal.
    Goal,
}

/// The routine work that has ended since the last digest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roundup {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unusual: Vec<String>,
    pub lines: Vec<String>,
    /// Past the lines that a digest has room for.
    pub unlisted: u32,
    /// That had nothing to report.
    pub quiet: u32,
    pub failed: u32,
    pub cost: Microcents,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cadence {
    Cron(Timetable),
    EverySeconds(u32),
}

impl Cadence {
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Cron(timetable) => timetable.next_after(time),
            Self::EverySeconds(seconds) => {
                Some(time.trunc_subsecs(0) + TimeDelta::seconds((*seconds).into()))
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Timetable {
    pub cron: String,
    pub timezone: String,
}

impl Timetable {
    /// A time that a clock change skips comes at the end of the gap, and one that it repeats comes once.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let local = time.trunc_subsecs(0).with_timezone(&self.zone().ok()?);
        Some(parse(&self.cron).ok()?.find_next_occurrence(&local, false).ok()?.to_utc())
    }

    /// `section` is the setting that holds it.
    pub(crate) fn check(&self, section: &str) -> Result<(), Refusal> {
        self.check_cron().map_err(|fault| Refusal::invalid(&format!("{section}.cron"), fault))?;
        self.zone().map(drop).map_err(|fault| Refusal::invalid(&format!("{section}.timezone"), fault))
    }

    pub fn check_cron(&self) -> Result<(), String> {
        match parse(&self.cron)?.find_next_occurrence(&Timestamp::UNIX_EPOCH, false) {
            Ok(_) => Ok(()),
            Err(_) => Err("no date ever matches it".to_owned()),
        }
    }

    pub fn zone(&self) -> Result<Tz, String> {
        self.timezone.parse().map_err(|_| {
            let nearest = suggestion(&self.timezone, TZ_VARIANTS.iter().map(|zone| zone.name()));
            let hint = if nearest.starts_with("did") { &nearest } else { "use one such as `Europe/Berlin`" };
            format!("{:?} is not an IANA time zone; {hint}", head(&self.timezone, 100))
        })
    }
}

fn parse(line: &str) -> Result<Cron, String> {
    let parser = CronParser::builder().year(Year::Disallowed).build();
    parser.parse(line).map_err(|fault| format!("not a cron line such as `0 9 * * MON`: {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(cron: &str, from: &str) -> Vec<String> {
        let timetable = Timetable { cron: cron.to_owned(), timezone: "Europe/Berlin".to_owned() };
        let slots = std::iter::successors(from.parse().ok(), |slot| timetable.next_after(*slot));
        slots.skip(1).take(3).map(|slot| slot.format("%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_daily_slot_comes_once_on_the_days_that_the_clocks_change() {
        assert_eq!(slots("30 2 * * *", "2026-03-28T00:00:00Z"), ["28 01:30", "29 01:00", "30 00:30"]);
        assert_eq!(slots("30 2 * * *", "2026-10-24T00:00:00Z"), ["24 00:30", "25 00:30", "26 01:30"]);
    }

    #[test]
    fn a_late_tick_inside_the_repeated_hour_does_not_bring_its_slot_again() {
        assert_eq!(slots("30 2 * * *", "2026-10-25T01:10:00Z")[0], "26 01:30");
    }
}
