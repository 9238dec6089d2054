//! What follows an agent's own prompt: its knowledge, the tenant's policies, its skills, its notes and how it plans.

use domain::model::agent::checklist::LoopType;
use domain::model::agent::grants::Grants;
use domain::model::agent::transcript::{Message, Source};
use domain::protocol::host::Job;
use std::sync::Arc;

const PLAN_FIRST: &str = "Before any other call, store a plan with `set_plan`. Do its steps in order, and call \
    `finish_step` after each. You may make a new plan only after a step has failed.";
const PLAN_TO_CHANGE: &str = "You may look around freely. Before you change anything, store a plan with `set_plan`, \
    and call `finish_step` after each of its steps. Revise the plan when you learn that it is wrong.";
const OWN_NOTES: &str =
    "`MEMORY.md` and the files beneath `memory/` outlive this task. Only the file tools reach them.";
const SQUADS_NOTES: &str =
    "`wiki/` is shared with your squad, and you may read its agents' notes beneath `agents/`.";

const POLICIES: &str = "Your team's policies";
const NEW_POLICIES: &str = "Your team has changed its policies. From now on these hold, and no earlier ones:";

fn policies(job: &Job) -> Vec<String> {
    job.policies.iter().map(|policy| format!("- {}", policy.text.trim().replace('\n', "\n  "))).collect()
}

/// For a chat, whose prompt is written once. `sent` is what its model is shown of the earlier turns.
pub fn news_of_policies(job: &Job, sent: &[Arc<Message>]) -> Option<String> {
    let list = if job.policies.is_empty() { "None.".to_owned() } else { policies(job).join("\n") };
    let news = format!("{NEW_POLICIES}\n\n{list}");
    let is_known = sent.iter().rev().find_map(|message| match &**message {
        Message::User { content, source: Source::Notice, .. } if content.starts_with(NEW_POLICIES) => {
            Some(*content == news)
        }
        Message::System { content } => Some(match content.split_once(&format!("\n\n## {POLICIES}\n\n")) {
            Some((_, told)) => {
                told.strip_prefix(&list).is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"))
            }
            None => job.policies.is_empty(),
        }),
        _ => None,
    });
    (is_known == Some(false)).then_some(news)
}

pub fn sections(job: &Job, grants: &Grants) -> Vec<String> {
    let mut sections = Vec::new();
    let mut add = |heading: &str, lines: Vec<String>| {
        sections.extend((!lines.is_empty()).then(|| format!("## {heading}\n\n{}", lines.join("\n"))));
    };
    add("What you know", grants.agent.knowledge.iter().map(|fact| format!("- {}", fact.trim())).collect());
    add(POLICIES, policies(job));
    if let Some((squad, agent)) = grants.squad.as_ref().zip(job.task.assigned_to.as_ref()) {
        let skills = squad.skills_of(agent).map(|skill| format!("- {}: {}", skill.name, skill.description));
        add("Your skills, which `load_skill` reads", skills.collect());
        add(
            "Notes on your tools",
            squad.members.get(agent).and_then(|member| member.on_tools.clone()).into_iter().collect(),
        );
    }
    let notes = grants
        .home
        .iter()
        .map(|_| OWN_NOTES)
        .chain(grants.home.iter().zip(&grants.squad).map(|_| SQUADS_NOTES));
    add("Your notes", notes.map(str::to_owned).collect());
    match grants.agent.loop_type {
        LoopType::React => {}
        LoopType::PlanExecute => add("How you work", vec![PLAN_FIRST.to_owned()]),
        LoopType::Hybrid => add("How you work", vec![PLAN_TO_CHANGE.to_owned()]),
    }
    sections
}
