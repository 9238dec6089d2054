//! Which rule answers each command of a user or of the server.

use super::{attempts, decisions, definitions, new_tasks, reports, timers};
use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::features::evolve::backtests;
use crate::features::evolve::{bank, forks, goals};
use crate::features::teams::heartbeat;
use crate::features::{memory, runs, sessions, squads, workflows};
use crate::kernel::configuration::within_limits;
use crate::kernel::{deliveries, filing, keys, ledger, schedules, stopping};
use crate::model::run::source::{Arrival, Content, Reception};
use crate::protocol::command::{SystemCommand, UserCommand};
use crate::protocol::event::Happening;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

pub enum Outcome {
    Answer(Answer),
    TenantState,
    /// The task as it stands once all consequences have been drawn.
    Task {
        id: TaskId,
        is_new: bool,
    },
    WorkflowRun(TaskId),
}

impl Outcome {
    fn filed(id: TaskId) -> Self {
        Self::Task { id, is_new: true }
    }
}

pub fn for_user(draft: &mut Draft, by: &Principal, command: &UserCommand) -> Ruled<Outcome> {
    use UserCommand::*;
    let answer = match command {
        FileTask(new) => return new_tasks::file(draft, by, new).map(Outcome::filed),
        SubmitTicket(new) => {
            return runs::tickets::submit(draft, by, new).map(|(id, is_new)| Outcome::Task { id, is_new });
        }
        CheckRepo(repo, check) => {
            return filing::file_repo_check(draft, by, repo, check).map(Outcome::filed);
        }
        Steer { task, steering } => return super::steering::steer(draft, by, *task, steering),
        RunWorkflow(new) => return workflows::launching::request(draft, new).map(Outcome::WorkflowRun),
        OpenSession(new) => return sessions::open(draft, by, new).map(Outcome::filed),
        AddTurn { session, text, images } => {
            return sessions::add_turn(draft, *session, text, images).map(Outcome::filed);
        }
        InstallSquad { bundle, if_version } => {
            return within_limits(draft, |draft| squads::install(draft, bundle, *if_version))
                .map(|()| Outcome::TenantState);
        }
        Dispatch { squad, workflow, order } => {
            return squads::dispatch(draft, by, squad, workflow, order).map(Outcome::filed);
        }
        PauseSchedule { name, is_paused } => {
            return schedules::pause(draft, name, *is_paused).map(|()| Outcome::TenantState);
        }
        RunSchedule(name) => {
            return Ok(Outcome::Task { id: timers::run_schedule_now(draft, name)?, is_new: false });
        }
        SaveNote(new) => {
            let note = memory::save_by_hand(draft, by, new)?;
            heartbeat::note_news(draft, &new.name.shelf);
            Answer::Note(note)
        }
        RestoreNotes(notes) => memory::consolidation::restore(draft, notes).map(|()| Answer::Done)?,
        Onboard(squad) => return squads::onboard(draft, by, squad).map(Outcome::filed),
        DeleteNote { name, if_version } => {
            memory::check_standing(by, &name.shelf)?;
            memory::delete(draft, name, *if_version).map(|()| Answer::Done)?
        }
        Fork { new, inheritance } => return forks::fork(draft, by, new, inheritance).map(Outcome::filed),
        RunGoal(id) => return goals::run(draft, id).map(Outcome::filed),
        RunGoalOnce(goal) => return goals::run_once(draft, by, goal).map(Outcome::filed),
        StopEvolve(flip) => return goals::flip(draft, flip).map(|()| Outcome::TenantState),
        StartBacktest(new) => return backtests::start(draft, by, new).map(Outcome::filed),
        StartRound { agent, new, failures } => {
            return bank::rounds::start(draft, by, agent, new, failures).map(Outcome::filed);
        }
        ProposeVersion { agent, version } => {
            return bank::promotion::propose(draft, agent, *version).map(Outcome::filed);
        }
        RollBack(agent) => return bank::promotion::roll_back(draft, agent).map(|()| Outcome::TenantState),
        NoteExport(session) => {
            let workflow = crate::model::task::session::export_id(sessions::find(draft, *session)?.id);
            draft.emit(Some(*session), Happening::SessionExported { workflow });
            Answer::Done
        }
        Decide { approval, choice, comment, payload } => {
            decisions::decide(draft, by, *approval, *choice, comment.clone(), payload.as_ref())?
        }
        StoreWorkflow { blueprint, if_version } => {
            within_limits(draft, |draft| workflows::storing::store(draft, blueprint, *if_version))?
        }
        SettleCall { task, call, cost, comment } => {
            ledger::settle_by_hand(draft, (*task, *call), cost.microcents(), comment.as_ref())?
        }
        Stop(flip) => stopping::flip(draft, flip)?,
        SetSettings { settings, version } => definitions::set_settings(draft, settings, *version)?,
        CreateKey { name, role, hash } => Answer::Key(keys::create_key(draft, name, *role, hash)?),
        RevokeKey(id) => keys::check_is_spare(draft, *id).and_then(|()| keys::revoke_key(draft, *id))?,
        SignOut { session, expires } => keys::sign_out(draft, session, *expires),
        RevokeTokens(user) => keys::revoke_tokens(draft, user)?,
        Together(commands) => {
            for command in commands {
                // A definition's rules may go through all the others.
                draft.visit()?;
                draft.glance_at(draft.tenant_state.definitions.len())?;
                for_user(draft, by, command)?;
            }
            Answer::Done
        }
        Define { name, body, if_version } => {
            within_limits(draft, |draft| definitions::define(draft, name, body, *if_version))?
        }
        Undefine { name, if_version } => {
            definitions::undefine(draft, name, *if_version).map(|()| Answer::Done)?
        }
        Remember => Answer::Done,
    };
    Ok(Outcome::Answer(answer))
}

