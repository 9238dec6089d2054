//! All that passes between the server and a worker. These are plain values, so that a worker
//! can as well be another process.

use crate::base::access::ActorKind;
use crate::model::agent::image::links_in;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::base::ids::{CallId, TaskId, TenantId};
use crate::base::names::RepoName;
use crate::base::names::{ImageId, Name};
use crate::model::agent::Agent;
use crate::model::agent::executor::Executor;
use crate::model::agent::grants::Grants;
use crate::model::agent::image::Image;
use crate::model::agent::memory::{CorePolicy, Note};
use crate::model::agent::transcript::Message;
use crate::model::evolve::bank::Case;
use crate::model::run::repo::Repo;
use crate::model::task::verdict::Verdict;
use crate::model::task::{Brief, Comment, Task};
use crate::model::tenant::Tenant;
use crate::model::workflow::NodeJob;
use crate::protocol::archive::{self, Holding};
use crate::protocol::credentials::{Connection, GitCredentials, HttpGrant, OwnProvider, SlackGrant};
use crate::protocol::lookup::Lookup;
use crate::protocol::report::{Exit, Report};
use std::collections::BTreeSet;

/// One go of one worker at a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attempt {
    pub tenant: TenantId,
    pub task: TaskId,
    pub number: u32,
}

/// What the engine tells the pool, after the commit that justifies it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Start(Box<Job>),
    /// Stop now, and report what had started.
    Interrupt(Attempt),
    /// The run has ended, so its worktrees can go.
    Tidy(TenantId, TaskId),
    /// A repository has been removed, so its folders can go.
    Sweep(TenantId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub attempt: Attempt,
    pub task: Arc<Task>,
    pub tenant: Arc<Tenant>,
    /// Of a task that has an agent, as they were at the start. The engine rules on each call anew.
    pub grants: Option<Grants>,
    pub node: Option<NodeJob>,
    pub policies: Vec<Arc<CorePolicy>>,
    pub executor: Option<Arc<Executor>>,
    /// That it checks.
    pub case: Option<Arc<Case>>,
    /// The children whose changes it takes in before it goes on.
    pub unmerged: Vec<Arc<Task>>,
    pub repo: Option<Arc<Repo>>,
    /// The run that the task is a stage of.
    pub run: Option<Arc<Task>>,
    /// Its dependencies and children, whose results it is given.
    pub prior: Vec<TaskId>,
    /// Whether so much of the month is used that the tenant's `downgrade_map` applies.
    pub is_thrifty: bool,
    /// Saves a read when the engine had it at hand, which it does for a task that starts as it is filed.
    pub brief: Option<Arc<Brief>>,
}

impl Job {
    /// Like [`TaskTexts::links`].
    pub fn links_in(&self, comment: &Comment) -> Vec<String> {
        let is_a_persons = matches!(comment.author.kind, ActorKind::Key | ActorKind::User);
        let is_followed = is_a_persons && (self.run.is_some() || self.task.progress.slack.is_some());
        links_in(&comment.body).filter(|_| is_followed).collect()
    }

    /// Whether it could come to call this provider, as that agent.
    pub fn may_ask(&self, agent: &Agent, provider: &Name) -> bool {
        let settings = &self.tenant.settings.value;
        let firsts = [
            self.task.progress.model.clone(),
            agent.choose_model(settings, None),
            agent.downgrade(settings, None),
        ];
        firsts.iter().flatten().chain(agent.fallbacks(settings)).any(|model| model.provider == *provider)
    }

    pub fn may_read(&self, holding: &Holding) -> bool {
        match holding {
            Holding::Mirror(_) => self.may_write(holding),
            Holding::Workspace(id) => {
                let others = self
                    .unmerged
                    .iter()
                    .map(|child| child.workspace.id)
                    .chain(self.task.workspace.original().map(|it| it.id));
                others.chain([self.task.workspace.id]).any(|known| known == *id)
            }
        }
    }

    pub fn may_write(&self, holding: &Holding) -> bool {
        match holding {
            Holding::Mirror(repo) => self.task.workspace.repo.as_ref() == Some(repo),
            Holding::Workspace(id) => self.task.workspace.id == *id,
        }
    }
}

/// The texts from which a task's first message is written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskTexts {
    pub brief: Arc<Brief>,
    /// Of the run or the session that the task is a part of.
    pub run_brief: Option<Brief>,
    pub run_comments: Vec<Comment>,
    /// Of the task's dependencies and children.
    pub results: Vec<PriorResult>,
    /// The agent's first note, and what earlier runs learned about the repository.
    pub notes: Vec<Note>,
}

impl TaskTexts {
    /// To the images that people have put in the ticket or in Slack. No address that a model wrote is among them.
    pub fn links(&self, job: &Job) -> Vec<String> {
        let ticket = self.run_brief.as_ref().and_then(|run| run.ticket.as_ref());
        let from_slack = job.task.progress.slack.as_ref().map(|_| self.brief.description.as_str());
        let in_texts = ticket.iter().flat_map(|ticket| ticket.texts()).chain(from_slack).flat_map(links_in);
        let attached = ticket.iter().flat_map(|ticket| &ticket.attachments).cloned();
        in_texts.chain(attached).chain(self.run_comments.iter().flat_map(|it| job.links_in(it))).collect()
    }

