//! One server in a folder of its own. When it is dropped, the invariants are checked.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::team::has_ended;
use super::{Api, Database, Json, Model, Origin, Team, eventually};

pub const OPERATOR_KEY: &str = "an-operator-key-that-is-long-enough";

pub fn binary() -> PathBuf {
    let built = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("taskyard");
    let path = std::env::var_os("TASKYARD_BINARY").map_or_else(built, PathBuf::from);
    assert!(path.exists(), "the binary is not built; run these tests with scripts/test");
    path
}

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Yard {
    pub model: Model,
    /// Written to the config file at each start. Null is no file.
    pub config: Value,
    pub env: Vec<(&'static str, String)>,
    pub arguments: Vec<String>,
    pub listen: String,
    pub program: PathBuf,
    pub user: Option<u32>,
    pub data: PathBuf,
    /// Without one, the server runs a private Postgres.
    pub database: Option<Arc<Database>>,
    folder: TempDir,
    server: Option<Child>,
    url: Arc<Mutex<String>>,
    teams: Mutex<Vec<Team>>,
    first_month: String,
}

impl Yard {
    pub async fn start() -> Self {
        Self::start_with(json!({})).await
    }

    /// With these sections of the config file.
    pub async fn start_with(sections: Value) -> Self {
        let mut yard = Self::prepare().await;
        yard.config = yard.config.and(sections);
        yard.boot().await;
        yard
    }

    /// With a private Postgres, which a test may kill or look into.
    pub async fn start_alone() -> Self {
        let mut yard = Self::prepare_alone().await;
        yard.boot().await;
        yard
    }

    /// Not yet started, for a test to change. Its data folder does not exist.
    pub async fn prepare() -> Self {
        let mut yard = Self::prepare_alone().await;
        yard.database = Some(Arc::new(Database::new().await));
        yard
    }

    /// As [`Self::prepare`], for a server that is to make its own Postgres.
    pub async fn prepare_alone() -> Self {
        let (model, folder) = (Model::start().await, TempDir::with_prefix("yard-").unwrap());
        let provider = |protocol: &str| {
            let models =
                json!({"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10, "context_tokens": 128_000}});
            json!({"protocol": protocol, "base_url": format!("{}/v1", model.url), "api_key_env": "MODEL_KEY", "models": models})
        };
        let mut providers = json!({"chat": provider("openai-chat"), "responses": provider("openai-responses"), "anthropic": provider("anthropic")});
        providers["chat"]["default_model"] = "m".into();
        Self {
            config: json!({"providers": providers}),
            env: vec![
                ("TASKYARD_OPERATOR_KEY", OPERATOR_KEY.into()),
                ("MODEL_KEY", "canary-model-key".into()),
            ],
            arguments: Vec::new(),
            listen: "127.0.0.1:0".to_owned(),
            program: binary(),
            user: None,
            data: folder.path().join("data"),
            database: None,
            model,
            folder,
            server: None,
            url: Arc::default(),
            teams: Mutex::default(),
            first_month: this_month(),
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The binary, with this yard's data folder and none of the developer's own keys.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        let inherited = ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited)
            .envs(self.database.iter().map(|database| ("DATABASE_URL", database.url())))
            .envs(self.env.iter().cloned())
            .env("TASKYARD_DATA_DIR", &self.data);
        command.args(arguments).current_dir(self.folder()).stdin(Stdio::null());
        self.user.into_iter().for_each(|user| _ = command.uid(user).gid(user));
        command
    }

    pub fn serve_command(&self) -> Command {
        let mut serve = self.command(&["serve", "--listen", &self.listen, "--json"]);
        if !self.config.is_null() {
            fs::write(self.folder().join("config.yaml"), self.config.to_string()).unwrap();
            serve.args(["--config", "config.yaml"]);
        }
        serve.args(&self.arguments);
        serve
    }

    pub async fn boot(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder().join("server.log")).unwrap();
        let server =
            self.server.insert(self.serve_command().stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let stdout = std::io::BufReader::new(server.stdout.take().unwrap());
        let line = tokio::task::spawn_blocking(|| std::io::BufRead::lines(stdout).next()).await.unwrap();
        let started: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        *self.url.lock().unwrap() = started["url"]
            .as_str()
            .unwrap_or_else(|| panic!("the server did not start: {started}"))
            .to_owned();
    }

    /// Starts the server with its workspaces on a small disk of their own. Returns where this process sees that disk.
    #[cfg(target_os = "linux")]
    pub async fn boot_on_a_small_disk(&mut self) -> PathBuf {
        let (tenants, wrapper) = (self.data.join("tenants"), self.folder().join("on-a-small-disk"));
        fs::create_dir_all(&tenants).unwrap();
        let inside =
            format!(r#"mount -t tmpfs -o size=32m small {tenants:?} && exec {:?} "$@""#, self.program);
        super::write_script(
            &wrapper,
            &format!(
                r#"exec unshare $([ $(id -u) = 0 ] || echo --map-root-user) --mount sh -c '{inside}' sh "$@""#
            ),
        );
        self.program = wrapper;
        self.boot().await;
        format!("/proc/{}/root{}", self.server.as_ref().unwrap().id(), tenants.display()).into()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.server.as_ref().unwrap().id().cast_signed())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// Waits for the server to exit, and returns its code.
    pub async fn exited(&mut self) -> Option<i32> {
        let mut server = self.server.take().unwrap();
        let status =
            super::soon("the server to exit", tokio::task::spawn_blocking(move || server.wait())).await;
        // Until Postgres has noticed, the next server would find the lease held.
        if let Some(database) = self.database.as_ref().filter(|database| Arc::strong_count(database) == 1) {
            database.disconnect_all().await;
        }
        status.unwrap().unwrap().code()
    }

    pub async fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.exited().await;
    }

    pub async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert_eq!(self.exited().await, Some(0));
    }

    pub async fn crash_and_restart(&mut self) {
        self.kill().await;
        self.boot().await;
    }

    /// The server starts it again.
    pub fn kill_postgres(&self) {
        let pid = fs::read_to_string(self.data.join("postgres/data/postmaster.pid")).unwrap();
        kill(Pid::from_raw(pid.lines().next().unwrap().parse().unwrap()), Signal::SIGKILL).unwrap();
    }

    /// The most memory that the server has had, in MiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.server.as_ref().unwrap().id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }

    pub async fn readiness_becomes(&self, status: u16) {
        eventually("the server's readiness", async || self.api("").get("/readyz").await.status == status)
            .await;
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder().join("server.log")).unwrap_or_default()
    }

    pub fn api(&self, key: &str) -> Api {
        Api::new(Arc::clone(&self.url), key)
    }

    pub fn operator(&self) -> Api {
        self.api(OPERATOR_KEY)
    }

    pub async fn tenant(&self) -> Team {
        let id = format!("team-{}", self.teams.lock().unwrap().len());
        let tenant = self
            .operator()
            .post("/v1/tenants", json!({"id": id, "local_paths": [self.folder().join("origins")]}))
            .await
            .is(201);
        self.adopt(&id, tenant["admin_key"].text())
    }

    /// One whose URLs may lead to this test's own listeners.
    pub async fn tenant_with_loopback(&self) -> Team {
        let team = self.tenant().await;
        self.set_terms(&team, json!({"private_ranges": ["127.0.0.1/32", "::1/128"]})).await;
        team
    }

    pub async fn set_terms(&self, team: &Team, terms: Value) {
        self.operator().patch(&format!("/v1/tenants/{}", team.id), terms).await.ok();
    }

    /// The tenant that the CLI uses.
    pub fn default_tenant(&self) -> Team {
        self.adopt("default", fs::read_to_string(self.data.join("default.key")).unwrap().trim())
    }

    pub fn adopt(&self, id: &str, key: &str) -> Team {
        let team = Team { id: id.to_owned(), api: self.api(key) };
        self.teams.lock().unwrap().push(team.clone());
        team
    }

    pub fn origin(&self) -> Origin {
        Origin::create(self.folder().join("origins/api"))
    }

    /// A tenant that works on a local repository, with agents who do well.
    pub async fn with_repo() -> (Self, Origin, Team) {
        let yard = Self::start().await;
        let origin = yard.origin();
        let team = yard.tenant().await.working_on(&origin).await;
        yard.model.script_a_good_run();
        (yard, origin, team)
    }

    /// The folders that agents have worked in, oldest first.
    pub fn workspaces(&self) -> Vec<PathBuf> {
        let inside =
            |folder: PathBuf| folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut all: Vec<_> =
            inside(self.data.join("tenants")).flat_map(|tenant| inside(tenant.join("workspaces"))).collect();
        all.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        all
    }

    /// Waits until a command has made this file in a workspace.
    pub async fn file_appears(&self, name: &str) -> PathBuf {
        let find =
            || self.workspaces().into_iter().map(|folder| folder.join(name)).find(|file| file.exists());
        eventually(name, async || find().is_some()).await;
        find().unwrap()
    }

    /// Runs SQL on its database, for what no route shows or does.
    pub fn sql(&self, sql: &str) -> String {
        self.postgres("psql", &["-XAt", "-c", sql, &self.database_url()])
    }

    /// Runs one of Postgres's programs.
    pub fn postgres(&self, program: &str, arguments: &[&str]) -> String {
        let programs = store::cluster::Programs::for_cluster(&self.data.join("postgres")).unwrap();
        let said = Command::new(programs.folder.join(program)).args(arguments).output().unwrap();
        assert!(said.status.success(), "{}", String::from_utf8_lossy(&said.stderr));
        String::from_utf8(said.stdout).unwrap().trim().to_owned()
    }

    pub fn database_url(&self) -> String {
        if let Some(database) = &self.database {
            return database.url();
        }
        let password = fs::read_to_string(self.data.join("postgres.key")).unwrap();
        format!(
            "postgres://taskyard:{}@localhost/postgres?host={}",
            password.trim(),
            self.data.join("postgres").display()
        )
    }
}

fn this_month() -> String {
    chrono::Utc::now().format("%Y-%m").to_string()
}

async fn check_invariants(team: &Team, first_month: &str) {
    // Its key may have been revoked on purpose.
    if team.get("/v1/budget").await.status != 200 {
        return;
    }
    let events = team.all("/v1/events?limit=500").await;
    let first =
        if team.get("/v1/events?after=0").await.status == 410 { events[0]["seq"].number() } else { 1 };
    assert!(events.items().iter().zip(first..).all(|(event, seq)| event["seq"] == seq), "the feed has a gap");
    // A cancelled call's hold is closed a moment after the cancel.
    eventually("ended tasks to hold no money, and the month to equal its tasks", async || {
        let (tasks, month) = (team.all("/v1/tasks?limit=500").await, team.get("/v1/budget").await.ok());
        let roots = || tasks.items().iter().filter(|task| task["parent_id"].is_null());
        let sum = |field: &str| roots().map(|task| task[field].as_u64().unwrap()).sum::<u64>();
        // A test that has run into a new month has spent in two.
        let periods = if this_month() == first_month { json!([month]) } else { team.all("/v1/spend").await };
        let booked = |field: &str| periods.items().iter().map(|period| period[field].number()).sum::<u64>();
        tasks.items().iter().all(|task| !has_ended(task) || task["held_microcents"] == 0)
            && booked("spent_microcents") == sum("cost_microcents")
            && booked("unconfirmed_microcents") == sum("unconfirmed_microcents")
    })
    .await;
}

impl Drop for Yard {
    fn drop(&mut self) {
        let (teams, first_month) = (self.teams.lock().unwrap().clone(), self.first_month.clone());
        let check = move || {
            let runtime = super::cluster::runtime();
            teams.iter().for_each(|team| runtime.block_on(check_invariants(team, &first_month)));
        };
        let has_failed = std::thread::panicking();
        let holds = has_failed || self.server.is_none() || std::thread::spawn(check).join().is_ok();
        if let Some(mut server) = self.server.take() {
            _ = (server.kill(), server.wait());
        }
        // Postgres follows its server out, and frees this lock when it has gone.
        _ = File::open(self.data.join("postgres")).and_then(|folder| folder.lock());
        let log = self.log();
        if has_failed || !holds {
            eprintln!(
                "The server's log ends:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(3000))..]
            );
        }
        assert!(holds, "an invariant does not hold");
        assert!(has_failed || !log.contains("panicked"), "the server panicked:\n{log}");
    }
}
