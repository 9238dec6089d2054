//! The settings that name a cloud, and the address that follows from them.

use domain::model::tenant::provider::Cloud;
use serde::Deserialize;
use url::Url;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CloudName {
    Bedrock,
    BedrockMantle,
    Vertex,
    Azure,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("missing field `{0}`")]
    Missing(&'static str),
    #[error("`region` is only for the clouds `bedrock`, `bedrock-mantle` and `vertex`")]
    NeedlessRegion,
    #[error("`project` is only for the cloud `vertex`")]
    NeedlessProject,
    #[error("`{0}` must be an id such as `{1}`")]
    Malformed(&'static str, &'static str),
    #[error("`api_key_env` is not for the cloud `vertex`, which takes only Google's credentials")]
    NeedlessKey,
}

pub fn cloud(
    name: Option<CloudName>,
    mut region: Option<String>,
    mut project: Option<String>,
) -> Result<Option<Cloud>, Fault> {
    let mut take_region = |example| id(region.take(), "region", "-", example);
    let cloud = match name {
        None => None,
        Some(CloudName::Bedrock) => Some(Cloud::Bedrock { region: take_region("us-east-1")? }),
        Some(CloudName::BedrockMantle) => Some(Cloud::BedrockMantle { region: take_region("us-east-1")? }),
        Some(CloudName::Vertex) => Some(Cloud::Vertex {
            region: take_region("us-east5")?,
            // An old project's id begins with a domain and a colon.
            project: id(project.take(), "project", "-.:", "my-project")?,
        }),
        Some(CloudName::Azure) => Some(Cloud::Azure),
    };
    match (region, project) {
        (Some(_), _) => Err(Fault::NeedlessRegion),
        (_, Some(_)) => Err(Fault::NeedlessProject),
        (None, None) => Ok(cloud),
    }
}

/// It becomes part of an address as it is.
fn id(
    given: Option<String>,
    field: &'static str,
    marks: &str,
    example: &'static str,
) -> Result<String, Fault> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    Some(given.ok_or(Fault::Missing(field))?)
        .filter(|id| id.starts_with(is_plain) && id.chars().all(|c| is_plain(c) || marks.contains(c)))
        .ok_or(Fault::Malformed(field, example))
}

/// Azure has none, since each resource has its own.
pub fn usual_address(cloud: &Cloud) -> Option<Url> {
    let host = match cloud {
        Cloud::Bedrock { region } => match region.split('-').next() {
            Some("cn") => format!("bedrock-runtime.{region}.amazonaws.com.cn"),
            Some("eusc") => format!("bedrock-runtime.{region}.amazonaws.eu"),
            _ => format!("bedrock-runtime.{region}.amazonaws.com"),
        },
        Cloud::BedrockMantle { region } => format!("bedrock-mantle.{region}.api.aws"),
        Cloud::Vertex { region, .. } => match region.as_str() {
            "global" => "aiplatform.googleapis.com".to_owned(),
            "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
            _ => format!("{region}-aiplatform.googleapis.com"),
        },
        Cloud::Azure => return None,
    };
    format!("https://{host}").parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::ProviderConfig;

    fn read(mut settings: Value) -> String {
        settings["protocol"] = "anthropic".into();
        serde_json::from_value::<ProviderConfig>(settings)
            .map_or_else(|fault| fault.to_string(), |config| config.base_url.into())
    }

    #[test]
    fn settings_give_an_address_or_are_refused_by_name() {
        let vertex = |region| json!({"cloud": "vertex", "region": region, "project": "p"});
        for (settings, outcome) in [
            (
                json!({"cloud": "bedrock", "region": "eu-west-1"}),
                "//bedrock-runtime.eu-west-1.amazonaws.com/",
            ),
            (
                json!({"cloud": "bedrock-mantle", "region": "us-east-1"}),
                "//bedrock-mantle.us-east-1.api.aws/",
            ),
            (vertex("global"), "//aiplatform.googleapis.com/"),
            (vertex("eu"), "//aiplatform.eu.rep.googleapis.com/"),
            (vertex("us-east5"), "//us-east5-aiplatform.googleapis.com/"),
            (vertex("example.com/"), "`region` must be"),
            (json!({"cloud": "bedrock"}), "missing field `region`"),
            (json!({"cloud": "vertex", "region": "us"}), "missing field `project`"),
            (json!({"cloud": "azure"}), "missing field `base_url`"),
            (json!({"cloud": "azure", "region": "westus"}), "`region` is only for"),
            (json!({"project": "p"}), "`project` is only for"),
            (json!({"cloud": "vertex", "region": "us", "project": "p", "api_key_env": "K"}), "`api_key_env`"),
        ] {
            assert!(read(settings.clone()).contains(outcome), "{settings}: {}", read(settings.clone()));
        }
    }
}
