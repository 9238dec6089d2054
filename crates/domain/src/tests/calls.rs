//! The gate before every tool call.

use super::*;
use crate::base::ids::ApprovalId;
use crate::base::limits::MAX_CALLS_PER_REPLY;
use crate::model::agent::transcript::{CallName, Message};
use crate::model::task::approval::{Action, Approval};
use crate::model::task::verdict::Ruling;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::report::CallRequest;

pub fn call(tool: &str, arguments: Value) -> CallRequest {
    CallRequest { tool: tool.to_owned(), arguments: Ok(arguments), diff: None }
}

pub fn command() -> CallRequest {
    call("run_command", json!({"command": "make"}))
}

fn read() -> CallRequest {
    call("read_file", json!({"path": "a"}))
}

fn write() -> CallRequest {
    call("write_file", json!({"path": "a", "content": ""}))
}

fn denial(verdict: Verdict) -> String {
    let Verdict::Call(rulings) = verdict else { panic!("{verdict:?} rules on nothing") };
    let [Ruling::Deny(reason)] = &rulings[..] else { panic!("{rulings:?} is no denial") };
    reason.clone()
}

impl World {
    pub fn with_tools(settings: Value) -> (Self, TaskId) {
        let mut world = Self::new(settings);
        world.grant(json!({}));
        let task = world.file(json!({"title": "t"})).unwrap();
        (world, task)
    }

    fn grant(&mut self, fields: Value) {
        let tools = ["read_file", "write_file", "run_command", "comment_on_issue", "http_request"];
        let mut agent = json!({"system_prompt": "p", "tools": tools, "allowed_command_globs": ["*"], "allowed_domains": ["a.example"]});
        json_patch::merge(&mut agent, &fields);
        let (name, body) = (
            DefinitionName::Agent(crate::model::agent::assistant()),
            Definition::Agent(serde_json::from_value(agent).unwrap()),
        );
        self.user(UserCommand::Define { name, body, if_version: None }).unwrap();
    }

    /// In an attempt of its own, from the first call of the first reply.
    pub fn rule(&mut self, task: TaskId, calls: &[CallRequest]) -> Verdict {
        self.rule_from(task, 0, calls, Vec::new())
    }

    fn rule_from(
        &mut self,
        task: TaskId,
        position: usize,
        calls: &[CallRequest],
        messages: Vec<Arc<Message>>,
    ) -> Verdict {
        let attempt = self.start(task);
        let intent =
            Intent::Call { first: CallName { step: 0, position: position as u32 }, calls: calls.into() };
        let report =
            Arc::new(Report { attempt, step: 1, record: Record { messages, ..Record::default() }, intent });
        let Answer::Verdict(verdict) = self.system(SystemCommand::Report { report, pressure: None }) else {
            panic!()
        };
        self.leave(attempt);
        verdict
    }

    pub fn pending(&self) -> Vec<Arc<Approval>> {
        self.tenant_state().open_approvals().cloned().collect()
    }

    pub fn decide(&mut self, approval: ApprovalId, choice: Choice, comment: &str) -> Result<Answer, Refusal> {
        self.user(UserCommand::Decide { approval, choice, comment: Some(comment.to_owned()), payload: None })
    }
}

pub fn supervised() -> Value {
    json!({"autonomy": {"level": "supervised"}})
}

fn reply_with_a_call() -> Arc<Message> {
    use crate::model::agent::transcript::{Part, Reply, Stop, ToolCall};
    let call = ToolCall { id: String::new(), name: "read_file".into(), arguments: "{}".into(), opaque: None };
    let model = "p/m".parse().unwrap();
    Arc::new(Message::Assistant(Reply {
        model,
        parts: vec![Part::Call(call)],
        stop: Stop::End,
        usage: None,
        request_bytes: 0,
    }))
}

#[test]
fn reads_run_together_and_a_change_runs_alone() {
    for (calls, running) in [
        (vec![read(), read(), command(), read()], 2),
        (vec![command(), read()], 1),
        (vec![write(), write()], 1),
    ] {
        let (mut world, task) = World::with_tools(json!({}));
        assert_eq!(world.rule(task, &calls), Verdict::Call(vec![Ruling::Run; running]));
    }
}

#[test]
fn a_command_that_was_started_never_runs_again_and_a_write_does() {
    for (call, again) in [(command(), Ruling::OutcomeUnknown), (write(), Ruling::Run)] {
        let (mut world, task) = World::with_tools(json!({}));
        world.rule(task, std::slice::from_ref(&call));
        assert_eq!(world.rule(task, &[call]), Verdict::Call(vec![again]));
    }
}

