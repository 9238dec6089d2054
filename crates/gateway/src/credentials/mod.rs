//! Every use of a tenant's secrets. Each is opened only for the place that it is about to be sent to.

mod redaction;

use std::sync::Arc;

use domain::base::ids::TenantId;
use domain::base::names::SecretName;
use domain::model::run::repo::Repo;
use domain::model::run::source::{Source, SourceKind};
use domain::model::task::Task;
use domain::model::tenant::mcp::McpEndpoint;
use domain::model::tenant::provider::Provider;
use domain::model::tenant::search::{SearchKind, WebSearch};
use domain::model::tenant::settings::ModelRef;
use domain::protocol::credentials::{Connection, GitCredentials, HttpGrant, OwnProvider, SlackGrant, System};
use domain::{Refusal, TenantState};
use llm::{Model, Unusable};
use secrets::SigningKey;
use url::Url;

use crate::http::app::Gateway;

/// A sealed value opens only as the secret that it was stored as.
pub(crate) fn secret_context(tenant: TenantId, name: &SecretName) -> String {
    format!("secret {tenant} {name}")
}

impl Gateway {
    /// For a URL that an admin wrote beside the secret's name, in `field`.
    pub(crate) fn secret_for(
        &self,
        tenant_state: &TenantState,
        field: &str,
        name: &SecretName,
        url: &Url,
    ) -> Result<String, Refusal> {
        if !tenant_state.secret(field, name)?.may_go_to(url) {
            return Err(keeps_away(field, name, url));
        }
        self.open_secret(tenant_state, field, name)
    }

    /// For one that is sent nowhere, but signs or checks a signature.
    pub(crate) fn open_secret(
        &self,
        tenant_state: &TenantState,
        field: &str,
        name: &SecretName,
    ) -> Result<String, Refusal> {
        let secret = tenant_state.secret(field, name)?;
        let value = self.vault.open(&secret_context(tenant_state.tenant.id, name), &secret.sealed);
        value.ok_or_else(|| {
            Refusal::invalid(field, format!("the secret `{name}` cannot be opened; store it again"))
        })
    }

    pub(crate) async fn credentials_for_git(
        &self,
        tenant_state: &TenantState,
        repo: &Repo,
    ) -> Result<GitCredentials, forge::Error> {
        let registries = repo.registries.iter();
        let registry_secrets = registries
            .map(|registry| {
                self.secret_for(tenant_state, "registries.secret", &registry.secret, &registry.url)
            })
            .collect::<Result<_, _>>()?;
        let Some(url) = repo.web_url() else {
            return Ok(GitCredentials { registry_secrets, ..GitCredentials::default() });
        };
        let deploy_key = repo
            .ssh
            .as_ref()
            .map(|ssh| self.secret_for(tenant_state, "ssh.key_secret", &ssh.key_secret, &url));
        let token = match self.repo_token(tenant_state, repo, &url, true).await {
            // Over SSH the token is the forge's, whose API may be on another host.
            Err(_) if deploy_key.is_some() => None,
            token => token?,
        };
        Ok(GitCredentials { token, deploy_key: deploy_key.transpose()?, signing_key: None, registry_secrets })
    }

    pub(crate) async fn forge_connection(
        &self,
        tenant_state: &TenantState,
        repo: &Repo,
    ) -> Result<Connection, forge::Error> {
        let lacking = || Refusal::invalid("forge", "the repository has none");
        let address = repo.forge_address().ok_or_else(lacking)?;
        let token =
            self.repo_token(tenant_state, repo, &address.api_url, false).await?.ok_or_else(lacking)?;
        Ok(Connection {
            system: System::Forge(address),
            token,
            private_ranges: tenant_state.tenant.terms.value.private_ranges.clone(),
        })
    }

    /// The one that is to be sent to `url`.
    async fn repo_token(
        &self,
        tenant_state: &TenantState,
        repo: &Repo,
        url: &Url,
        fresh: bool,
    ) -> Result<Option<String>, forge::Error> {
        let Some((app, address)) =
            repo.forge.as_ref().and_then(|forge| forge.app.as_ref()).zip(repo.forge_address())
        else {
            return Ok(repo
                .token_secret
                .as_ref()
                .map(|name| self.secret_for(tenant_state, "token_secret", name, url))
                .transpose()?);
        };
        let key =
            |url| self.secret_for(tenant_state, "forge.app.private_key_secret", &app.private_key_secret, url);
        let (key, ranges) =
            (key(url).and_then(|_| key(&address.api_url))?, &tenant_state.tenant.terms.value.private_ranges);
        self.forges.app_token(&address, (app.id, &key), ranges, fresh).await.map(Some)
    }

    /// To where a source's tickets are, or without one the repository's issues. `None` if nothing says how to get there.
    pub(crate) async fn ticket_connection(
        &self,
        tenant_state: &TenantState,
        source: Option<&Source>,
        repo: &Repo,
    ) -> Result<Option<Connection>, forge::Error> {
        const LINEAR_API: &str = "https://api.linear.app/graphql";

        let Some(source) = source.filter(|source| source.kind.forge().is_none()) else {
            let has_them = repo
                .forge
                .as_ref()
                .is_some_and(|forge| source.is_none_or(|it| it.kind.forge() == Some(forge.kind)));
            return if has_them {
                self.forge_connection(tenant_state, repo).await.map(Some)
            } else {
                Ok(None)
            };
        };
        let Some((secret, url)) =
            source.token_secret.as_ref().zip(source.api_url.clone().or_else(|| LINEAR_API.parse().ok()))
        else {
            return Ok(None);
        };
        let token = self.secret_for(tenant_state, "token_secret", secret, &url)?;
        let system = match source.kind {
            SourceKind::Jira => System::Jira(url),
            SourceKind::Linear => System::Linear(url),
            SourceKind::Github | SourceKind::Gitlab | SourceKind::Gitea | SourceKind::Slack => {
                return Ok(None);
            }
        };
        Ok(Some(Connection {
            system,
            token,
            private_ranges: tenant_state.tenant.terms.value.private_ranges.clone(),
        }))
    }

