//! Who may decide an approval, and what follows.

use super::calls::{command, supervised};
use super::*;
use crate::base::access::ActorKind;
use crate::base::failure::FailureCode;
use crate::base::status::ApprovalStatus;
use crate::kernel::approvals::choices;
use crate::model::task::approval::{Action, Approval, NodeGate};

use Choice::{Approve, Reject, RequestChanges};

const ALL: [Choice; 3] = [Approve, RequestChanges, Reject];

fn person(role: Role) -> Principal {
    Principal { actor: Actor { kind: ActorKind::User, id: "id".into(), name: "name".into() }, role }
}

fn asked(settings: Value) -> (World, Approval) {
    let (mut world, task) = World::with_tools(settings);
    world.rule(task, &[command()]);
    let approval = Approval::clone(&world.pending()[0]);
    (world, approval)
}

fn gate(gate_type: &str, assignee: Option<&str>) -> Action {
    let gate = json!({"gate": "g", "workflow": "w", "message": "", "gate_type": gate_type, "assignee": assignee, "on_reject": "fail"});
    Action::Node(serde_json::from_value::<NodeGate>(gate).unwrap().into())
}

#[test]
fn only_those_who_are_asked_and_admins_have_a_choice() {
    let (world, approval) = asked(supervised());
    for (role, approvers, has_choices) in [
        (Role::Member, vec![], false),
        (Role::Approver, vec![], true),
        (Role::Approver, vec!["id"], true),
        (Role::Approver, vec!["name"], true),
        (Role::Approver, vec!["another"], false),
        (Role::Admin, vec!["another"], true),
    ] {
        let approval =
            Approval { approvers: approvers.iter().map(ToString::to_string).collect(), ..approval.clone() };
        assert_eq!(
            choices(&world.tenant_state(), &person(role), &approval) == ALL,
            has_choices,
            "{role} {approvers:?}"
        );
    }
    let decided = Approval { status: ApprovalStatus::Rejected, ..approval };
    assert_eq!(choices(&world.tenant_state(), &person(Role::Admin), &decided), []);
}

#[test]
fn one_who_is_not_asked_is_told_who_is() {
    let (world, approval) = asked(supervised());
    for (action, named) in
        [(gate("approval", Some("x")), "`assignee`"), (gate("approval", None), "`approval_timeout.chain`")]
    {
        let approval = Approval { action, approvers: vec!["x".into()], ..approval.clone() };
        let refusal = crate::kernel::approvals::check_standing(
            &world.tenant_state(),
            &person(Role::Approver),
            &approval,
            Approve,
        );
        assert!(refusal.unwrap_err().to_string().contains(named));
    }
}

#[test]
fn changes_can_be_asked_only_of_work() {
    let (world, approval) = asked(supervised());
    let start = Action::Executor { executor: "e".parse().unwrap(), command: Vec::new() };
    let pull = json!({"number": 1, "url": "u"});
    let breakage = json!({"repo": "a/b", "branch": "main", "failed_checks": [], "merge_commit": "a".repeat(40), "pull_request": pull});
    for (action, expected) in [
        (gate("review", None), &ALL[..]),
        (gate("approval", None), &[Approve, Reject]),
        (start, &[Approve, Reject]),
        (Action::Resume { resumes_after: serde_json::from_value(breakage).unwrap() }, &[Approve]),
    ] {
        assert_eq!(
            choices(&world.tenant_state(), &person(Role::Admin), &Approval { action, ..approval.clone() }),
            expected
        );
    }
}

#[test]
fn with_four_eyes_the_requester_can_refuse_and_not_approve() {
    let (world, approval) =
        asked(json!({"autonomy": {"level": "supervised"}, "approvals": {"requester_may_approve": false}}));
    let requester = Principal { actor: Actor::operator(), role: Role::Admin };
    assert_eq!(choices(&world.tenant_state(), &requester, &approval), [RequestChanges, Reject]);
    assert_eq!(choices(&world.tenant_state(), &person(Role::Admin), &approval), ALL);
}

#[test]
fn the_first_decision_wins_and_a_blank_comment_is_none() {
    let (mut world, approval) = asked(supervised());
    assert!(matches!(world.decide(approval.id, RequestChanges, " "), Err(Refusal::Invalid { .. })));

    let Ok(Answer::Approval(decided)) = world.decide(approval.id, Reject, " ") else { panic!() };

    assert_eq!(
        (decided.status, &decided.comment, decided.decided_at),
        (ApprovalStatus::Rejected, &None, Some(world.now))
    );
    assert!(matches!(world.decide(approval.id, Approve, ""), Err(Refusal::AlreadyDecided { .. })));
}

#[test]
fn a_task_waits_for_its_own_approval_and_its_end_withdraws_the_rest() {
    let (mut world, task) = World::with_tools(supervised());
    world.rule(task, &[command(), command(), command()]);
    let raised = world.pending();

    world.decide(raised[1].id, Approve, "").unwrap();
    assert_eq!(world.status(task), Status::AwaitingApproval);
    world.decide(raised[0].id, Approve, "").unwrap();
    assert_eq!(world.status(task), Status::Assigned);

    world.user(UserCommand::Steer { task, steering: Steering::Cancel }).unwrap();
    assert_eq!(world.pending(), []);
}

#[test]
fn a_budget_grows_by_its_allowance_or_the_task_fails_with_the_persons_words() {
    for (choice, comment) in [(Approve, ""), (Reject, "enough")] {
        let mut world =
            World::new(json!({"budget": {"per_task_limit": 0.000_001, "on_exceed": "pause_for_approval"}}));
        let task = world.file(json!({"title": "t"})).unwrap();
        let attempt = world.start(task);
        world.report(attempt, 1, None, ask(101));
        let (approval, before) = (world.pending()[0].clone(), world.tenant_state().task(task).unwrap());
        let Action::Budget { allowance_microcents, .. } = approval.action else { panic!() };

        world.decide(approval.id, choice, comment).unwrap();

        let after = world.tenant_state().task(task).unwrap();
        match &after.error {
            None => assert_eq!(
                (choice, after.budget, after.version),
                (Approve, Some(Microcents(100) + allowance_microcents), before.version + 2)
            ),
            Some(error) => assert!(
                error.code == FailureCode::BudgetExceeded && error.message.ends_with("rejected it: enough")
            ),
        }
    }
}

#[test]
fn a_member_decides_only_what_their_own_chat_asks_for_being_stricter() {
    for (settings, is_theirs) in [(json!({}), true), (supervised(), false)] {
        let (world, task_id) = World::with_tools(settings);
        let mut tenant_state = TenantState::clone(&world.tenant_state());
        let turn = Arc::make_mut(tenant_state.tasks.get_mut(&task_id).unwrap());
        turn.session_id = Some(task_id);
        turn.progress.autonomy = serde_json::from_value(json!({"level": "supervised"})).unwrap();
        let approval = Approval { task_id, ..asked(supervised()).1 };
        let may = |by| !choices(&tenant_state, &by, &approval).is_empty();
        let owner = |role| Principal { actor: Actor::operator(), role };
        assert_eq!(
            [owner(Role::Member), owner(Role::Viewer), person(Role::Member)].map(may),
            [is_theirs, false, false]
        );
    }
}
