//! A release server on a fresh Postgres that outlives it, with one tenant.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use store::cluster::Cluster;
use tempfile::TempDir;

use crate::stub::{ORDINARY, Stub};

const OPERATOR_KEY: &str = "an-operator-key-that-is-long-enough";

pub struct Rig {
    pub stub: Arc<Stub>,
    pub url: String,
    pub key: String,
    server: Option<Child>,
    http: reqwest::Client,
    cluster: Option<Cluster>,
    folder: TempDir,
}

impl Rig {
    /// Only budgets, quotas, `max_concurrent` and `max_tool_rounds` differ from the defaults.
    pub async fn start(max_concurrent: u32) -> Self {
        let (folder, (stub, base_url)) =
            (TempDir::with_prefix("taskyard-bench-").unwrap(), Stub::start().await);
        let models = json!({"stub": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10}});
        let providers = json!({"stub": {"protocol": "openai-chat", "base_url": base_url, "models": models}});
        let config = json!({"providers": providers, "workers": {"max_concurrent": max_concurrent}});
        fs::write(folder.path().join("config.yaml"), config.to_string()).unwrap();
        let cluster = Some(Cluster::start(&folder.path().join("postgres"), "password").await.unwrap());
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut rig =
            Self { stub, url: String::new(), key: String::new(), server: None, http, cluster, folder };
        rig.boot().await;

        rig.key = rig.add_tenant("bench").await;
        rig
    }

    /// Returns its key.
    pub async fn add_tenant(&self, id: &str) -> String {
        let terms = json!({"id": id, "max_queued_tasks": 1_000_000, "max_requests_per_second": 1_000_000, "local_paths": [self.folder.path()]});
        let key = self.send_as(OPERATOR_KEY, Method::POST, "/v1/tenants", terms).await["admin_key"].take();
        let key = key.as_str().unwrap();
        self.send_as(key, Method::PATCH, "/v1/settings", json!({"budget": {"total_monthly": 1_000_000}}))
            .await;
        let prompt = "You are a careful assistant. Use the tools to answer.";
        let agent = json!({"system_prompt": prompt, "tools": ["list_directory"], "max_tool_rounds": 1000});
        self.send_as(key, Method::PUT, "/v1/agents/assistant", agent).await;
        key.to_owned()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Returns once it is ready.
    pub async fn boot(&mut self) {
        let binary = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("taskyard");
        let database = format!(
            "postgres://taskyard:password@localhost/postgres?host={}",
            self.path("postgres").display()
        );
        let mut serve = Command::new(binary);
        serve.args([
            "serve",
            "--json",
            "--listen",
            "127.0.0.1:0",
            "--config",
            "config.yaml",
            "--data-dir",
            "data",
        ]);
        serve
            .current_dir(self.folder.path())
            .env("DATABASE_URL", database)
            .env("TASKYARD_OPERATOR_KEY", OPERATOR_KEY);
        let log = File::create(self.path("server.log")).unwrap();
        let stdout =
            self.server.insert(serve.stdout(Stdio::piped()).stderr(log).spawn().unwrap()).stdout.take();
        let line =
            tokio::task::spawn_blocking(|| BufReader::new(stdout.unwrap()).lines().next()).await.unwrap();
        self.url = serde_json::from_str::<Value>(&line.unwrap().unwrap()).unwrap()["url"]
            .as_str()
            .unwrap()
            .to_owned();
        self.get("/readyz").await;
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            _ = (server.kill(), server.wait());
        }
    }

    pub async fn finish(mut self) {
        self.kill();
        self.cluster.take().unwrap().stop().await;
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> Value {
        self.send_as(&self.key, method, path, body).await
    }

    pub fn request(&self, key: &str, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(key)
    }

    pub async fn send_as(&self, key: &str, method: Method, path: &str, body: Value) -> Value {
        let response = self.request(key, method, path).json(&body).send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
        response.json().await.unwrap()
    }

    pub async fn get(&self, path: &str) -> String {
        let key = if path == "/metrics" { OPERATOR_KEY } else { &self.key };
        let response = self.http.get(format!("{}{path}", self.url)).bearer_auth(key).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    }

    pub async fn file(&self, task: Value) -> Value {
        self.send(Method::POST, "/v1/tasks", task).await
    }

    /// Returns how many replies it took.
    pub async fn complete(&self, title: &str) -> u64 {
        let task = self.send(Method::POST, "/v1/tasks?wait=60", json!({"title": title})).await;
        assert!(task["status"] == "completed" && task["cost_microcents"] != 0, "{task}");
        task["turns"].as_u64().unwrap()
    }

    /// Five model calls and four tool calls.
    pub async fn run(&self) {
        assert_eq!(self.complete(ORDINARY).await, 5);
    }

    /// Of one series.
    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.get("/metrics").await;
        text.lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '))
            .map_or(0.0, |value| value.parse().unwrap())
    }

    /// Returns the first value of the last row, if that is a `float8`.
    pub async fn sql(&self, sql: impl Into<String>) -> f64 {
        let mut connection = self.cluster.as_ref().unwrap().address().connect().await.unwrap();
        let rows = sqlx::raw_sql(AssertSqlSafe(sql.into())).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        rows.last().and_then(|row| sqlx::Row::try_get(row, 0).ok()).unwrap_or(f64::NAN)
    }

    /// `VmRSS` is the server's resident memory, and `VmHWM` the most that it has been.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = fs::read_to_string(self.process().join("status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>().unwrap() / 1024.0
    }

    /// So far, of the server, of Postgres's live processes, and of this program.
    pub fn cpu_ms(&self) -> [f64; 3] {
        let of = |process: &Path| {
            let stat = fs::read_to_string(process.join("stat")).unwrap_or_default();
            let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
            ticks.map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum::<f64>()
        };
        let notes = fs::read_to_string(self.path("postgres/data/postmaster.pid")).unwrap();
        let postmaster = notes.lines().next().unwrap();
        let children = fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children")).unwrap();
        let postgres = children.split_whitespace().map(|pid| of(&Path::new("/proc").join(pid))).sum();
        [of(&self.process()), postgres, of(Path::new("/proc/self"))]
    }

    fn process(&self) -> PathBuf {
        Path::new("/proc").join(self.server.as_ref().unwrap().id().to_string())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.kill();
    }
}
