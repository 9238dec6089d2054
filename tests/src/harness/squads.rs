//! Bundles, teams of agents, and what their models say.

use std::collections::BTreeMap;
use std::path::Path;

use flate2::write::GzEncoder;

use super::*;

const BOARD_TOOLS: [&str; 8] = [
    "list_tasks",
    "get_task",
    "list_events",
    "create_task",
    "update_task_status",
    "add_task_comment",
    "complete_task",
    "fail_task",
];

pub fn delegate(to: &str, title: &str) -> Step {
    call("create_task", json!({"assigned_to": to, "title": title}))
}

pub fn ask(question: &str) -> Step {
    call("update_task_status", json!({"status": "needs_input", "blocked_on": question}))
}

/// Of the task that a tool's result says was filed.
pub fn id_in(result: &str) -> &str {
    &result.split_once("Filed task ").unwrap().1[..36]
}

#[derive(Clone)]
pub struct Bundle(pub BTreeMap<String, Vec<u8>>);

impl Bundle {
    /// The squad `crew`, whose agents `scout` and `scribe` have a skill and one workflow between them.
    pub fn crew() -> Self {
        let inputs = json!({"place": "a name", "since": "ISO date (optional)", "depth": {"type": "enum", "enum": [1, 2], "default": 1}});
        let workflow = json!({"id": "crew.survey", "summary": "Survey a place.", "outcome": "A count of trees.", "agent": "scout", "inputs": inputs});
        let manifest = json!({
            "name": "crew", "version": "1.0.0", "description": "é".repeat(200), "author": "a", "agents": ["scout", "scribe"],
            "skills": ["skills/counting.md"], "workflows": [workflow],
        });
        let mut bundle = Self(BTreeMap::new())
            .with("manifest.json", format!("{manifest:#}"))
            .with("SQUAD.md", "---\na: b\n---\nThe page")
            .with("ONBOARD.md", "Steps");
        for id in ["scout", "scribe"] {
            bundle = bundle
                .with(&format!("agents/{id}/agent.json"), json!({"id": id, "description": id}))
                .with(&format!("agents/{id}/IDENTITY.md"), format!("You are {id}."))
                .with(&format!("agents/{id}/SOUL.md"), "Be\nbrief.");
        }
        bundle.with("MEMORY.md", "First note").with(
            "skills/counting.md",
            "---\nname: count\ndescription: How to count: slowly\n---\nUse your fingers.",
        )
    }

    pub fn with(mut self, path: &str, content: impl ToString) -> Self {
        self.0.insert(path.to_owned(), content.to_string().into());
        self
    }

    pub fn changed(self, path: &str, change: impl FnOnce(&mut Value)) -> Self {
        let mut document = serde_json::from_slice(&self.0[path]).unwrap();
        change(&mut document);
        self.with(path, format!("{document:#}"))
    }

    /// With the job `rounds`, which is due at midnight on New Year's Day.
    pub fn with_job(self, fields: Value) -> Self {
        let job = json!({"id": "rounds", "schedule": {"kind": "cron", "expr": "0 0 1 1 *", "tz": "UTC"}});
        self.with("crons/jobs.json", json!({"version": 1, "jobs": [job.and(fields)]}))
    }

    pub fn with_rounds(self) -> Self {
        self.with_job(
            json!({"sessionTarget": "scout", "payload": {"kind": "systemEvent", "text": "Do the rounds"}}),
        )
    }

    /// Each file's path is written as it is, after `prefix`. `more` adds entries of its own.
    pub fn archive(&self, prefix: &str, more: impl FnOnce(&mut tar::Builder<GzEncoder<Vec<u8>>>)) -> Vec<u8> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for (path, bytes) in &self.0 {
            let (mut header, path) = (tar::Header::new_old(), format!("{prefix}{path}"));
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            archive.append(&header, &bytes[..]).unwrap();
        }
        more(&mut archive);
        archive.into_inner().unwrap().finish().unwrap()
    }

    pub fn write_to(&self, folder: &Path) {
        for (path, bytes) in &self.0 {
            std::fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.join(path), bytes).unwrap();
        }
    }
}

impl Team {
    pub async fn install_archive(&self, archive: Vec<u8>) -> Answer {
        self.send(
            self.request(Method::POST, "/v1/squads").header("content-type", "application/gzip").body(archive),
        )
        .await
    }

    pub async fn install(&self, bundle: &Bundle) -> Answer {
        self.install_archive(bundle.archive("", |_| {})).await
    }

    pub async fn survey(&self, more: Value) -> Answer {
        self.post(
            "/v1/squads/crew/workflows/crew.survey/dispatch",
            json!({"inputs": {"place": "Oslo"}}).and(more),
        )
        .await
    }

    /// An agent with the board tools, whose prompt is "You are ID."
    pub async fn hire(&self, id: &str, fields: Value) {
        self.put(
            &format!("/v1/agents/{id}"),
            json!({"system_prompt": format!("You are {id}."), "tools": BOARD_TOOLS}).and(fields),
        )
        .await
        .ok();
    }

    pub async fn give(&self, agent: &str, title: &str) -> Value {
        self.file(json!({"title": title, "assigned_to": agent})).await
    }

    /// Oldest first.
    pub async fn children(&self, task: &Value) -> Value {
        self.all(&format!("/v1/tasks?parent_id={}", task.id())).await.items().iter().rev().cloned().collect()
    }

    /// A webhook to a new site.
    pub async fn channel(&self, id: &str, fields: Value) -> Site {
        let site = Site::start(|_| ()).await;
        self.put("/v1/secrets/channel", json!({"value": SIGNING_KEY})).await.ok();
        self.put(
            &format!("/v1/webhooks/{id}"),
            json!({"url": site.url, "types": ["stop.*"], "secret": "channel"}).and(fields),
        )
        .await
        .ok();
        site
    }
}

impl Yard {
    /// Kills the server and starts it again as if the schedule's slot had passed meanwhile. Returns the task that it files.
    pub async fn miss_a_slot(&mut self, team: &Team, schedule: &str) -> Value {
        let seen = team.get("/v1/events?limit=1").await.ok()["as_of_seq"].number();
        self.sql(&format!(
            "UPDATE definitions SET body = jsonb_set(body::jsonb, '{{schedule,next_at}}', to_jsonb(now() - interval '1 minute'))::json
             WHERE kind = 'schedule' AND name = '{schedule}' AND body -> 'schedule' ->> 'next_at' IS NOT NULL"
        ));
        self.crash_and_restart().await;
        let mut socket = team.socket(&format!("after={seen}&types=schedule.*")).await;
        let fired = super::soon("the schedule", socket.until(|it| it["data"]["schedule"] == schedule)).await;
        assert_eq!(fired["type"], "schedule.fired", "{fired}");
        json!({"id": fired["task_id"]})
    }
}
