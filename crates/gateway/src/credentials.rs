//! Every use of a tenant's secrets. Each is opened only for the place that it is about to be sent to.

use std::sync::Arc;

use domain::host::{HttpGrant, OwnProvider};
use domain::names::{Name, SecretName};
use domain::provider::Provider;
use domain::settings::ModelRef;
use domain::{Board, Refusal};
use llm::{Model, Unusable};
use url::Url;

use crate::Gateway;
use crate::vault::secret_context;

impl Gateway {
    /// For a URL that an admin wrote beside the secret's name, in `field`.
    pub(crate) fn secret_for(
        &self,
        board: &Board,
        field: &str,
        name: &SecretName,
        url: &Url,
    ) -> Result<String, Refusal> {
        let secret = board.secret(field, name)?;
        if !secret.may_go_to(url) {
            return Err(keeps_away(field, name, url));
        }
        let value = self.vault.open(&secret_context(board.tenant.id, name), &secret.sealed);
        value.ok_or_else(|| {
            Refusal::invalid(field, format!("the secret `{name}` cannot be opened; store it again"))
        })
    }

    pub(crate) fn own_provider(
        &self,
        board: &Board,
        definition: &Arc<Provider>,
    ) -> Result<OwnProvider, Refusal> {
        let open = |name| self.secret_for(board, "api_key_secret", name, &definition.base_url);
        Ok(OwnProvider {
            tenant: board.tenant.id,
            definition: Arc::clone(definition),
            key: definition.api_key_secret.as_ref().map(open).transpose()?,
            private_ranges: board.tenant.terms.value.private_ranges.clone(),
        })
    }

    /// Among the tenant's providers and the operator's.
    pub(crate) fn model(&self, board: &Board, choice: Option<ModelRef>) -> Result<Model, Unusable> {
        let own = choice.as_ref().and_then(|ModelRef { provider, .. }| {
            let own = self.own_provider(board, board.provider(provider)?);
            Some(own.map_err(|refusal| Unusable::Unreachable(provider.clone(), refusal.to_string())))
        });
        self.providers.resolve(choice, own.transpose()?)
    }

    /// For a URL that a model chose, so the agent and the secret must both name its host.
    pub(crate) fn http_grant(&self, board: &Board, agent: &Name, url: &Url) -> Result<HttpGrant, Refusal> {
        let agent = board.agent("assigned_to", agent)?;
        if !agent.may_reach(url) {
            let host = url.host_str().unwrap_or_default();
            return Err(Refusal::Forbidden(format!("{host} is not in this agent's `allowed_domains`")));
        }
        let credentials = agent.credentials.iter().filter(|given| given.host.is_of(url)).map(|given| {
            if !board.secret("credentials", &given.secret)?.lists(url) {
                return Err(keeps_away("credentials", &given.secret, url));
            }
            Ok((given.header.clone(), self.secret_for(board, "credentials", &given.secret, url)?))
        });
        Ok(HttpGrant {
            credentials: credentials.collect::<Result<_, _>>()?,
            private_ranges: board.tenant.terms.value.private_ranges.clone(),
        })
    }
}

fn keeps_away(field: &str, name: &SecretName, url: &Url) -> Refusal {
    let host = url.host_str().unwrap_or_default();
    Refusal::invalid(field, format!("the `hosts` of the secret `{name}` do not include {host}"))
}
