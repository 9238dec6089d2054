//! Running `setup` once for all who need it, apart from any job, and keeping what it made as a layer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use domain::base::ids::{TenantId, WorkspaceId};
use domain::base::names::ObjectId;
use domain::model::task::workspace::{Files as Recorded, Workspace as Place};
use parking_lot::Mutex;
use sandbox::{Access, Bounds, Spec, Touched};
use slots::Waits;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use super::{CHECKOUT, Content, Files, GIT, HOME, Layer, ROOT, SetUp, staleness};
use crate::mounts::Mounted;
use crate::{CHECK_TIME, Environment, Error, Network, Ran, Workspace, Workspaces};

const BOUNDS: Bounds = Bounds { time: CHECK_TIME, output_bytes: 4 << 20 };
/// Of its output, for those who watch it.
const MAX_LOG_BYTES: usize = 1 << 20;
/// Copies from the home `$1` where package managers keep downloads, and nothing that they have installed.
const LOAD_DOWNLOADS: &str = r#"
    cd "$1"
    for folder in .cache .npm .cargo/registry .cargo/git .yarn/berry/cache .bun/install/cache .local/share/pnpm/store \
        .m2/repository .gradle/caches .gradle/wrapper .nuget/packages go/pkg/mod; do
        [ -d "$folder" ] && [ ! -e "$HOME/$folder" ] || continue
        mkdir -p "$(dirname "$HOME/$folder")"
        cp -a "$folder" "$HOME/$folder.part" && mv "$HOME/$folder.part" "$HOME/$folder"
    done
    # Maven keeps what it has built among its downloads.
    find "$HOME/.m2" -name maven-metadata-local.xml | while IFS= read -r mark; do rm -rf "${mark%/*}"; done"#;

#[derive(Clone)]
pub struct Build(Arc<Progress>);

struct Progress {
    log: Mutex<Vec<u8>>,
    /// `None` if it could not be run to its end.
    outcome: SetOnce<Option<Arc<Built>>>,
    waiting: AtomicUsize,
    /// Its own, for slots.
    waits: Waits,
    stop: CancellationToken,
}

pub struct Built {
    pub tree: ObjectId,
    /// The commands up to the first that failed.
    pub ran: Vec<Ran>,
    /// So that it is not evicted before its first use.
    _layer: Option<Arc<Layer>>,
}

impl Build {
    /// Its output so far, from the byte `start`.
    pub fn log(&self, start: usize) -> Vec<u8> {
        self.0.log.lock().get(start..).unwrap_or_default().to_vec()
    }

    /// A job that is stopped takes the build with it, unless another waits for it.
    pub async fn wait(&self, stop: &CancellationToken, waits: &Waits) -> Option<Arc<Built>> {
        self.0.waiting.fetch_add(1, Ordering::Relaxed);
        let outcome = tokio::select! {
            outcome = stop.run_until_cancelled(self.0.outcome.wait()) => outcome,
            never = waits.follow(&self.0.waits) => match never {},
        };
        self.0.waiting.fetch_sub(1, Ordering::Relaxed);
        if outcome.is_none() {
            self.stop_unless_awaited();
        }
        outcome?.clone()
    }

    fn stop_unless_awaited(&self) {
        if self.0.waiting.load(Ordering::Relaxed) == 0 {
            self.0.stop.cancel();
        }
    }

    fn note(&self, output: &[u8]) {
        let mut log = self.0.log.lock();
        let room = MAX_LOG_BYTES.saturating_sub(log.len());
        log.extend(&output[..room.min(output.len())]);
    }
}

