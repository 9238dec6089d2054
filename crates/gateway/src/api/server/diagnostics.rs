//! The checks behind `taskyard doctor`. Each tries the real thing, and each failure has a remedy.

use std::sync::Arc;
use std::time::Duration;

use domain::State;
use domain::base::failure::FailureCode;
use domain::model::agent::transcript::{Message, Source};
use domain::model::task::Lane;
use engine::PoolStatus;
use llm::{Model, Prompt, ToolSpec, Unusable};
use sandbox::{Backend, Sandbox};
use serde_json::json;
use store::Store;
use store::cluster::OLDEST_MAJOR;
use workspace::OLDEST_GIT;

use crate::views::{Finding, Health};

/// The default agents' prompts and tools, a few files, and room for a reply.
const LEAST_CONTEXT_TOKENS: u32 = 32_000;
/// A local model may have to be loaded first.
const PROBE_TIMEOUT: Duration = Duration::from_secs(180);

impl Finding {
    pub fn ok(check: &str, detail: impl ToString) -> Self {
        Self { check: check.to_owned(), status: Health::Ok, detail: detail.to_string(), remedy: None }
    }

    pub fn warning(check: &str, detail: impl ToString, remedy: &str) -> Self {
        Self { status: Health::Warning, remedy: Some(remedy.to_owned()), ..Self::ok(check, detail) }
    }

    pub fn failed(check: &str, detail: impl ToString, remedy: &str) -> Self {
        Self { status: Health::Failed, ..Self::warning(check, detail, remedy) }
    }
}

pub(crate) fn workers(pools: &[PoolStatus], state: &State) -> Finding {
    const CHECK: &str = "workers";
    const REMEDY: &str =
        "Start a `taskyard worker` with the labels that they need; `taskyard workers` lists those there are.";

    let offers: Vec<_> = pools.iter().filter(|pool| pool.is_connected).map(|pool| &pool.offer).collect();
    if offers.is_empty() {
        return Finding::warning(
            CHECK,
            "none takes work",
            "Start a `taskyard worker`, or set `workers.on_server`.",
        );
    }
    let unfit = state.tenants_with_backlog().find_map(|tenant_state| {
        let queued = [Lane::Agents, Lane::Jobs].into_iter().flat_map(|lane| tenant_state.queued(lane));
        let mut rows_to_load =
            queued.flat_map(|id| tenant_state.task(id)).map(|task| tenant_state.worker_labels(&task));
        let labels = rows_to_load
            .find(|labels| !offers.iter().any(|offer| offer.fits(&tenant_state.tenant, labels)))?;
        Some(format!(
            "none fits tasks of `{}` that ask for the labels {}",
            tenant_state.tenant.slug,
            json!(labels)
        ))
    });
    unfit.map_or_else(
        || Finding::ok(CHECK, format!("{} taking work", offers.len())),
        |detail| Finding::warning(CHECK, detail, REMEDY),
    )
}

pub const UNREACHABLE_DATABASE: &str = "Check that Postgres is running and that DATABASE_URL is right.";

pub async fn database(store: &Store) -> Finding {
    const CHECK: &str = "database";
    match store.health().await {
        Err(error) => Finding::failed(CHECK, error, UNREACHABLE_DATABASE),
        Ok(found) if found.major < OLDEST_MAJOR.cast_signed() => Finding::failed(
            CHECK,
            format!("PostgreSQL {}", found.version),
            &format!("Upgrade to PostgreSQL {OLDEST_MAJOR} or later."),
        ),
        Ok(found) if !found.syncs_to_disk => Finding::failed(
            CHECK,
            "fsync is off, so a power cut can lose acknowledged writes",
            "Set `fsync = on` in postgresql.conf.",
        ),
        Ok(found) => Finding::ok(CHECK, format!("PostgreSQL {}", found.version)),
    }
}

/// Everything but the database.
pub async fn machine_and_model(sandbox: &Sandbox, model: Result<Model, Unusable>) -> Vec<Finding> {
    let mut findings = vec![git().await, confinement(sandbox)];
    match model {
        Ok(model) => findings.extend([tool_call(&model).await, context_window(&model).await]),
        Err(unusable) => {
            findings.push(Finding::failed("model", "no model can be asked", &unusable.to_string()))
        }
    }
    findings
}

async fn git() -> Finding {
    const CHECK: &str = "git";
    let (major, minor) = OLDEST_GIT;
    let remedy = format!("Install git {major}.{minor} or later, such as with `apt-get install git`.");
    match workspace::git_version().await {
        Err(error) => Finding::failed(CHECK, error, &remedy),
        Ok(found) if found < OLDEST_GIT => Finding::warning(
            CHECK,
            format!("git {}.{} can use local repositories only, and cannot merge subtasks", found.0, found.1),
            &remedy,
        ),
        Ok((major, minor)) => Finding::ok(CHECK, format!("git {major}.{minor}")),
    }
}

