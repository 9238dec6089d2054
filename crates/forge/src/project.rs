//! A GitHub Project: mirroring a run's status to its field, and reading where a card stands.

use crate::systems::graphql_url;
use domain::base::Timestamp;
use domain::model::run::RunStatus;
use domain::model::run::source::Project;
use domain::model::run::source::Source;
use serde_json::Value;
use serde_json::json;

use crate::json::Fields;
use crate::{Error, Forge};

const FIND: &str = "query($owner: String!, $number: Int!, $field: String!) { repositoryOwner(login: $owner) {
    ... on ProjectV2Owner { projectV2(number: $number) {
        id field(name: $field) { ... on ProjectV2SingleSelectField { id options { id name } } } } } } }";
/// An issue that is in the project already gives its item.
const ADD: &str = "mutation($project: ID!, $issue: ID!) {
    addProjectV2ItemById(input: {projectId: $project, contentId: $issue}) { item { id } } }";
const SET: &str = "mutation($project: ID!, $item: ID!, $field: ID!, $option: String!) {
    updateProjectV2ItemFieldValue(
        input: {projectId: $project, itemId: $item, fieldId: $field, value: {singleSelectOptionId: $option}}
    ) { projectV2Item { id } } }";

const CARD: &str = "query($item: ID!, $field: String!) {
  node(id: $item) {
    ... on ProjectV2Item {
      project { number owner { ... on Organization { login } ... on User { login } } }
      content { ... on Issue { number repository { nameWithOwner } } }
      fieldValueByName(name: $field) {
        ... on ProjectV2ItemFieldSingleSelectValue { name updatedAt field { ... on ProjectV2SingleSelectField { id } } }
      }
    }
  }
}";

/// What a webhook says of a card. It names neither the repository nor, reliably, the column.
pub struct CardMove {
    pub item: String,
    /// `None` for a card that was added.
    pub field: Option<String>,
    pub sender: String,
}

/// An issue whose card stands in the `start_column`.
pub struct Card {
    pub repository: String,
    pub issue: String,
    pub moved_at: Timestamp,
}

impl CardMove {
    pub(crate) fn read(source: &Source, body: &Value) -> Option<Self> {
        source.project.as_ref()?.start_column.as_ref()?;
        let field = body.text(&["/changes/field_value/field_node_id"]);
        let is_move = body["action"] == "created" || body["action"] == "edited" && field.is_some();
        let item = body
            .text(&["/projects_v2_item/node_id"])
            .filter(|_| is_move && body["projects_v2_item"]["content_type"] == "Issue")?;
        Some(Self { item, field, sender: body.text(&["/sender/login"])? })
    }
}

impl Forge<'_> {
    /// `None` unless that move has left an issue's card in the `start_column` of this project.
    pub async fn started_card(&self, project: &Project, moved: &CardMove) -> Result<Option<Card>, Error> {
        let variables = json!({"item": moved.item, "field": project.field});
        let found = self.api.graphql(graphql_url(&self.api), CARD, variables).await?;
        let (item, value) = (&found["node"], &found["node"]["fieldValueByName"]);
        let is_ours = item["project"]["number"] == project.number
            && item
                .text(&["/project/owner/login"])
                .is_some_and(|owner| owner.eq_ignore_ascii_case(&project.owner));
        let is_start = value["name"].as_str().is_some_and(|name| project.starts_at(name))
            && (moved.field.is_none() || moved.field == value.text(&["/field/id"]));
        let card = || {
            Some(Card {
                repository: item.text(&["/content/repository/nameWithOwner"])?,
                issue: item.text(&["/content/number"])?,
                moved_at: value.time(&["/updatedAt"])?,
            })
        };
        Ok(card().filter(|_| is_ours && is_start))
    }

    /// Returns what it did. A status for which the field has no option leaves the field as it is.
    pub async fn mirror_status(
        &self,
        project: &Project,
        issue: &str,
        status: RunStatus,
    ) -> Result<String, Error> {
        let url = graphql_url(&self.api);
        let Project { owner, number, field, options, .. } = project;
        let found = self
            .api
            .graphql(url.clone(), FIND, json!({"owner": owner, "number": number, "field": field}))
            .await?;
        let found = &found["repositoryOwner"]["projectV2"];
        let Some((project_id, field_id)) = found.text(&["/id"]).zip(found.text(&["/field/id"])) else {
            return Err(Error::refused(format!(
                "project {number} of {owner} has no single-select field `{field}`"
            )));
        };

        let name = project.option_for(status);
        let is_it =
            |option: &&Value| option["name"].as_str().is_some_and(|it| Project::is_same_option(it, &name));
        let Some(option) = found.list("/field/options").iter().find(is_it) else {
            let lack = format!("The field `{field}` has no option `{name}`.");
            return if options.contains_key(&status) { Err(Error::refused(lack)) } else { Ok(lack) };
        };
        let issue = self.api.get(self.url(&["issues", issue])).await?.required(&["/node_id"])?;
        let added =
            self.api.graphql(url.clone(), ADD, json!({"project": project_id, "issue": issue})).await?;
        let item = added.required(&["/addProjectV2ItemById/item/id"])?;
        let variables =
            json!({"project": project_id, "item": item, "field": field_id, "option": option["id"]});
        self.api.graphql(url, SET, variables).await?;
        Ok(format!("The field `{field}` says {name}."))
    }
}
