//! What a repository's own commands make of one of its commits. Every machine remembers it, for as long as the commands stay the same.

use domain::Timestamp;
use domain::base::names::ObjectId;
use serde_json::json;
use sha2::{Digest, Sha256};
use workspace::{Environment, Error, Mirror};

use crate::checks::Results;

/// With the `verify` commands that were chosen, and whether the checkout is sealed.
pub type Terms<'a> = (&'a Environment, &'a [String], bool);

pub async fn recall(mirror: &Mirror, terms: Terms<'_>, commit: &ObjectId) -> Result<Option<Results>, Error> {
    Ok(mirror.recall(&name(terms, commit)).await?.and_then(|stored| serde_json::from_slice(&stored).ok()))
}

/// A `setup` that failed is not remembered, since the cause is seldom the commit.
pub async fn remember(
    mirror: &Mirror,
    terms: Terms<'_>,
    commit: &ObjectId,
    results: &Results,
    time: Timestamp,
) -> Result<(), Error> {
    if !results.checks.iter().take(terms.0.repo.setup.len()).all(|check| check.passed) {
        return Ok(());
    }
    mirror.remember(&name(terms, commit), json!(results).to_string().as_bytes(), time).await
}

fn name((environment, verify, is_sealed): Terms<'_>, commit: &ObjectId) -> String {
    let repo = &environment.repo;
    let reach = repo.verify_network.then_some(&repo.allowed_domains);
    let terms = json!([
        environment.conditions(),
        verify,
        reach,
        repo.services,
        environment.pinned.images,
        repo.worker_labels,
        is_sealed
    ]);
    format!("tests-{commit}-{}", hex::encode(Sha256::digest(terms.to_string())))
}
