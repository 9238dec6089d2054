//! The commands that manage tenants, keys, secrets, repositories and sources.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use domain::base::names::{HostPattern, Name, RepoName, SecretName};
use uuid::Uuid;

#[derive(Subcommand)]
pub enum TenantAction {
    /// List tenants, with this month's spend (the default)
    List,
    /// Create a tenant and print its admin key
    Create {
        id: Name,
        #[command(flatten)]
        terms: Terms,
    },
    /// Change a tenant's ceilings. A list that is given replaces the old one
    Update {
        id: Name,
        #[command(flatten)]
        terms: Terms,
    },
    /// Refuse a tenant's keys and stop its work
    Suspend { id: Name },
    /// Lift a suspension
    Resume { id: Name },
    /// Make a new admin key for a tenant
    Key { id: Name },
    /// Make the key for workers that take only a tenant's work; it replaces the last
    WorkerKey { id: Name },
    /// Delete a tenant and all that it has
    Delete {
        id: Name,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Terms {
    #[arg(long)]
    pub name: Option<String>,
    #[arg(long, value_name = "USD")]
    pub max_monthly_usd: Option<f64>,
    #[arg(long, value_name = "N")]
    pub max_workers: Option<u32>,
    #[arg(long, value_name = "N")]
    pub max_queued_tasks: Option<u32>,
    #[arg(long, value_name = "N")]
    pub max_requests_per_second: Option<u32>,
    #[arg(long, value_name = "N")]
    pub max_sockets: Option<u32>,
    /// A folder beneath which its repositories may be paths; may be repeated
    #[arg(long, value_name = "DIR")]
    pub local_path: Vec<PathBuf>,
    /// A private range that its URLs may reach; may be repeated
    #[arg(long, value_name = "CIDR")]
    pub private_range: Vec<String>,
}

#[derive(Subcommand)]
pub enum KeyAction {
    /// List keys (the default)
    List,
    /// Make a key and print it, once
    Create {
        name: String,
        #[arg(long, value_parser = ["intake", "viewer", "member", "approver", "admin"])]
        role: String,
    },
    /// Revoke a key and its tokens
    Revoke { id: Uuid },
    /// End every token of a user of single sign-on
    SignOut {
        /// Their `sub`, or their verified email address
        user: String,
    },
}

#[derive(Subcommand)]
pub enum SecretAction {
    /// List the secrets' names (the default)
    List,
    /// Store a secret, read from standard input so that it stays out of the shell's history
    Set {
        name: SecretName,
        /// Send it only to this host; may be repeated
        #[arg(long)]
        host: Vec<String>,
        /// It is a setting that agents may read, such as a domain name
        #[arg(long)]
        plain: bool,
    },
    /// Delete a secret
    Delete { name: SecretName },
}

#[derive(Subcommand)]
pub enum RepoAction {
    /// List the repositories (the default)
    List,
    /// Prove clone, push rights, setup and a green baseline. No model is called
    Check {
        /// [default: all of them]
        #[arg(value_name = "OWNER/NAME")]
        name: Option<RepoName>,
        /// Lets this one install reach any host that the egress guard admits, to name all that it needs
        #[arg(long)]
        find_hosts: bool,
    },
    /// Let a repository's setup commands and its developer reach these hosts
    Allow {
        #[arg(value_name = "OWNER/NAME")]
        name: RepoName,
        #[arg(required = true)]
        hosts: Vec<HostPattern>,
    },
}

#[derive(Subcommand)]
pub enum SourceAction {
    /// List the sources (the default)
    List,
    /// Make a source, and print its address, the events to tick and the token's scopes. `apply` takes more fields
    Create(NewSource),
    /// Print how to set up a source's webhook
    Show { id: Name },
    /// Print the manifest from which Slack makes the app for a source of this id, which need not exist yet
    Manifest { id: Name },
    /// List the latest deliveries, and why each was acted on or ignored
    Deliveries { id: Name },
    /// Delete a source
    Delete { id: Name },
}

#[derive(Args)]
pub struct NewSource {
    pub id: Name,
    #[arg(long, value_parser = ["github", "gitlab", "gitea", "linear", "jira", "slack"])]
    pub kind: String,
    /// Adding this label to a ticket starts a run [default: taskyard]
    #[arg(long)]
    pub label: Option<String>,
    /// For Slack: who a user is, such as U012AB3CD=kim:approver; may be repeated
    #[arg(long, value_name = "MEMBER_ID=NAME:ROLE")]
    pub person: Vec<String>,
    /// Where its tickets are worked on [default: the repository that each payload names]
    #[arg(long, value_name = "OWNER/NAME")]
    pub repo: Option<RepoName>,
    /// The stored secret that its webhooks are signed with [default: one is made, and printed once]
    #[arg(long, value_name = "NAME")]
    pub secret: Option<SecretName>,
    /// Ask the forge this often, for a server that it cannot reach
    #[arg(long, value_name = "SECONDS")]
    pub poll: Option<u32>,
    /// For Linear, Jira and Slack: the stored secret with which the status comment is written
    #[arg(long, value_name = "NAME")]
    pub token_secret: Option<SecretName>,
    /// For Jira: the site, such as https://acme.atlassian.net
    #[arg(long, value_name = "URL")]
    pub api_url: Option<String>,
}

#[derive(clap::Args)]
pub struct Apply {
    /// The file, or - for standard input
    #[arg(long, short)]
    pub file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Also delete what the file's sections leave out
    #[arg(long)]
    pub prune: bool,
}
