//! The people and programs that use the servers.

use std::sync::Arc;

use domain::Command;
use domain::base::access::{Actor, Principal, Role};
use domain::base::ids::{TaskId, TenantId};
use domain::model::task::approval::Choice;
use domain::model::tenant::stop::Flip;
use domain::model::workflow::{Blueprint, Graph, WorkflowRun};
use domain::protocol::command::{NewWorkflowRun, OperatorCommand, Steering, UserCommand};
use domain::protocol::definition::{Definition, DefinitionName};
use domain::protocol::requests::Handover;
use domain::state::answer::Answer;
use futures_util::future::join_all;
use serde_json::{Value, json};
use taskyard_engine::{Error, Idempotency, Reply};
use tokio::sync::broadcast::error::RecvError;

use crate::server::Cluster;
use crate::worker::{DELEGATE, READ};
use crate::world::World;

const CLIENTS: usize = 3;
const MOVES: usize = 14;
const REPO: &str = "a/b";

fn user(tenant: TenantId, command: UserCommand) -> Command {
    Command::User { tenant, by: Principal { actor: Actor::operator(), role: Role::Admin }, command }
}

/// Sends it until it is answered. Returns the task's id, if it filed one.
async fn send(world: &World, cluster: &Cluster, command: Command, key: Option<&str>) -> Option<TaskId> {
    let id_in = |answer: &Answer| match answer {
        Answer::Task { task, .. } | Answer::WorkflowRun(WorkflowRun { task, .. }) => Some(task.id),
        _ => None,
    };
    loop {
        let remember = Box::new(move |answer: &Answer| json!(id_in(answer)).to_string());
        let idempotency =
            key.map(|key| Idempotency { key: key.to_owned(), fingerprint: String::new(), remember });
        match cluster.engine().submit(command.clone(), 0, idempotency).await {
            Ok(Reply::Fresh(answer)) => return id_in(&answer),
            Ok(Reply::Strays(_)) => unreachable!("no pool joins"),
            Ok(Reply::Repeat(answer)) => {
                world.lock().count("repeats");
                return serde_json::from_str(&answer).unwrap();
            }
            Err(Error::Refused(_)) => return None,
            Err(_) => world.dawdle(500).await,
        }
    }
}

async fn set_settings(world: &World, cluster: &Cluster, tenant: TenantId, patch: Value) {
    let current = world.lock().disk.rows.tenants[&tenant].settings.clone();
    let mut settings = json!(current.value);
    patch.as_object().unwrap().iter().for_each(|(section, value)| settings[section] = value.clone());
    let command = UserCommand::SetSettings {
        settings: serde_json::from_value(settings).unwrap(),
        version: current.version,
    };
    send(world, cluster, user(tenant, command), None).await;
}

fn usd(microcents: u64) -> f64 {
    microcents as f64 / 1e8
}

pub async fn set_up(world: &World, cluster: &Cluster) -> Vec<TenantId> {
    let agent = json!({"system_prompt": "p", "tools": ["run_command", DELEGATE, READ], "allowed_command_globs": ["*"]});
    for name in ["one", "two"] {
        let names = ["assistant", "helper", "planner", "developer", "reviewer"];
        let agents =
            names.map(|name| (name.parse().unwrap(), serde_json::from_value(agent.clone()).unwrap())).into();
        let command =
            OperatorCommand::CreateTenant { terms: Default::default(), admin_key_hash: name.into(), agents };
        send(world, cluster, Command::Operator { tenant: name.parse().unwrap(), command }, None).await;
    }
    let tenants: Vec<TenantId> = world.lock().disk.rows.tenants.keys().copied().collect();
    for (tenant, level) in tenants.iter().zip(["semi", "supervised"]) {
        let budget = json!({
            "total_monthly": usd(world.pick(&[150, 400, 2000])),
            "per_agent_daily_limit": world.pick(&[None, Some(usd(300))]),
            "per_task_limit": usd(world.pick(&[100, 300])),
            "on_exceed": world.pick(&["fail", "pause_for_approval"]),
        });
        let timeout = world.pick(&[json!({}), json!({"policy": "deny", "timeout_seconds": 3})]);
        let limits = json!({"timeout_seconds": world.pick(&[4, 3600])});
        let loops = json!({"enabled": true, "allowed_repos": [REPO]});
        let settings = json!({"budget": budget, "autonomy": {"level": level}, "approval_timeout": timeout, "task_defaults": limits, "loop_engineering": loops});
        set_settings(world, cluster, *tenant, settings).await;
        let repo = serde_json::from_value(json!({"url": "/origin", "verify": ["test"]})).unwrap();
        let (name, body) = (DefinitionName::Repo(REPO.parse().unwrap()), Definition::Repo(repo));
        for command in [
            UserCommand::Define { name, body, if_version: None },
            UserCommand::StoreWorkflow { blueprint: diamond(), if_version: None },
        ] {
            send(world, cluster, user(*tenant, command), None).await;
        }
    }
    tenants
}

/// An agent and a gate side by side, between two jobs.
fn diamond() -> Arc<Blueprint> {
    let job = |id: &str| json!({"id": id, "type": "transform", "transform": ""});
    let nodes = json!([
        job("first"),
        {"id": "agent", "type": "agent", "agent_ref": "assistant", "prompt_template": ""},
        {"id": "gate", "type": "human_gate", "gate_type": "approval"},
        job("last"),
    ]);
    let workflow = json!({"id": "w", "max_parallel": 2, "trigger": {"type": "manual"}, "inputs": [], "context": [], "agents": {}, "edges": [], "nodes": nodes});
    let graph =
        Graph::new(vec![[].into(), [0].into(), [0].into(), [1, 2].into()], vec![[].into(); 4]).unwrap();
    Arc::new(Blueprint { source: String::new(), workflow: serde_json::from_value(workflow).unwrap(), graph })
}