impl Workspaces {
    /// A workspace of no task, whose folders are to become a layer.
    pub(super) async fn maker(
        &self,
        tenant: TenantId,
        environment: &Arc<Environment>,
        (commit, tree): (&ObjectId, &ObjectId),
        is_sealed: bool,
    ) -> Result<Workspace<'_>, Error> {
        let files =
            Recorded { base: Some(commit.clone()), snapshot: Some(tree.clone()), ..Recorded::default() };
        let place = Place {
            repo: Some(environment.name.clone()),
            files,
            sealed_at: is_sealed.then(|| commit.clone()),
            ..Place::empty(WorkspaceId(uuid::Uuid::now_v7()))
        };
        let mut maker = self.open(tenant, &place);
        (maker.environment, maker.is_maker) = (Some(Arc::clone(environment)), true);
        maker.create_git_folder().await?;
        Ok(maker)
    }
}

impl Workspace<'_> {
    /// Joins the build for that commit, or starts it on the layer `files`.
    pub(super) fn build(
        &self,
        key: String,
        files: Arc<Layer>,
        (commit, tree): (&ObjectId, &ObjectId),
        stop: &CancellationToken,
    ) -> Result<Build, Error> {
        let (name, mut builds) = ((self.tenant, format!("{key} {commit}")), self.all.layers.builds.lock());
        if let Some(build) = builds.get(&name) {
            return Ok(build.clone());
        }
        let (log, waiting, waits) = Default::default();
        let build = Build(Arc::new(Progress {
            log,
            outcome: SetOnce::new(),
            waiting,
            waits,
            stop: CancellationToken::new(),
        }));
        let all = Workspaces { waits: build.0.waits.clone(), ..self.all.clone() };
        let (environment, ours) = (Arc::clone(self.environment()?), build.clone());
        let (commit, tree, starters_stop) = (commit.clone(), tree.clone(), stop.clone());
        let is_sealed = self.sealed_at.is_some();
        builds.insert(name.clone(), build.clone());
        tokio::spawn(async move {
            let work = async {
                let mut maker = all.maker(name.0, &environment, (&commit, &tree), is_sealed).await?;
                let built = Box::pin(maker.set_up_layer(key, files, &ours)).await;
                maker.remove().await.and(built)
            };
            let abandoning = async {
                starters_stop.cancelled().await;
                ours.stop_unless_awaited();
                std::future::pending().await
            };
            let built: Result<Built, Error> =
                tokio::select! { built = work => built, never = abandoning => never };
            let built = built.inspect_err(|error| tracing::warn!(%error, "cannot prepare an environment"));
            all.layers.builds.lock().remove(&name);
            _ = ours.0.outcome.set(built.ok().filter(|_| !ours.0.stop.is_cancelled()).map(Arc::new));
        });
        Ok(build)
    }

    async fn set_up_layer(&mut self, key: String, files: Arc<Layer>, build: &Build) -> Result<Built, Error> {
        let (environment, tree) = (Arc::clone(self.environment()?), self.snapshot_or_nothing());
        let has_contents = files.files().is_some_and(|it| it.has_contents);
        let image = match &environment.repo.image {
            Some(name) => Some(self.image_layer(&environment, name).await?),
            None => None,
        };
        self.start_on(Mounted { layer: Some(files), image, ..Mounted::default() }, None, None).await?;
        self.load_downloads(&build.0.stop).await?;

        let (mut touched, mut ran) = (Some(Touched::default()), Vec::new());
        for line in &environment.repo.setup {
            let _slot = self.all.command_slot(self.tenant).await;
            build.note(format!("$ {line}\n").as_bytes());
            ran.push(self.run_traced(line, build, &mut touched).await?);
            if ran.last().is_some_and(|last| !last.finished.succeeded()) {
                return Ok(Built { tree, ran, _layer: None });
            }
        }
        let rewritten_locks = self.rewritten_lock_files().await?;
        self.finish_set_up().await?;
        touched.iter_mut().for_each(|touched| staleness::condense(touched, &self.ignored_folders()));
        let layer = self.become_layer(key, has_contents, Some(SetUp { touched, rewritten_locks })).await?;
        Ok(Built { tree, ran, _layer: Some(layer) })
    }

    /// A command that our own ways may have made fail is run again.
    async fn run_traced(
        &self,
        line: &str,
        build: &Build,
        touched: &mut Option<Touched>,
    ) -> Result<Ran, Error> {
        let (network, result) =
            (Some(Network { is_setup: true, finds_hosts: false }), self.git_folder.join("touched"));
        loop {
            let trace = touched.as_ref().map(|_| result.clone());
            let spec = Spec { trace: trace.clone(), ..self.shell(line).await? };
            let ran =
                self.run_spec(spec, network, BOUNDS, &build.0.stop, &|output| build.note(output)).await?;
            let more = std::fs::read(&result).ok().and_then(|json| serde_json::from_slice(&json).ok());
            _ = std::fs::remove_file(&result);
            match (touched.as_mut(), more) {
                (Some(touched), Some(more)) => touched.extend(more),
                _ => *touched = None,
            }
            let was_disturbed = trace.is_some() && touched.is_none();
            if !matches!(ran.finished.ending, sandbox::Ending::Exited(1..))
                || !was_disturbed && !ran.may_go_better
            {
                return Ok(ran);
            }
        }
    }

    pub(super) async fn become_layer(
        &mut self,
        key: String,
        has_contents: bool,
        setup: Option<SetUp>,
    ) -> Result<Arc<Layer>, Error> {
        let (repo, draft) = (self.environment()?.name.clone(), self.all.draft_layer(self.tenant)?);
        let (tree, commit) =
            (self.snapshot_or_nothing(), self.files.base.clone().unwrap_or_else(ObjectId::empty_tree));
        let beneath = self.mounted.layer.clone().filter(|_| self.mounted.is_overlay);
        self.unmount();
        let parts = [
            (CHECKOUT, &self.folder),
            (HOME, &self.scratch),
            (ROOT, &self.root_folder()),
            (GIT, &self.git_folder),
        ];
        for (name, folder) in parts.into_iter().filter(|(_, folder)| folder.exists()) {
            std::fs::rename(folder, draft.folder.join(name))?;
        }
        let files = Files { repo, commit, tree, has_contents, setup };
        self.all.keep_layer(draft, key, Content::Checkout(Box::new(files)), beneath).await
    }

    /// Gives `setup` what the latest layer of its own history has downloaded.
    pub async fn load_downloads(&self, stop: &CancellationToken) -> Result<(), Error> {
        let environment = self.environment()?;
        let is_ours =
            |layer: &Layer| layer.files().is_some_and(|it| it.repo == environment.name && it.setup.is_some());
        let (mut latest, base) = (None, self.files.base.clone().unwrap_or_else(ObjectId::empty_tree));
        for layer in self.all.layers.those(self.tenant, is_ours) {
            if let Some(files) = layer.files().filter(|_| latest.is_none())
                && self.mirror()?.leads_to(&files.commit, &base).await
            {
                latest = Some(layer);
            }
        }
        let Some(latest) = latest.filter(|_| environment.repo.has_network() && !self.started_set_up()) else {
            return Ok(());
        };
        std::fs::create_dir_all(&self.scratch)?;
        let argv = ["/bin/sh", "-ec", LOAD_DOWNLOADS, "sh"]
            .map(PathBuf::from)
            .into_iter()
            .chain([latest.folder.join(HOME)]);
        let spec = Spec {
            argv: argv.map(Into::into).collect(),
            folder: self.scratch.clone(),
            access: Access { readable: vec![latest.folder.join(HOME)], ..Access::default() },
            scratch: Some(self.scratch.clone()),
            namespaces: self.namespaces().await?.cloned(),
            ..Spec::default()
        };
        // What it fails to copy is downloaded.
        Ok(self.sandbox().run(&spec, Bounds { output_bytes: 1024, ..BOUNDS }, stop).await.map(drop)?)
    }

    /// Whether its layer holds what `setup` made.
    pub(crate) fn started_set_up(&self) -> bool {
        self.mounted.layer.as_ref().is_some_and(|layer| layer.setup().is_some())
    }
}
