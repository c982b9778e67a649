//! One conversation in memory. The test plays the runtime: it gives the commands, and the result of each task.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::Value;

use crate::{
    config::{self, Notices, Source},
    domain::{
        Action, ActionId, Completion, ConversationKey, Customer, Entry, Escalation, Happened, Map, Meaning, Notice,
        Receipt, Role, State, Time, ToolCall, TriageDecision,
    },
    engine::{
        Actor, Change, Facts, Fetched, Halt, Hasher, Need, Refusal, Setup, Task, TaskResult,
        commands::{
            messages::{self, Posted},
            prepared::{Incoming, PreparedMessage},
            timers,
            work::{self, Fence, FinishedTask, Lease},
        },
        once::{self, OnceTool},
    },
    intake::Cleaned,
    model::ModelResult,
    tools::{CallError, Listed, ToolDefinition, ToolDefinitions},
};

pub struct Bench {
    pub setup: Setup,
    pub state: Arc<State>,
    pub now: Time,
    pub models_up: Vec<&'static str>,
    pub mails_left: usize,
    pub events: Vec<Happened>,
    pub actions: HashMap<ActionId, Action>,
    pub once_keys: HashMap<String, ActionId>,
    receipts: Vec<Receipt>,
    journal: Vec<Entry>,
}

/// A task that has been given out, and not yet answered.
pub struct Pending {
    pub task: Task,
    lease: Lease,
    fence: Fence,
}

fn setup() -> Setup {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/src/engine/tests/desk.toml");
    let settings = config::load(&Source::file(file), &|_| None).unwrap();
    let define =
        |(name, tool): (&String, _)| (name.clone(), ToolDefinition::new(name, tool, Listed::default()).unwrap().into());
    let tools: ToolDefinitions = settings.tools.iter().map(define).collect();
    let hasher = Hasher::new("secret").unwrap();
    let once_schemes = once::reconcile(&mut Vec::new(), &OnceTool::all(&tools, &hasher), |_| true, |_| false).unwrap();
    Setup { settings: Arc::new(settings), tools, hasher, once_schemes }
}

pub fn from_customer(text: &str) -> Incoming {
    let customer = Customer { id: "cus_1".into(), attributes: Map::new() };
    Incoming { text: text.to_owned(), customer: Some(customer), ..Incoming::default() }
}

pub fn english(notice: Notice) -> String {
    Notices::default().text(notice, None).to_owned()
}

pub fn staff() -> Actor {
    Actor::named("staff")
}

impl Bench {
    pub fn new() -> Bench {
        Bench {
            setup: setup(),
            state: Arc::new(State { id: "chat".into(), key: ConversationKey(1), ..State::default() }),
            now: Time(1_000_000),
            models_up: vec!["main"],
            mails_left: 10,
            events: Vec::new(),
            actions: HashMap::new(),
            once_keys: HashMap::new(),
            receipts: Vec::new(),
            journal: Vec::new(),
        }
    }

    /// Runs a command as the runtime would: it starts with no facts, and fetches each that is asked for.
    pub fn run<T>(&mut self, command: impl Fn(&mut Change<'_>) -> Result<T, Halt>) -> Result<T, Refusal> {
        let mut fetched = Fetched::default();
        let (value, commit) = loop {
            let facts = Facts {
                setup: &self.setup,
                now: self.now,
                node: &"node".into(),
                models_up: &self.models_up,
                journal: &self.journal,
                fetched: &fetched,
            };
            let mut change = Change::new(&self.state, &facts);
            match command(&mut change) {
                Ok(value) => break (value, change.into_commit()),
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Needs(need)) => self.fetch(need, &mut fetched),
            }
        };
        let Some(commit) = commit else { return Ok(value) };
        let records = commit.records;
        self.state = commit.state;
        self.events.extend(records.events.into_iter().map(|event| event.body));
        self.journal.extend(records.journal);
        self.receipts.extend(records.receipts);
        self.actions.extend(records.actions.into_iter().map(|action| (action.id.clone(), action)));
        self.once_keys.retain(|_, holder| !records.releases.contains(holder));
        self.once_keys.extend(records.claims.into_iter().map(|claim| (claim.key, claim.action_id)));
        Ok(value)
    }

    fn fetch(&mut self, need: Need, fetched: &mut Fetched) {
        match need {
            Need::Transcript => {
                fetched.transcript = Some(self.events.iter().filter_map(Happened::transcript_line).collect())
            }
            Need::Receipt(key) => {
                fetched.receipts.insert(key.clone(), self.receipts.iter().find(|receipt| receipt.key == key).cloned());
            }
            Need::OnceHolder(key) => {
                fetched.once_holders.insert(key.clone(), self.once_keys.get(&key).cloned());
            }
            Need::Action(id) => {
                fetched.actions.insert(id.clone(), self.actions.get(&id).cloned());
            }
            Need::Approval(id) => {
                let decided = self.events.iter().find_map(|event| match event {
                    Happened::ApprovalDecided(approval) if approval.id == id => Some(approval.clone()),
                    _ => None,
                });
                fetched.approvals.insert(id, decided);
            }
            Need::MailCap { .. } => {
                fetched.past_mail_cap.push(self.mails_left == 0);
                self.mails_left = self.mails_left.saturating_sub(1);
            }
            Need::Meanings(text) => {
                fetched.meanings.insert(text, vec![Meaning::Unclear]);
            }
            other => panic!("no test needs {other:?}"),
        }
    }

