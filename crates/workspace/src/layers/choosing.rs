//! Finding the layer that a workspace can start from, and making the ones that it lacks.

use std::sync::Arc;
use std::time::Duration;

use domain::base::names::ObjectId;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Build, Content, Files, Layer, ROOT, staleness};
use crate::changes::{self, Change};
use crate::confined_git::Mode;
use crate::environment::of_image;
use crate::{Checkout, Environment, Error, MAX_DOWNLOAD_BYTES, Need, Workspace, digest};

/// A dependency that is not pinned moves on, and so does the default branch.
const RENEWED_AFTER: Duration = Duration::from_secs(24 * 3600);
const UNUSABLE_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// Of the newest layers with the right key.
const MOST_TRIED: usize = 4;
const DIFFERENCES: [&str; 5] = ["diff-tree", "-r", "-t", "-z", "--no-renames"];

/// A tree, and the commit that is its checkout's `HEAD`.
type Version<'a> = (&'a ObjectId, &'a ObjectId);

impl Workspace<'_> {
    /// Sees to it that the layers for the default branch exist or are being made. Returns the build that is worth waiting for, if any.
    pub async fn prepare(
        &mut self,
        checkout: &Checkout<'_>,
        stop: &CancellationToken,
    ) -> Result<Option<Build>, Error> {
        self.environment = Some(Arc::clone(&checkout.environment));
        let Some(trusted) = checkout.trusted.or(self.files.base.as_ref()) else { return Ok(None) };
        if !self.sandbox().can_move_folders() || self.is_checked_out(checkout) {
            return Ok(None);
        }
        let (environment, tree) = (&checkout.environment, self.mirror()?.tree_of(trusted).await?);
        let wants_setup = !environment.repo.setup.is_empty() && checkout.need != Need::OwnSetup;
        let ready = match wants_setup && checkout.need != Need::NewSetup {
            true => self.fitting(&self.setup_key(environment).await, trusted, (&tree, trusted)).await?,
            false => None,
        };
        if ready.as_ref().is_some_and(|layer| layer.age() < RENEWED_AFTER) {
            return Ok(None);
        }
        let Some(files) = self.files_layer(checkout, (&tree, trusted)).await? else { return Ok(None) };
        if !wants_setup
            || checkout.need == Need::FilesOnly
            || !self.is_on_default_branch(checkout, trusted).await?
        {
            return Ok(None);
        }
        if files.files().is_some_and(|it| it.has_contents) {
            self.fetch_contents(checkout, (trusted, &tree), trusted).await?;
        }
        let build = self.build(self.setup_key(environment).await, files, (trusted, &tree), stop)?;
        Ok(ready.is_none().then_some(build))
    }

    /// Whether this machine has run `setup` for the repository's present environment, on any commit.
    pub async fn has_prepared(&self, environment: &Environment) -> bool {
        let key = self.setup_key(environment).await;
        !self.all.layers.those(self.tenant, |layer| layer.key == key).is_empty()
    }

    /// The best layer for its snapshot.
    pub(crate) async fn choose_layer(
        &self,
        checkout: &Checkout<'_>,
        trusted: &ObjectId,
    ) -> Result<Option<Arc<Layer>>, Error> {
        let Some(version) = self.files.snapshot.as_ref().zip(self.files.base.as_ref()) else {
            return Ok(None);
        };
        let environment = &checkout.environment;
        // A copy of all that `setup` made is too dear for one who only reads.
        let may_be_set_up = checkout.need != Need::OwnSetup
            && (checkout.need.runs_commands() || self.all.has_overlays().await);
        if may_be_set_up
            && let Some(layer) = self.fitting(&self.setup_key(environment).await, trusted, version).await?
        {
            return Ok(Some(layer));
        }
        self.fitting(&self.files_key(environment), trusted, version).await
    }

    /// Whether it started from what `setup` made, and has changed nothing since that `setup` depended on.
    pub async fn is_layer_current(&self) -> Result<bool, Error> {
        let files =
            self.mounted.layer.as_ref().and_then(|layer| layer.files()).filter(|it| it.setup.is_some());
        match files.zip(self.files.snapshot.as_ref().zip(self.files.base.as_ref())) {
            Some((files, version)) => self.fits(files, version).await,
            None => Ok(false),
        }
    }

    /// A layer of a later commit would show what the work is not to know yet.
    async fn fitting(
        &self,
        key: &str,
        trusted: &ObjectId,
        version: Version<'_>,
    ) -> Result<Option<Arc<Layer>>, Error> {
        let candidates =
            self.all.layers.those(self.tenant, |layer| layer.key == key && layer.age() < UNUSABLE_AFTER);
        for layer in candidates.into_iter().take(MOST_TRIED) {
            if let Some(files) = layer.files()
                && self.mirror()?.leads_to(&files.commit, trusted).await
                && self.fits(files, version).await?
            {
                layer.note_use();
                return Ok(Some(layer));
            }
        }
        Ok(None)
    }

    async fn fits(&self, files: &Files, (tree, head): Version<'_>) -> Result<bool, Error> {
        let changes =
            if *tree == files.tree { Vec::new() } else { self.differences(&files.tree, tree).await? };
        let is_setup_unaffected = match files.setup.as_ref().map(|setup| &setup.touched) {
            None => true,
            Some(Some(touched)) if !staleness::has_read_history(touched) => {
                !changes.iter().any(|change| staleness::affects(change, touched))
            }
            Some(_) => changes.is_empty() && *head == files.commit,
        };
        Ok(is_setup_unaffected && !staleness::needs_new_checkout(&changes))
    }

    async fn differences(&self, old: &str, new: &str) -> Result<Vec<Change>, Error> {
        let arguments = [&DIFFERENCES[..], &[old, new]].concat();
        if let Ok(raw) = self.mirror()?.read(&arguments).await {
            return Ok(changes::read(&raw));
        }
        let raw = self.git(Mode::Read, r#"git "$@""#, &arguments, MAX_DOWNLOAD_BYTES).await?;
        if raw.is_whole() {
            Ok(changes::read(&raw.bytes()))
        } else {
            Err(Error::TooLarge(MAX_DOWNLOAD_BYTES))
        }
    }

    /// As the origin last had it. Whoever may push another branch must not decide what other work starts from.
    async fn is_on_default_branch(&self, checkout: &Checkout<'_>, commit: &ObjectId) -> Result<bool, Error> {
        let refs = self.refs_for(Some(&checkout.origin), commit, false).await?;
        let tip = refs
            .head
            .as_ref()
            .and_then(|head| refs.all.iter().find(|(name, _)| name.strip_prefix("heads/") == Some(head)));
        Ok(match tip {
            Some((_, tip)) => self.mirror()?.leads_to(commit, tip).await,
            None => false,
        })
    }

    async fn files_layer(
        &self,
        checkout: &Checkout<'_>,
        version @ (tree, commit): Version<'_>,
    ) -> Result<Option<Arc<Layer>>, Error> {
        let key = self.files_key(&checkout.environment);
        let _turn =
            self.all.waits.during(self.all.archive.turn(&self.all.folder_of(self.tenant).join(&key))).await;
        if let Some(layer) = self.fitting(&key, commit, version).await? {
            return Ok(Some(layer));
        }
        if !self.is_on_default_branch(checkout, commit).await? {
            return Ok(None);
        }
        let mut maker = self
            .all
            .maker(self.tenant, &checkout.environment, (commit, tree), self.sealed_at.is_some())
            .await?;
        let made = async {
            let has_contents = maker.check_out_whole(checkout, commit, None).await?;
            maker.become_layer(key, has_contents, None).await
        };
        let made = made.await;
        maker.remove().await?;
        made.map(Some)
    }

    /// Pulled on first use.
    pub(crate) async fn image_layer(
        &self,
        environment: &Environment,
        name: &str,
    ) -> Result<Arc<Layer>, Error> {
        let digest = environment
            .pinned
            .images
            .get(name)
            .ok_or_else(|| Error::Repository(format!("{name} has no digest")))?;
        let _turn =
            self.all.waits.during(self.all.archive.turn(&self.all.folder_of(self.tenant).join(digest))).await;
        if let Some(layer) = self.all.layers.those(self.tenant, |layer| layer.key == *digest).pop() {
            layer.note_use();
            return Ok(layer);
        }
        let _slot = self.all.fetch_slot(self.tenant).await;
        let (draft, registry) = (self.all.draft_layer(self.tenant)?, environment.registry(name).await?);
        std::fs::create_dir(draft.folder.join(ROOT))?;
        let image =
            registry.pull(digest, &draft.folder.join(ROOT), self.sandbox().config().max_layers_mb).await;
        self.all.keep_layer(draft, digest.clone(), Content::Image(image.map_err(of_image(name))?), None).await
    }

    fn files_key(&self, Environment { name, repo, .. }: &Environment) -> String {
        // What `setup` made in sight of later commits may hold something of them.
        digest(&json!([name, repo.url, repo.default_branch, repo.skip_fetching, self.sealed_at.is_some()]))
    }

    async fn setup_key(&self, environment: &Environment) -> String {
        let (repo, is_mounted) = (&environment.repo, self.all.has_overlays().await);
        let toolchains = (repo.image.is_none() || !self.sandbox().extra_paths().is_empty())
            .then(|| self.sandbox().toolchains_stamp());
        let operators = &self.sandbox().config().env;
        digest(&json!([
            self.files_key(environment),
            environment.conditions(),
            repo.allowed_domains,
            toolchains,
            operators,
            is_mounted
        ]))
    }
}
