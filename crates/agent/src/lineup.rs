//! The models that a task may ask: its own, and then its agent's fallback chain.

use std::time::Duration;

use domain::base::failure::{Failure, FailureCode};
use domain::model::agent::Agent;
use domain::model::tenant::provider::Protocol;
use domain::model::tenant::settings::ModelRef;
use domain::protocol::host::HostError;
use domain::protocol::report::{ModelSwitch, SwitchReason};
use llm::{CallError, Model, Providers, Remedy};
use serde_json::json;

use crate::link::patiently;
use crate::{Halt, Link};

/// An attempt that has fallen back stays there, and so keeps its cache. The next starts from the top.
pub struct Lineup {
    current: Model,
    fallbacks: std::vec::IntoIter<Model>,
    /// Of the errors that may pass, the one that asks for the shortest wait.
    most_hopeful: Option<CallError>,
}

impl Lineup {
    pub async fn new(link: &mut Link<'_>, agent: &Agent, providers: &Providers) -> Result<Self, Halt> {
        let choice = link.job.task.progress.model.clone().or_else(|| first_choice(link, agent, providers));
        let current = resolve(link, providers, choice).await?;
        let mut fallbacks = Vec::new();
        for choice in
            agent.fallbacks(&link.job.tenant.settings.value).filter(|choice| **choice != current.name)
        {
            match resolve(link, providers, Some(choice.clone())).await {
                Ok(model) => fallbacks.push(model),
                Err(problem) => tracing::warn!(%problem, "a fallback model cannot be used"),
            }
        }
        Ok(Self { current, fallbacks: fallbacks.into_iter(), most_hopeful: None })
    }

    pub fn current(&self) -> &Model {
        &self.current
    }

    /// The first that an outside agent can call in that protocol.
    pub fn speaking(&self, protocol: Protocol) -> Result<&Model, String> {
        let found = [&self.current]
            .into_iter()
            .chain(self.fallbacks.as_slice())
            .find(|model| model.protocol() == protocol);
        found.ok_or_else(|| format!("the executor speaks {}, and `{}` does not; give the agent a `model` or a `fallback_chain` that does", json!(protocol), self.current.name))
    }

    /// Why an earlier model was left.
    pub fn setback(&self) -> Option<&CallError> {
        self.most_hopeful.as_ref()
    }

    /// Moves on if the fault is the provider's and a model is left. The error is the one to act on.
    pub fn fall_back(&mut self, error: CallError) -> Result<ModelSwitch, CallError> {
        use FailureCode::{ProviderAuth, ProviderQuota, ProviderRateLimit, ProviderUnavailable};
        if !matches!(
            error.failure.code,
            ProviderAuth | ProviderQuota | ProviderRateLimit | ProviderUnavailable
        ) {
            return Err(error);
        }
        let best = match self.most_hopeful.take() {
            Some(earlier) if wait_of(&earlier) < wait_of(&error) => earlier,
            _ => error,
        };
        let Some(next) = self.fallbacks.next() else { return Err(best) };
        self.most_hopeful = Some(best);
        let from = std::mem::replace(&mut self.current, next).name;
        Ok(ModelSwitch { from, to: self.current.name.clone(), reason: SwitchReason::Fallback })
    }
}

fn wait_of(error: &CallError) -> Duration {
    match error.remedy {
        Remedy::Wait(asked) => asked.unwrap_or_default(),
        Remedy::Retry => Duration::ZERO,
        Remedy::None | Remedy::Adapt(_) | Remedy::DropReasoning | Remedy::DropImages => Duration::MAX,
    }
}

fn first_choice(link: &mut Link<'_>, agent: &Agent, providers: &Providers) -> Option<ModelRef> {
    let (settings, preset) = (&link.job.tenant.settings.value, providers.preset());
    let usual = agent.choose_model(settings, preset)?;
    let Some(cheaper) = agent.downgrade(settings, preset).filter(|_| link.job.is_thrifty) else {
        return Some(usual);
    };
    link.record.switches.push(ModelSwitch {
        from: usual,
        to: cheaper.clone(),
        reason: SwitchReason::Downgrade,
    });
    Some(cheaper)
}

async fn resolve(link: &Link<'_>, providers: &Providers, choice: Option<ModelRef>) -> Result<Model, Halt> {
    let invalid = |problem: String| Halt::from(Failure::new(FailureCode::Validation, problem));
    let own = match &choice {
        Some(choice) => patiently(|| link.host.own_provider(link.job, &choice.provider)).await,
        None => Ok(None),
    };
    match own {
        Err(HostError::Refused(reason)) => Err(invalid(reason)),
        own => providers.resolve(choice, own?).map_err(|unusable| invalid(unusable.to_string())),
    }
}