    pub(crate) fn slack_grant(
        &self,
        tenant_state: &TenantState,
        source: &Source,
    ) -> Result<SlackGrant, Refusal> {
        const SLACK_API: &str = "https://slack.com/api/";

        let api_url = source
            .api_url
            .clone()
            .or_else(|| SLACK_API.parse().ok())
            .filter(|_| source.kind == SourceKind::Slack);
        let (secret, api_url) =
            source.token_secret.as_ref().zip(api_url).ok_or(Refusal::NotFound("Slack source"))?;
        let token = self.secret_for(tenant_state, "token_secret", secret, &api_url)?;
        Ok(SlackGrant {
            api_url,
            token,
            private_ranges: tenant_state.tenant.terms.value.private_ranges.clone(),
        })
    }

    pub(crate) fn own_provider(
        &self,
        tenant_state: &TenantState,
        definition: &Arc<Provider>,
    ) -> Result<OwnProvider, Refusal> {
        let open = |name| self.secret_for(tenant_state, "api_key_secret", name, &definition.base_url);
        Ok(OwnProvider {
            tenant: Some(tenant_state.tenant.id),
            definition: Arc::clone(definition),
            cloud: None,
            key: definition.api_key_secret.as_ref().map(open).transpose()?,
            private_ranges: tenant_state.tenant.terms.value.private_ranges.clone(),
        })
    }

    /// Among the tenant's providers and the operator's.
    pub(crate) fn model(
        &self,
        tenant_state: &TenantState,
        choice: Option<ModelRef>,
    ) -> Result<Model, Unusable> {
        let own = choice.as_ref().and_then(|ModelRef { provider, .. }| {
            let own = self.own_provider(tenant_state, tenant_state.provider(provider)?);
            Some(own.map_err(|refusal| Unusable::Unreachable(provider.clone(), refusal.to_string())))
        });
        self.providers.resolve(choice, own.transpose()?)
    }

    /// For a URL that a model chose, so the agent and the secret must both name its host.
    pub(crate) fn http_grant(
        &self,
        tenant_state: &TenantState,
        task: &Task,
        url: &Url,
    ) -> Result<HttpGrant, Refusal> {
        let agent = tenant_state.grants(task)?.agent;
        if !agent.may_reach(url) {
            let host = url.host_str().unwrap_or_default();
            return Err(Refusal::Forbidden(format!("{host} is not in this agent's `allowed_domains`")));
        }
        let headers = agent.credentials.iter().filter(|given| given.host.is_of(url));
        self.grant_for_listed(
            tenant_state,
            "credentials",
            headers.map(|given| (&given.header, &given.secret)),
            url,
        )
    }

    pub(crate) fn mcp_grant(
        &self,
        tenant_state: &TenantState,
        endpoint: &McpEndpoint,
        url: &Url,
    ) -> Result<HttpGrant, Refusal> {
        self.grant_for_listed(tenant_state, "headers", endpoint.headers.iter(), url)
    }

    /// Each of the secrets must list the host.
    fn grant_for_listed<'a>(
        &self,
        tenant_state: &TenantState,
        field: &str,
        headers: impl Iterator<Item = (&'a String, &'a SecretName)>,
        url: &Url,
    ) -> Result<HttpGrant, Refusal> {
        let credentials =
            headers.map(|(header, secret)| match tenant_state.secret(field, secret)?.lists(url) {
                true => Ok((header.clone(), self.open_secret(tenant_state, field, secret)?)),
                false => Err(keeps_away(field, secret, url)),
            });
        Ok(grant(tenant_state, credentials.collect::<Result<_, _>>()?))
    }

    pub(crate) fn search_grant(
        &self,
        tenant_state: &TenantState,
        search: &WebSearch,
    ) -> Result<HttpGrant, Refusal> {
        let header = if search.kind == SearchKind::Brave { "x-subscription-token" } else { "authorization" };
        let open =
            |name| self.secret_for(tenant_state, "web_search.api_key_secret", name, &search.address()?);
        let key = search.api_key_secret.as_ref().map(open).transpose()?;
        Ok(grant(tenant_state, Vec::from_iter(key.map(|key| (header.to_owned(), key)))))
    }

    /// With which a workflow's trigger is checked.
    pub(crate) fn signing_key(
        &self,
        tenant_state: &TenantState,
        name: &SecretName,
    ) -> Result<SigningKey, Refusal> {
        self.open_secret(tenant_state, "secret", name)?
            .parse()
            .map_err(|problem| Refusal::invalid("secret", problem))
    }
}

fn grant(tenant_state: &TenantState, credentials: Vec<(String, String)>) -> HttpGrant {
    HttpGrant { credentials, private_ranges: tenant_state.tenant.terms.value.private_ranges.clone() }
}

fn keeps_away(field: &str, name: &SecretName, url: &Url) -> Refusal {
    let host = url.host_str().unwrap_or_default();
    Refusal::invalid(field, format!("the `hosts` of the secret `{name}` do not include {host}"))
}
