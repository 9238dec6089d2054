//! From a label or a mention on a pull request to news for the engine.

use domain::base::names::RepoName;
use domain::model::run::handover::{Only, ticket_of};
use domain::model::run::repo::Repo;
use domain::model::run::source::{Content, Reception, Source, TicketChange, TicketNews};
use domain::{TenantState, Timestamp};
use forge::payloads::Mention;
use forge::{Asked, Forge, Handing, Labelling};

pub fn has_a_run(tenant_state: &TenantState, repo: &RepoName, number: u64) -> bool {
    tenant_state
        .live_runs(repo)
        .any(|(_, run)| run.pull.as_ref().is_some_and(|pull| pull.request.number == number))
}

pub enum Call {
    /// An earlier labelling hands over nothing.
    Label {
        since: Timestamp,
    },
    Mention(Mention),
}

pub async fn news(
    forge: &Forge<'_>,
    source: &Source,
    (name, repo): (&RepoName, &Repo),
    number: u64,
    call: Call,
) -> Result<Content, forge::Error> {
    let handle = ticket_of(number);
    let ignored = |reason: &str| {
        Ok(Content::Settled(Reception { ticket_id: Some(ticket_of(number)), ..Reception::ignored(reason) }))
    };
    let mut asked =
        Asked { source: Some(source), default_branch: repo.default_branch.clone(), ..Asked::default() };
    let (sender, at, comments) = match call {
        Call::Mention(Mention { remark, at }) => {
            asked.only = Only::asked_in(&remark.body);
            (remark.author.clone(), at, vec![remark])
        }
        Call::Label { since } => {
            let labelling = forge.labelling(&handle, source).await?.filter(|labelling| labelling.at >= since);
            let Some(Labelling { by, at }) = labelling else { return ignored("the label is not new") };
            asked.label = Some(source.label.clone());
            (by, at, Vec::new())
        }
    };
    let Handing { ticket, author, own } = match forge.handing(number, asked).await? {
        Ok(handing) => handing,
        Err(reason) => return ignored(&reason),
    };
    if !sender.eq_ignore_ascii_case(&author) {
        return ignored(&format!("only its author, {author}, can hand over a pull request"));
    }
    if own.terms.label.is_some() && !ticket.labels.iter().any(|label| source.is_trigger(label)) {
        return ignored("the pull request has since been unlabelled");
    }
    Ok(Content::News(Box::new(TicketNews {
        repo: name.clone(),
        ticket,
        handle,
        at,
        labelled_at: Some(at),
        sender,
        is_trusted: true,
        is_unvetted: false,
        is_pull_unread: false,
        is_by_card: false,
        change: TicketChange::Labelled,
        comments,
        pull: Some(Box::new(own)),
    })))
}
