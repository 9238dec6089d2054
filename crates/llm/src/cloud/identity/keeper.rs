//! Keeps a credential, and has one caller at a time renew it before it expires.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Mutex;

use super::{Credential, Fault, Pass};

/// Before the expiry. It is also how often one without an expiry is read again, since its file may have changed.
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// For a request to be signed and reach the cloud.
const LEAST_LIFE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Keeper(Mutex<State>);

#[derive(Default)]
struct State {
    kept: Option<Kept>,
    /// The latest, and when it came.
    fault: Option<(Instant, Fault)>,
    has_succeeded: bool,
}

struct Kept {
    credential: Arc<Credential>,
    /// By the wall clock, which goes on while a laptop sleeps.
    renew_at: SystemTime,
}

impl Kept {
    fn new(credential: Arc<Credential>) -> Self {
        // A metadata server hands out the same token until late in its life, so a short one is used for half of it.
        let wait = life_of(&credential)
            .map_or(RENEWAL_MARGIN, |life| life.saturating_sub(RENEWAL_MARGIN).max(life / 2));
        Self { credential, renew_at: SystemTime::now() + wait }
    }

    fn pass(&self, is_reused: bool) -> Pass {
        Pass { credential: Arc::clone(&self.credential), is_reused }
    }
}

/// For how much longer it can be used, if it expires.
fn life_of(credential: &Credential) -> Option<Duration> {
    Some(credential.expires?.duration_since(SystemTime::now()).unwrap_or_default().saturating_sub(LEAST_LIFE))
}

impl Keeper {
    pub async fn pass<F>(&self, fetch: impl FnOnce() -> F) -> Result<Pass, Fault>
    where
        F: Future<Output = Result<Credential, Fault>>,
    {
        let asked = Instant::now();
        let mut state = self.0.lock().await;
        if let Some(kept) = state.kept.as_ref().filter(|kept| SystemTime::now() < kept.renew_at) {
            return Ok(kept.pass(true));
        }
        // Those who waited for a fetch share its failure, or each would wait for all before it.
        if let Some((_, fault)) = state.fault.as_ref().filter(|(at, _)| *at > asked) {
            return Err(fault.clone());
        }
        let fault = match fetch().await {
            Ok(credential) => {
                state.has_succeeded = true;
                return Ok(state.kept.insert(Kept::new(credential.into())).pass(false));
            }
            // A silent metadata server looks like none at all, but this machine has had one.
            Err(Fault::Missing(_)) if state.has_succeeded => Fault::Away("their source is silent".to_owned()),
            Err(fault) => fault,
        };
        let old = state.kept.take().map(|kept| kept.credential);
        if let Some(old) = old.filter(|old| life_of(old) != Some(Duration::ZERO)) {
            return Ok(state.kept.insert(Kept::new(old)).pass(true));
        }
        state.fault = Some((Instant::now(), fault.clone()));
        Err(fault)
    }

    pub async fn discard(&self, pass: &Pass) {
        self.0.lock().await.kept.take_if(|kept| Arc::ptr_eq(&kept.credential, &pass.credential));
    }
}

#[cfg(test)]
mod tests {
    use super::super::Proof;
    use super::*;

    async fn token(name: &str, seconds: u64) -> Result<Credential, Fault> {
        let expires = Some(SystemTime::now() + Duration::from_secs(seconds));
        Ok(Credential { proof: Proof::Bearer(name.into()), expires })
    }

    async fn missing() -> Result<Credential, Fault> {
        Err(Fault::Missing("log in"))
    }

    #[tokio::test]
    async fn a_token_is_kept_until_it_is_due_and_outlasts_a_failed_renewal() {
        let keeper = Keeper::default();
        assert_eq!(keeper.pass(missing).await.err(), Some(Fault::Missing("log in")));
        keeper.pass(|| token("spent", 0)).await.unwrap();
        assert!(matches!(keeper.pass(missing).await, Err(Fault::Away(_))));

        let first = keeper.pass(|| token("first", 3600)).await.unwrap();
        assert_eq!(keeper.pass(|| token("second", 3600)).await.unwrap().secret(), Some("first"));
        keeper.0.lock().await.kept.as_mut().unwrap().renew_at = SystemTime::UNIX_EPOCH;
        assert_eq!(keeper.pass(missing).await.unwrap().secret(), Some("first"));

        keeper.discard(&first).await;
        assert_eq!(keeper.pass(|| token("second", 3600)).await.unwrap().secret(), Some("second"));
        keeper.discard(&first).await;
        assert_eq!(keeper.pass(|| token("third", 3600)).await.unwrap().secret(), Some("second"));
    }
}