#[test]
fn a_call_is_denied_with_its_reason() {
    let (mut world, task) = World::with_tools(json!({}));
    let garbled = CallRequest { arguments: Err("no JSON".to_owned()), ..read() };
    assert!(denial(world.rule(task, &[garbled])).contains("no JSON"));
    assert!(denial(world.rule(task, &[call("git_diff", json!({}))])).contains("git_diff"));
    assert!(
        denial(world.rule_from(task, MAX_CALLS_PER_REPLY, &[read()], vec![])).contains("one reply may make")
    );
    assert_eq!(
        world.rule_from(task, MAX_CALLS_PER_REPLY - 1, &[read()], vec![reply_with_a_call()]),
        Verdict::Call(vec![Ruling::Run])
    );

    world.user(UserCommand::Steer { task, steering: Steering::Cancel }).unwrap();
    world.user(UserCommand::Steer { task, steering: Steering::Reopen(Default::default()) }).unwrap();
    assert!(denial(world.rule(task, &[read()])).contains("was stopped before"));
}

#[test]
fn a_task_may_have_its_rounds_and_no_more() {
    let (mut world, task) = World::with_tools(json!({}));
    world.grant(json!({"max_tool_rounds": 2}));
    for expected in [Status::Assigned, Status::Assigned, Status::Failed] {
        world.rule_from(task, 0, &[read()], vec![reply_with_a_call()]);
        assert_eq!(world.status(task), expected);
    }
}

#[test]
fn all_of_a_replys_approvals_are_raised_at_once_and_only_once() {
    let (mut world, task) = World::with_tools(
        json!({"autonomy": {"level": "supervised"}, "external_actions": {"comment": "approval"}}),
    );
    let post = call("http_request", json!({"method": "POST", "url": "https://a.example/"}));
    let calls = [command(), post, call("comment_on_issue", json!({"repo": "a/b"}))];
    assert_eq!(world.rule(task, &calls), Verdict::Stop);

    let raised = world.pending();
    let summaries: Vec<&str> = raised.iter().map(|approval| &*approval.summary).collect();
    assert_eq!(
        summaries,
        ["run_command: make", "http_request: POST https://a.example/", "comment_on_issue: a/b"]
    );
    assert!(matches!(
        [&raised[0].action, &raised[2].action],
        [Action::ToolCall { .. }, Action::ForgeCall { .. }]
    ));

    world.decide(raised[0].id, Choice::Approve, "").unwrap();
    assert_eq!(world.rule_from(task, 1, &calls[1..], vec![]), Verdict::Stop);
    assert_eq!(world.pending(), raised[1..]);
}

#[test]
fn a_persons_answer_decides_the_call() {
    for (choice, expected) in [
        (Choice::Approve, Ruling::Run),
        (Choice::Reject, Ruling::Deny("Not run: a person rejected this call. They said: why".to_owned())),
        (
            Choice::RequestChanges,
            Ruling::Deny("Not run: a person asked for changes to this call. They said: why".to_owned()),
        ),
    ] {
        let (mut world, task) = World::with_tools(supervised());
        world.rule(task, &[command()]);
        let decided = world.decide(world.pending()[0].id, choice, "why").unwrap();
        assert!(matches!(decided, Answer::Approval(it) if it.comment.as_deref() == Some("why")));
        assert_eq!(world.rule(task, &[command()]), Verdict::Call(vec![expected]));
    }
}

#[test]
fn an_approval_is_withdrawn_with_its_tool_and_raised_anew_when_that_is_back() {
    let (mut world, task) = World::with_tools(supervised());
    let calls = [write(), command(), write()];
    world.rule(task, &calls);
    let raised = world.pending();
    world.decide(raised[0].id, Choice::Approve, "").unwrap();

    world.grant(json!({"tools": ["write_file"]}));
    world.rule(task, &calls);
    assert_eq!(world.pending(), raised[2..]);

    world.grant(json!({}));
    assert_eq!(world.rule_from(task, 1, &calls[1..], vec![]), Verdict::Stop);
    assert_eq!(world.pending().len(), 2);
}

#[test]
fn a_load_never_brings_back_an_approval_that_has_since_been_decided() {
    let (mut world, task) = World::with_tools(json!({"autonomy": {"level": "supervised"}}));
    world.rule(task, &[command()]);
    let stored = Approval::clone(world.tenant_state().open_approvals().next().unwrap());
    world.user(UserCommand::Steer { task, steering: Steering::Cancel }).unwrap();

    world.state.admit(crate::Rows { approvals: vec![stored], ..Default::default() });

    assert_eq!(world.tenant_state().open_approvals().count(), 0);
}

#[test]
fn a_queues_review_reaches_its_end_however_often_labels_change() {
    let (mut world, _) = World::with_tools(json!({}));
    let last = (0..50).filter_map(|_| world.file(json!({"title": "t"}))).last().unwrap();
    world.state.set_offers([].iter());

    for label in ["a", "b", "c"] {
        world.grant(json!({"worker_labels": [label]}));
        world.now += chrono::TimeDelta::seconds(1);
        world.system(SystemCommand::Tick);
    }

    assert!(world.tenant_state().task(last).unwrap().waiting_on.as_ref().unwrap().detail.contains("`c`"));
    assert!(world.tenant_state().next_timer().is_some(), "the first tasks are not looked at again");
}