    pub fn prepare(&self, incoming: Incoming) -> PreparedMessage {
        let cleaned = Cleaned { text: incoming.text.clone(), ..Cleaned::default() };
        PreparedMessage::new(&self.setup, incoming, cleaned, self.now.date())
    }

    pub fn post(&mut self, prepared: &PreparedMessage) -> Result<Posted, Refusal> {
        self.run(|change| messages::post(change, prepared, &staff()))
    }

    pub fn customer_writes(&mut self, text: &str) {
        self.post(&self.prepare(from_customer(text))).unwrap();
    }

    pub fn staff_replies(&mut self, text: &str) {
        self.post(&self.prepare(Incoming { role: Role::Agent, text: text.to_owned(), ..Incoming::default() })).unwrap();
    }

    pub fn pass(&mut self, time: Duration) {
        self.now = self.now + time;
        self.run(timers::fire).unwrap();
    }

    /// Starts a worker on the conversation's present lease.
    pub fn work(&mut self) -> Option<Pending> {
        self.go_on(Lease::of(&self.state), None)
    }

    /// No procedure or article fits any words, so a worker's default procedure or its model gets them.
    fn go_on(&mut self, lease: Lease, finished: Option<FinishedTask>) -> Option<Pending> {
        let task = self.run(|change| work::go_on(change, lease, finished.as_ref())).unwrap()?;
        let fence = Fence::of(&self.state);
        let Task::Understand(input) = task else { return Some(Pending { task, lease, fence }) };
        let result = TaskResult::Understood { input, reading: Box::default() };
        self.go_on(lease, Some(FinishedTask { fence, settings: self.setup.settings.clone(), result }))
    }

    #[track_caller]
    fn answer(&mut self, pending: Option<Pending>, result: impl FnOnce(Task) -> Option<TaskResult>) -> Option<Pending> {
        let Pending { task, lease, fence } = pending.expect("a task");
        let result = result(task).expect("a task of that kind");
        self.go_on(lease, Some(FinishedTask { fence, settings: self.setup.settings.clone(), result }))
    }

    #[track_caller]
    pub fn triage_chooses(&mut self, pending: Option<Pending>, route: Option<&str>) -> Option<Pending> {
        self.answer(pending, |task| {
            let Task::Triage { count, .. } = task else { return None };
            let decision = TriageDecision { category: route.map(str::to_owned), ..TriageDecision::default() };
            Some(TaskResult::Triaged { count, decision: Box::new(decision), reading: Box::default() })
        })
    }

    #[track_caller]
    pub fn model_calls(&mut self, pending: Option<Pending>, tool: &str, arguments: Value) -> Option<Pending> {
        let id = format!("call_{}", self.journal.len()).into();
        let call = ToolCall { id, name: tool.to_owned(), arguments: arguments.to_string() };
        let answer =
            ModelResult { result: Ok(Completion { calls: vec![call], ..Completion::default() }), calls: Vec::new() };
        self.answer(pending, |task| {
            let Task::Think { consulted } = task else { return None };
            Some(TaskResult::Thought { specialist: "any".to_owned(), consulted, answer })
        })
    }

    #[track_caller]
    pub fn tool_answers(&mut self, pending: Option<Pending>, answer: Result<Value, CallError>) -> Option<Pending> {
        self.answer(pending, |task| {
            let Task::Write { action, .. } = task else { return None };
            Some(TaskResult::Written { action_id: action.id, answer })
        })
    }

    /// The customer writes, and triage sends it to `route`.
    pub fn routed_to(&mut self, route: &str, text: &str) -> Option<Pending> {
        self.customer_writes(text);
        let triage = self.work();
        self.triage_chooses(triage, Some(route))
    }

    /// All that Baton and its specialists have said to the customer.
    pub fn replies(&self) -> Vec<String> {
        let lines = self.events.iter().filter_map(Happened::transcript_line);
        lines.filter(|line| line.role == Role::Assistant).map(|line| line.text).collect()
    }

    pub fn escalations(&self) -> Vec<Escalation> {
        let reason =
            |event: &Happened| if let Happened::Escalated { reason, .. } = event { Some(*reason) } else { None };
        self.events.iter().filter_map(reason).collect()
    }

    pub fn count(&self, event_type: &str) -> usize {
        self.events.iter().filter(|event| event.name() == event_type).count()
    }
}

/// The action that a pending task would send, if it is a write.
pub fn write_in(pending: &Option<Pending>) -> Option<&Action> {
    match &pending.as_ref()?.task {
        Task::Write { action, .. } => Some(action),
        _ => None,
    }
}

pub fn code<T>(result: Result<T, Refusal>) -> Option<&'static str> {
    match result {
        Err(Refusal::Conflict { code, .. }) => Some(code),
        _ => None,
    }
}