fn confinement(sandbox: &Sandbox) -> Finding {
    const CHECK: &str = "sandbox";
    const BUBBLEWRAP: &str = "Install bubblewrap (`apt-get install bubblewrap`) and allow user namespaces.";
    match sandbox.backend() {
        Ok(Backend::Bubblewrap) => {
            Finding::ok(CHECK, "bubblewrap: commands have their own files, network and processes")
        }
        Ok(Backend::Landlock) => Finding::warning(
            CHECK,
            format!(
                "Landlock with seccomp: commands cannot read or write outside, or open sockets, but can see other \
                 processes and change the mode of files that the server's user owns{}",
                sandbox.passed_over().map(|cause| format!(" ({cause})")).unwrap_or_default()
            ),
            BUBBLEWRAP,
        ),
        Ok(Backend::None) => Finding::warning(
            CHECK,
            "none: commands can do all that the server's user can",
            "Remove `sandbox.backend: none` from the config file.",
        ),
        Err(error) if cfg!(target_os = "linux") => Finding::failed(CHECK, error, BUBBLEWRAP),
        Err(_) => Finding::failed(
            CHECK,
            "commands can be confined on Linux only",
            "Run the server in a container: `docker compose up` in Taskyard's source folder.",
        ),
    }
}

async fn tool_call(model: &Model) -> Finding {
    const CHECK: &str = "model";
    let parameters =
        json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]});
    let tool = ToolSpec {
        name: "run_command".to_owned(),
        description: "Run a shell command.".to_owned(),
        parameters,
    };
    let messages = [
        Message::System { content: "You use tools.".to_owned() },
        Message::told(Source::Brief, "Run the command ls.".to_owned()),
    ];
    let request = model.prepare(&Prompt {
        messages: &messages.map(Arc::new),
        tools: &[&tool],
        max_tokens: 1024,
        reasoning_effort: None,
        cache_key: "doctor",
        without_reasoning: false,
        images: &[],
        without_images: false,
        continues: None,
    });
    let (name, _slot) = (&model.name, model.slots().take(None).await);
    match model.send(request, tokio::time::sleep(PROBE_TIMEOUT), |_| {}).await.outcome {
        Ok(reply) if reply.calls().all(|call| call.name != tool.name) => Finding::failed(
            CHECK,
            format!("{name} answered, but did not call the tool that it was asked to"),
            "Choose a model that supports tools. llama.cpp needs `--jinja`, and vLLM `--enable-auto-tool-choice`.",
        ),
        Ok(reply) if reply.usage.is_none() => Finding::warning(
            CHECK,
            format!(
                "{name} made a tool call, but reported no usage, so each call counts at its worst-case price"
            ),
            "Use a server that honours `stream_options.include_usage`.",
        ),
        Ok(_) => Finding::ok(CHECK, format!("{name} made a tool call")),
        Err(error) => {
            let remedy = match error.failure.code {
                FailureCode::ProviderAuth => {
                    "Check the provider's key. For a cloud without one, check this machine's credentials and their rights."
                }
                FailureCode::ProviderQuota => "Add credit, or raise the spending limit, with the provider.",
                FailureCode::ProviderRateLimit => "Try again in a minute.",
                FailureCode::ProviderUnavailable => {
                    "Check that the provider is up and that its address is right."
                }
                _ => {
                    "Check the model's name, and the provider's `protocol` and `base_url`. With Ollama, pull the model first."
                }
            };
            Finding::failed(CHECK, format!("{name} at {}: {}", model.origin(), error.failure), remedy)
        }
    }
}

async fn context_window(model: &Model) -> Finding {
    const CHECK: &str = "context";
    let tokens = match model.context_tokens() {
        Some(known) => Some(known),
        None => model.loaded_context_tokens().await,
    };
    match tokens {
        Some(tokens @ LEAST_CONTEXT_TOKENS..) => Finding::ok(CHECK, format!("{tokens} tokens")),
        Some(tokens) => Finding::failed(
            CHECK,
            format!("a window of {tokens} tokens is too small; agents need {LEAST_CONTEXT_TOKENS}"),
            "Choose a model with a larger window. Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or llama.cpp with `-c 32768`.",
        ),
        None => Finding::warning(
            CHECK,
            format!("the window of {} is unknown; agents need {LEAST_CONTEXT_TOKENS} tokens", model.name),
            "Check the window that the model's server was started with. A config file can state it as `context_tokens`.",
        ),
    }
}
