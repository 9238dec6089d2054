//! The server checks the work: it commits the developer's files, checks that commit out afresh,
//! and runs the repository's own commands on it.

use std::path::Path;
use std::time::Instant;

use agent::checks::{Author, Results, all_passed};
use agent::{Halt, Link};
use domain::base::lock_files::is_lock_file;
use domain::base::names::ObjectId;
use domain::model::run::proof::Proof;
use domain::model::run::verification::{Check, Verification};
use domain::model::task::workspace::Files;
use workspace::{CommitDetails, Workspaces};

use crate::checker::{Checker, Trial};
use crate::{files_of, leaks, proving, shown_diff};

/// Further runs of the checks, to learn which of the new files they make by themselves.
const MAX_TRIES_WITHOUT: usize = 2;
/// They stay in the engine's memory while their run lives.
const MAX_NAMED_FILES: usize = 50;

/// Of the log, from which a subject takes its style.
const READ_SUBJECTS: usize = 30;

struct Verifier<'a, 'job> {
    checker: Checker<'a, 'job>,
    base: &'job ObjectId,
    parents: &'job [ObjectId],
}

/// Red checks are a result too: the run decides what follows.
pub async fn run(link: &mut Link<'_>, workspaces: &Workspaces) -> Result<(), Halt> {
    let (task, (_, run)) = (&link.job.task, link.run()?);
    let (work, (base, snapshot)) = (workspaces.open(task.tenant_id, &task.workspace), files_of(task)?);
    let (mirror, files) = (work.mirror()?, &task.workspace.files);
    let tree = work.hand_in(snapshot, task.created_at).await?;
    let unchanged = mirror.tree_of(base).await?;
    if tree == unchanged {
        return link.finish(String::new(), Verification::of_no_change(base.clone())).await;
    }

    let parents = if run.work.parents.is_empty() { std::slice::from_ref(base) } else { &run.work.parents };
    let mut new = mirror.added(&Vec::from_iter(parents.iter().chain([base])), &tree).await?;
    new.retain(|path| !files.kept.iter().any(|kept| Path::new(path).starts_with(kept)));
    let mut verifier =
        Verifier { checker: Checker::new(link, workspaces, base, &tree).await?, base, parents };
    if new.iter().any(|path| is_lock_file(path)) {
        // The commands can make any lock file again. Only one that they make on the base too is theirs.
        let theirs = verifier.results_on_base().await?.rewritten_locks;
        new.retain(|path| !is_lock_file(path) || theirs.contains(path));
    }
    let (Trial { commit, mut results, .. }, mut left_out) = verifier.without_products(&tree, &new).await?;
    let is_empty = mirror.tree_of(&commit).await? == unchanged;
    let proof = if is_empty { None } else { verifier.compare_with_base(&commit, &mut results).await? };

    if !left_out.is_empty() {
        let snapshot = mirror.without(base, snapshot, &left_out).await?;
        // A commit is how the tree gets into the archive.
        mirror
            .commit(&snapshot, parents, CommitDetails { message: "Snapshot", time: task.created_at })
            .await?;
        link.record.files = Some(Files { snapshot: Some(snapshot), ..files.clone() });
        left_out.truncate(MAX_NAMED_FILES);
    }
    if is_empty {
        return link
            .finish(String::new(), Verification { left_out, ..Verification::of_no_change(base.clone()) })
            .await;
    }
    let (diff, changes) =
        (shown_diff(link, mirror, base, &commit).await?, mirror.diffstat(base, &commit).await?);
    let credentials = leaks::find(link, mirror, parents.iter().chain([base]).collect(), &commit).await?;
    let (passed, checks) = (all_passed(&results.checks), results.checks);
    link.finish(
        diff,
        Verification {
            commit: Some(commit),
            base: base.clone(),
            passed,
            checks,
            changes,
            left_out,
            credentials,
            proof,
        },
    )
    .await
}