    /// A session keeps the prompt and the models that it began with. Its grants are the agent's of today.
    pub fn agent(&self, granted: &Agent) -> Agent {
        let Some(first) = self.run_brief.as_ref().and_then(|session| session.agent.as_deref()) else {
            return granted.clone();
        };
        let Agent { system_prompt, provider, model, fallback_chain, output_schema, .. } = first.clone();
        Agent { system_prompt, provider, model, fallback_chain, output_schema, ..granted.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub struct PriorResult {
    pub title: String,
    pub result: String,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum HostError {
    /// Asking again may work.
    #[error("the server cannot answer right now")]
    Unavailable,
    #[error("{0}")]
    Refused(String),
    /// The forge that the server had to ask is away.
    #[error("{0}")]
    Away(String),
    /// For a pack.
    #[error("{0}")]
    NoRoom(String),
}

/// What may stay of a tenant's on a machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Keeping {
    /// For unused workspaces.
    pub idle_limit: Duration,
    pub repos: BTreeSet<RepoName>,
}

/// What is being written.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stream {
    Reply(CallId),
    /// The output of a repository's `setup` and `verify` commands.
    Checks,
}

/// A worker's only way to the server.
#[async_trait]
pub trait Host: Send + Sync {
    async fn report(&self, report: Arc<Report>) -> Result<Verdict, HostError>;

    /// The last call for an attempt. It frees the worker's place.
    async fn leave(&self, attempt: Attempt, exit: Exit);

    /// Streams text that is not stored.
    fn stream(&self, job: &Job, source: Stream, text: &str);

    async fn texts(&self, job: &Job) -> Result<TaskTexts, HostError>;

    async fn transcript(&self, job: &Job) -> Result<Vec<Arc<Message>>, HostError>;

    async fn comments(&self, job: &Job, after: u32) -> Result<Vec<Comment>, HostError>;

    /// `None` if retention has taken it.
    async fn image(&self, job: &Job, id: &ImageId) -> Result<Option<Image>, HostError>;

    /// It comes before the report that names the image.
    async fn keep_image(&self, job: &Job, image: &Image) -> Result<(), HostError>;

    /// Downloads and keeps the image at one of the [`TaskTexts::links`], or of those in a later comment. The server
    /// does it, since it may take the ticket system's token.
    async fn attachment(&self, job: &Job, link: &str) -> Result<ImageId, HostError>;

    /// For the thread that the job posts in.
    async fn slack_grant(&self, job: &Job) -> Result<SlackGrant, HostError>;

    /// Those that the job's repository has. An App's token is made now.
    async fn git_credentials(&self, job: &Job) -> Result<GitCredentials, HostError>;

    /// To the system that a ticket update is for, or else to the forge of the job's repository.
    async fn connection(&self, job: &Job) -> Result<Connection, HostError>;

    /// If not, its worktrees may be removed.
    async fn is_live(&self, tenant: TenantId, task: TaskId) -> Result<bool, HostError>;

    /// `None` if nothing of the tenant's may stay on this machine.
    async fn keeping(&self, tenant: TenantId) -> Result<Option<Keeping>, HostError>;

    /// Waits for one of the provider's `max_concurrent` on the server, whose count is that of all machines.
    async fn take_slot(&self, job: &Job, provider: &Name) -> Result<(), HostError>;

    async fn free_slot(&self, job: &Job);

    /// The task's clock stands while its job waits for a slot of any kind.
    async fn set_waiting(&self, job: &Job, is_waiting: bool) -> Result<(), HostError>;

    /// Of the job's own repository and workspaces.
    async fn archive(
        &self,
        job: &Job,
        holding: &Holding,
        request: &archive::Request,
    ) -> Result<archive::Response, HostError>;

    /// `None` if the tenant has no provider of that name, and the worker knows the operator's.
    async fn own_provider(&self, job: &Job, name: &Name) -> Result<Option<OwnProvider>, HostError>;

    /// Under the agent's grants as they are now.
    async fn http_grant(&self, job: &Job, url: &Url) -> Result<HttpGrant, HostError>;

    /// For the `url` that the job's server of this name has.
    async fn mcp_grant(&self, job: &Job, server: &Name) -> Result<HttpGrant, HostError>;

    /// For the job's `web_search` setting.
    async fn search_grant(&self, job: &Job) -> Result<HttpGrant, HostError>;

    /// Within what the job's agent may see now.
    async fn look_up(&self, job: &Job, lookup: &Lookup) -> Result<Value, HostError>;

    /// Takes every secret out of a text. The server does it, so a worker need not know them all.
    async fn redact(&self, job: &Job, text: &str) -> Result<String, HostError>;
}
