//! Everything that can be asked of the engine, and what it answers.

use crate::model::agent::consolidation::Archived;
use crate::model::evolve::backtest::NewBacktest;
use crate::model::run::landing::MergeFacts;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::base::Timestamp;
use crate::base::access::{Principal, Role};
use crate::base::failure::FailureCode;
use crate::base::ids::{ApprovalId, CallId, KeyId, RevisionId, TaskId, TenantId, WorkerId};
use crate::base::money::Usd;
use crate::base::names::{ImageId, Name, RepoName, ScheduleName};
use crate::model::agent::Agent;
use crate::model::agent::memory::{NewNote, NoteName};
use crate::model::evolve::bank::NewRound;
use crate::model::evolve::fork::{Inheritance, NewFork};
use crate::model::evolve::goal::Goal;
use crate::model::run::NewRun;
use crate::model::run::pull::PullFacts;
use crate::model::run::source::Arrival;
use crate::model::task::approval::Choice;
use crate::model::task::session::NewSession;
use crate::model::team::squad::Bundle;
use crate::model::tenant::Terms;
use crate::model::tenant::settings::Settings;
use crate::model::tenant::stop::Flip;
use crate::model::workflow::{Blueprint, Launch};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::host::Attempt;
use crate::protocol::report::{Exit, Report};
use crate::protocol::requests::{Handover, NewDispatch, NewTask, TaskEdit};
use crate::protocol::webhook::{Delivery, DeliveryAttempt};

#[derive(Debug, Clone)]
pub enum Command {
    Operator { tenant: Name, command: OperatorCommand },
    User { tenant: TenantId, by: Principal, command: UserCommand },
    System { tenant: TenantId, command: SystemCommand },
}

#[derive(Debug, Clone)]
pub enum OperatorCommand {
    CreateTenant {
        terms: Terms,
        admin_key_hash: String,
        agents: Arc<[(Name, Arc<Agent>)]>,
    },
    SetTerms {
        terms: Terms,
        version: u32,
    },
    IssueAdminKey {
        hash: String,
    },
    /// It replaces the last.
    IssueWorkerKey {
        hash: String,
    },
    DeleteTenant,
}

#[derive(Debug, Clone)]
pub enum UserCommand {
    SetSettings {
        settings: Box<Settings>,
        version: u32,
    },
    CreateKey {
        name: String,
        role: Role,
        hash: String,
    },
    RevokeKey(KeyId),
    /// Ends the caller's own session, whose token lasts until that Unix time.
    SignOut {
        session: String,
        expires: i64,
    },
    /// All that this user of the OIDC issuer has now.
    RevokeTokens(String),
    /// All of them or none. Each is a change of the settings or of a definition.
    Together(Vec<UserCommand>),
    Define {
        name: DefinitionName,
        body: Definition,
        if_version: Option<u32>,
    },
    Undefine {
        name: DefinitionName,
        if_version: Option<u32>,
    },
    FileTask(Box<NewTask>),
    Steer {
        task: TaskId,
        steering: Steering,
    },
    Decide {
        approval: ApprovalId,
        choice: Choice,
        comment: Option<String>,
        /// For a workflow's gate.
        payload: Option<Value>,
    },
    StoreWorkflow {
        blueprint: Arc<Blueprint>,
        if_version: Option<u32>,
    },
    RunWorkflow(Box<NewWorkflowRun>),
    InstallSquad {
        bundle: Arc<Bundle>,
        if_version: Option<u32>,
    },
    Dispatch {
        squad: Name,
        workflow: String,
        order: Box<NewDispatch>,
    },
    PauseSchedule {
        name: ScheduleName,
        is_paused: bool,
    },
    RunSchedule(ScheduleName),
    SaveNote(NewNote),
    /// Each with the text that the archive has of it.
    RestoreNotes(Vec<(Archived, String)>),
    Onboard(Name),
    DeleteNote {
        name: NoteName,
        if_version: Option<u32>,
    },
    Fork {
        new: NewFork,
        inheritance: Arc<Inheritance>,
    },
    RunGoal(Name),
    /// One that is not kept.
    RunGoalOnce(Box<Goal>),
    StopEvolve(Flip),
    StartBacktest(Box<NewBacktest>),
    /// `failures` are the agent's recent ones, each with its cause.
    StartRound {
        agent: Name,
        new: NewRound,
        failures: Vec<(FailureCode, String)>,
    },
    ProposeVersion {
        agent: Name,
        version: u32,
    },
    RollBack(Name),
    OpenSession(Box<NewSession>),
    AddTurn {
        session: TaskId,
        text: String,
        images: Vec<ImageId>,
    },
    NoteExport(TaskId),
    SubmitTicket(Box<NewRun>),
    CheckRepo(RepoName, crate::model::run::repo::RepoCheck),
    /// Says what an unconfirmed call really cost.
    SettleCall {
        task: TaskId,
        call: CallId,
        cost: Usd,
        comment: Option<String>,
    },
    Stop(Flip),
    /// Changes nothing. It carries an idempotency key for an answer that the gateway makes alone.
    Remember,
}

#[derive(Debug, Clone)]
pub enum Steering {
    Edit { edit: Box<TaskEdit>, if_version: Option<u32> },
    Comment { body: String, images: Vec<ImageId> },
    Cancel,
    Pause,
    Resume(Handover),
    Reopen(Handover),
    CancelRun,
    RetryRun { comment: Option<String>, budget: Option<Usd> },
    CancelWorkflowRun,
    CancelTurn,
    RetryWorkflowRun { budget: Option<Usd> },
}

#[derive(Debug, Clone)]
pub struct NewWorkflowRun {
    pub workflow: Name,
    pub revision: RevisionId,
    pub launch: Launch,
    pub metadata: Map<String, Value>,
}

#[derive(Debug, Clone)]
pub enum SystemCommand {
    /// Hands a queued task to a worker.
    /// With no worker named, the server does the work itself.
    Start(TaskId, Option<WorkerId>),
    Report {
        report: Arc<Report>,
        pressure: Option<Pressure>,
    },
    /// Its job has begun or ceased to wait for a slot.
    Waiting(Attempt, bool),
    WorkerLeft {
        attempt: Attempt,
        exit: Exit,
        draining: bool,
    },
    /// Queues again what a shutdown or a crash stopped, or leaves that to people.
    Restart {
        by_hand: bool,
    },
    /// Tells a tenant of the operator's stop switch.
    ServerStopFlipped,
    /// Tells a tenant that the data folder's stop file has come or gone.
    StopFileChanged,
    Delivered {
        delivery: Box<Delivery>,
        attempt: DeliveryAttempt,
    },
    Arrived(Box<Arrival>),
    /// A reading of a run's pull request, begun while its `since` was that.
    PullRead {
        run: TaskId,
        since: Timestamp,
        /// Or why the forge refuses to give them.
        facts: Result<PullFacts, String>,
    },
    /// A reading of the CI on a merge that the server made.
    MergeRead {
        watch: TaskId,
        facts: Result<MergeFacts, String>,
    },
    /// The repository's default branch has a new tip.
    BranchMoved(RepoName),
    /// Fires the earliest timer, if it is due.
    Tick,
}

/// Why the engine would like a worker back at the next step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pressure {
    Draining,
    /// Its remote worker is shutting down, and another can go on at once.
    WorkerDraining,
    AnotherTenantWaits,
}