impl Verifier<'_, '_> {
    /// A developer who runs a part of the tests leaves reports and caches behind. Such a file is known
    /// by this: the checks write it, and make it again in a checkout that lacks it.
    async fn without_products(
        &mut self,
        tree: &ObjectId,
        new: &[String],
    ) -> Result<(Trial, Vec<String>), Halt> {
        let whole = self.try_tree(tree, new).await?;
        let mut suspects = whole.written.clone();
        for _ in 0..MAX_TRIES_WITHOUT {
            if suspects.is_empty() {
                break;
            }
            let lean = self
                .try_tree(&self.checker.mirror.without(self.base, tree, &suspects).await?, &suspects)
                .await?;
            if lean.written != suspects {
                suspects = lean.written;
            } else if all_passed(&lean.results.checks) || !all_passed(&whole.results.checks) {
                return Ok((lean, suspects));
            } else {
                break;
            }
        }
        Ok((whole, Vec::new()))
    }

    async fn try_tree(&mut self, tree: &ObjectId, watched: &[String]) -> Result<Trial, Halt> {
        let commit = match self.parents {
            // All that there is to check is on the branch already.
            [head] if *tree == self.checker.mirror.tree_of(head).await? => head.clone(),
            parents => {
                let Checker { link, mirror, workspaces, .. } = &self.checker;
                let ((task, run), log) = (link.run()?, mirror.subjects(self.base, READ_SUBJECTS).await?);
                let subject = link.redact(run.work.account.subject.as_deref().unwrap_or_default()).await?;
                let message = forge::commit_message(&subject, &link.ticket().await?, &task.created_by, &log);
                let details =
                    CommitDetails { message: &link.redact(&message).await?, time: link.job.task.created_at };
                mirror.commit_for(&link.origin(workspaces)?, tree, parents, details).await?
            }
        };
        let output = self.checker.mirror.unresolved(self.base, &commit).await?.join("\n");
        if output.is_empty() {
            return self.checker.check(commit, Author::Agent, watched).await;
        }
        let checks = vec![Check { command: "no conflict markers".to_owned(), output, ..Check::default() }];
        Ok(Trial { commit, results: Results { checks, ..Results::default() }, written: Vec::new() })
    }

    /// Returns the proof, if the checks pass.
    async fn compare_with_base(
        &mut self,
        commit: &ObjectId,
        results: &mut Results,
    ) -> Result<Option<Box<Proof>>, Halt> {
        let (repo, passed, began) =
            (&self.checker.environment.repo, all_passed(&results.checks), Instant::now());
        let has_run = results.checks.iter().any(|check| {
            repo.commands().any(|it| *it == check.command) || check.command.starts_with("service ")
        });
        if !has_run {
            return Ok(None);
        }
        let on_base = self.results_on_base().await?;
        for (check, there) in
            results.checks.iter_mut().zip(&on_base.checks).filter(|(one, other)| one.command == other.command)
        {
            check.passed_on_base = Some(there.passed);
        }
        results.rewritten_locks.retain(|lock| !on_base.rewritten_locks.contains(lock));
        if passed && !results.rewritten_locks.is_empty() {
            let output = format!(
                "The repository's commands had to write {}, which they do not on the base. \
                 Run the package manager, so that the lock file agrees with the manifest, and give a new one to `git add -f`.",
                results.rewritten_locks.join(", ")
            );
            results.checks.push(Check {
                command: "lock files are up to date".to_owned(),
                output,
                ..Check::default()
            });
        }
        if !all_passed(&results.checks) {
            return Ok(None);
        }
        let proof = proving::prove(&mut self.checker, (self.base, &on_base), (commit, results)).await?;
        Ok(Some(Box::new(Proof {
            duration_ms: began.elapsed().as_millis() as u64,
            skipped: self.checker.skipped.clone(),
            ..proof
        })))
    }

    async fn results_on_base(&mut self) -> Result<Results, Halt> {
        let doubts = self.checker.link.run()?.1.work.doubts_base;
        self.checker.check_or_recall(self.base, doubts).await
    }
}