pub fn for_system(draft: &mut Draft, command: &SystemCommand) -> Ruled<Answer> {
    match command {
        SystemCommand::Report { report, pressure } => {
            return reports::answer(draft, report, *pressure).map(Answer::Verdict);
        }
        SystemCommand::Start(task, worker) => attempts::start(draft, *task, *worker)?,
        SystemCommand::WorkerLeft { attempt, exit, draining } => {
            attempts::worker_left(draft, *attempt, exit, *draining)?
        }
        SystemCommand::Restart { by_hand } => attempts::restart(draft, *by_hand)?,
        SystemCommand::ServerStopFlipped => stopping::follow_operator(draft)?,
        SystemCommand::StopFileChanged => goals::follow_stop_file(draft)?,
        SystemCommand::Delivered { delivery, attempt } => deliveries::record(draft, delivery, attempt)?,
        SystemCommand::Arrived(arrival) => return receive(draft, arrival).map(Answer::Reception),
        SystemCommand::PullRead { run, since, facts } => runs::pulls::read(draft, *run, *since, facts)?,
        SystemCommand::MergeRead { watch, facts } => runs::aftermath::read(draft, *watch, facts)?,
        SystemCommand::BranchMoved(repo) => runs::setup::renew(draft, repo)?,
        SystemCommand::Waiting(attempt, is_waiting) => attempts::set_waiting(draft, *attempt, *is_waiting)?,
        SystemCommand::Tick => timers::tick(draft)?,
    }
    Ok(Answer::Done)
}

fn receive(draft: &mut Draft, arrival: &Arrival) -> Ruled<Reception> {
    let source = draft.tenant_state.source(&arrival.source).cloned().ok_or(Refusal::NotFound("source"))?;
    let reception = match &arrival.content {
        Content::Settled(reception) => reception.clone(),
        Content::News(news) => runs::sources::receive(draft, &arrival.source, &source, news)?,
        Content::Slack(news) => super::slack::receive(draft, &source, news)?,
    };
    Ok(runs::sources::log(draft, arrival, reception))
}