pub async fn use_hard(world: &World, cluster: &Cluster, tenants: &[TenantId]) {
    let client = async |name: usize| {
        for number in 0..MOVES {
            world.dawdle(2000).await;
            make_a_move(world, cluster, world.pick(tenants), &format!("{name}.{number}")).await;
        }
    };
    tokio::select! {
        biased;
        _ = join_all((0..CLIENTS).map(client)) => {}
        _ = join_all(tenants.iter().map(|tenant| follow(world, cluster, *tenant))) => {}
    }
}

async fn make_a_move(world: &World, cluster: &Cluster, tenant: TenantId, key: &str) {
    // Of any tenant, so that some moves reach across the wall.
    let tasks: Vec<TaskId> = world.lock().disk.rows.tasks.keys().copied().collect();
    let task = (!tasks.is_empty()).then(|| world.pick(&tasks));
    let pending =
        world.lock().disk.rows.approvals.values().find(|it| it.decided_at.is_none()).map(|it| it.id);
    let steering = [Steering::Cancel, Steering::Pause, Steering::Resume(Handover::default())];
    let flip = world.pick(&[Flip::On { reason: None }, Flip::Off, Flip::Off]);
    let command = match (world.below(20), task, pending) {
        (0..8, _, Some(approval)) => {
            let choice = world.pick(&[Choice::Approve, Choice::Approve, Choice::Reject]);
            UserCommand::Decide { approval, choice, comment: None, payload: None }
        }
        (8..11, Some(task), _) => UserCommand::Steer { task, steering: world.pick(&steering) },
        (11, ..) if world.below(2) == 0 => UserCommand::Stop(flip),
        (11, ..) => return drop(cluster.engine().stop_server(flip).await),
        (12..14, ..) => {
            let ticket = json!({"repo": REPO, "ticket": {"id": key, "title": key}});
            UserCommand::SubmitTicket(serde_json::from_value(ticket).unwrap())
        }
        (14..16, ..) => {
            let (_, stored) =
                world.lock().disk.rows.revisions.iter().find(|(of, _)| *of == tenant).unwrap().clone();
            let (workflow, metadata) = (&stored.blueprint.workflow, Default::default());
            let launch = workflow.launch(&metadata).unwrap();
            UserCommand::RunWorkflow(Box::new(NewWorkflowRun {
                workflow: workflow.id.clone(),
                revision: stored.id,
                launch,
                metadata,
            }))
        }
        _ => {
            let related = || task.filter(|_| world.below(6) == 0);
            let new =
                json!({"title": key, "parent_id": related(), "dependencies": Vec::from_iter(related())});
            UserCommand::FileTask(serde_json::from_value(new).unwrap())
        }
    };
    let is_filing = matches!(
        command,
        UserCommand::FileTask(_) | UserCommand::SubmitTicket(_) | UserCommand::RunWorkflow(_)
    );
    if let Some(id) = send(world, cluster, user(tenant, command), Some(key)).await {
        let mut facts = world.lock();
        let stored = facts.disk.rows.tasks.get(&id).expect("an acknowledged write is not on disk");
        assert_eq!(stored.tenant_id, tenant, "a tenant reached another's task");
        facts.acknowledged.extend(is_filing.then(|| (key.to_owned(), id)));
    }
}

/// Whatever is announced has been committed, and comes in order.
async fn follow(world: &World, cluster: &Cluster, tenant: TenantId) {
    loop {
        let engine = cluster.engine();
        let (mut events, mut last) = (engine.feed().subscribe(tenant, false).events, None);
        drop(engine);
        loop {
            let event = match events.recv().await {
                Ok(event) => event,
                Err(RecvError::Closed | RecvError::Lagged(_)) => break,
            };
            assert!(last.replace(event.seq) < Some(event.seq), "the feed went backwards");
            let stored = world.lock().disk.events[&tenant].get(event.seq as usize - 1).cloned();
            assert!(
                stored.is_some_and(|stored| Arc::ptr_eq(&stored, &event)),
                "an event was sent and not stored"
            );
        }
    }
}

/// Clears every obstacle that is a person's to clear, until nothing is live.
pub async fn see_everything_through(world: &World, cluster: &Cluster, tenants: &[TenantId]) {
    cluster.replace_drained();
    while cluster.engine().stop_server(Flip::Off).await.is_err() {
        world.dawdle(500).await;
    }
    for tenant in tenants {
        send(world, cluster, user(*tenant, UserCommand::Stop(Flip::Off)), None).await;
        set_settings(world, cluster, *tenant, json!({"budget": {"total_monthly": 1, "per_task_limit": 1}}))
            .await;
    }
    while world.lock().disk.rows.tasks.values().any(|task| !task.status.has_ended())
        && !world.lock().has_panicked
    {
        let live = world.lock().disk.live();
        for approval in live.approvals {
            let command = UserCommand::Decide {
                approval: approval.id,
                choice: Choice::Approve,
                comment: None,
                payload: None,
            };
            send(world, cluster, user(approval.tenant_id, command), None).await;
        }
        for task in live.tasks.into_iter().filter(|task| task.progress.paused) {
            let command =
                UserCommand::Steer { task: task.id, steering: Steering::Resume(Handover::default()) };
            send(world, cluster, user(task.tenant_id, command), None).await;
        }
        world.dawdle(4000).await;
    }
}
