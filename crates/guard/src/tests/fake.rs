//! A chain whose every answer a test chooses, and the short ways to submit it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::*;

pub const FORM: Asking = Asking {
    place: "form",
    if_unanswered: "Try the page.",
};
/// Well before this machine's time, so that no test's dates look wrong by that.
pub const NOON: Timestamp = Timestamp(1_700_049_600_000_000_000);
pub const SECOND: Duration = Duration::from_secs(1);
/// Longer than any wait of the guard's, but for a person.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// This long after a yes, a write is being rechecked.
pub const UNSIGNED: Duration = Duration::from_millis(500);
/// This long after a yes, a write is signed and on its way.
pub const SIGNED: Duration = Duration::from_millis(1_500);

pub type Settle = fn() -> StepOutcome<Reply>;
pub type Alter = fn(&mut Transfer);

pub const SUCCEEDED: Settle = || StepOutcome::Succeeded(Reply::local(json!("paid")));
pub const ALREADY_DONE: Settle = || StepOutcome::AlreadyDone(Reply::local(json!("paid before")));
pub const VOID: Settle = || StepOutcome::Void(fault());
pub const FAILED: Settle = || StepOutcome::Failed(fault());
pub const NEVER_RAN: Settle = || StepOutcome::NeverRan(fault());
pub const FORGOTTEN: Settle = || StepOutcome::Forgotten(fault());
pub const UNKNOWN: Settle = || StepOutcome::Unknown(fault());

pub const OTHER_SIGNER: Alter = |transfer| transfer.terms.signer.push('!');
pub const OTHER_NETWORK: Alter = |transfer| transfer.terms.network.push('!');
pub const OTHER_ASSET: Alter = |transfer| transfer.spend().asset_id.push('!');
pub const OTHER_RECIPIENT: Alter = |transfer| {
    transfer.spend().recipient = Some(recipient("stranger"));
    transfer.spend().limits.recipients = None;
    transfer.spend().limits.spenders = None;
};

#[derive(Clone)]
pub struct Transfer {
    pub terms: Terms,
    pub payload: Payload,
    /// How each step but the main one ends. One that is not here is needless.
    pub others: Vec<(Role, Settle)>,
    pub filling: Duration,
    pub revalued: Option<Spend>,
    pub signing: Duration,
    pub time: Timestamp,
    /// Of the main step. The others pass.
    pub recheck: Result<()>,
    /// A random one, if `None`.
    pub request_id: Option<&'static str>,
    pub sending: Duration,
    pub ran_at: Option<Timestamp>,
    pub evidence: Evidence,
    pub settle: Settle,
    /// Whether each request but the first gets its name only once it has left.
    pub is_relayed: bool,
    pub signatures: Arc<AtomicUsize>,
    /// What its recheck was told.
    pub earlier: Arc<Mutex<EarlierSteps>>,
    /// How many of its rechecks meet an outage.
    pub outages: Arc<AtomicUsize>,
    /// The step in flight that it was placed behind.
    pub followed: Arc<Mutex<Option<Json>>>,
    /// Whether its last step was told that a person had been asked.
    pub was_asked: Arc<AtomicBool>,
}

impl Transfer {
    pub fn of(amount: u8) -> Self {
        let payload = Payload {
            target: "ledger".to_owned(),
            method: "transfer".to_owned(),
            bytes: vec![amount],
        };
        let unit = Unit::new("T", 0);
        let spend = Spend {
            recipient: Some(recipient("friend")),
            ..Spend::new("token".to_owned(), unit, amount.into(), Limits::default())
        };
        Self {
            terms: Terms {
                signer: "me".to_owned(),
                network: "test".to_owned(),
                code: "v1".to_owned(),
                caps: String::new(),
                order: Order::Any,
                spends: vec![spend],
                steps: vec![Step {
                    target: payload.target.clone(),
                    method: payload.method.clone(),
                    role: Role::Main,
                    bytes: Template::Exact(vec![amount]),
                    conditions: Json::Null,
                }],
            },
            payload,
            others: Vec::new(),
            filling: Duration::ZERO,
            revalued: None,
            signing: Duration::ZERO,
            time: NOON,
            recheck: Ok(()),
            request_id: None,
            sending: SECOND,
            ran_at: None,
            evidence: Evidence::default(),
            settle: SUCCEEDED,
            is_relayed: false,
            signatures: Arc::default(),
            earlier: Arc::default(),
            outages: Arc::default(),
            followed: Arc::default(),
            was_asked: Arc::default(),
        }
    }

    /// With limits of 10 a call and 15 a day, to "friend" alone.
    pub fn limited(amount: u8) -> Self {
        let mut transfer = Self::of(amount);
        transfer.spend().limits = Limits {
            per_call: Some(10_u8.into()),
            per_day: Some(15_u8.into()),
            recipients: Some(["friend".to_owned()].into()),
            spenders: Some(["friend".to_owned()].into()),
            ..Limits::default()
        };
        transfer
    }

    pub fn but(mut self, alter: Alter) -> Self {
        alter(&mut self);
        self
    }

    pub fn at(self, time: Timestamp) -> Self {
        Self { time, ..self }
    }

    pub fn ending(self, settle: Settle) -> Self {
        Self { settle, ..self }
    }

    pub fn kind(mut self, kind: SpendKind) -> Self {
        self.spend().kind = kind;
        self.spend()
            .drawn_on
            .extend((kind == SpendKind::Draw).then(|| "friend".to_owned()));
        self
    }

    pub fn order(mut self, order: Order) -> Self {
        self.terms.order = order;
        self
    }

    /// With a fee of 10 besides, of the asset "gas", of which 15 may go in a day.
    pub fn with_fee(mut self) -> Self {
        let mut fee = Self::limited(10).terms.spends.remove(0);
        (fee.asset_id, fee.kind, fee.recipient) =
            ("gas".to_owned(), SpendKind::UnattendedFee, None);
        self.terms.spends.push(fee);
        self
    }

    pub fn spend(&mut self) -> &mut Spend {
        &mut self.terms.spends[0]
    }

    pub fn call_id(&self) -> CallId {
        let arguments = hex::encode(&self.payload.bytes);
        let Terms {
            signer, network, ..
        } = &self.terms;
        CallId::new(signer, network, "ledger", "transfer", &arguments)
    }

    pub fn plan(&self) -> Proposal {
        let plan = Plan::new(
            self.call_id(),
            self.terms.clone(),
            View::default(),
            self.time,
        );
        Proposal::new(plan, self.clone())
    }

    pub fn routine(&self) -> Proposal {
        self.plan().but(|it| it.plan.routine = true)
    }

    pub fn keyed(&self, key: &str) -> Proposal {
        self.routine()
            .but(|it| it.key = Some(Key::new(key).unwrap()))
    }

    pub fn repeating(&self, first: &str) -> Proposal {
        self.plan()
            .but(|it| it.plan.repeats = Some(first.to_owned()))
    }

    /// A plan with a step of each role, of which only `steps` are sent. Without the main one, it fails there.
    pub fn plan_of(&self, steps: &[(Role, Settle)]) -> Proposal {
        let mut transfer = self.clone();
        let with_role = |role| Step {
            role,
            ..self.terms.steps[0].clone()
        };
        transfer.terms.steps = [Role::Preparation, Role::Main, Role::CleanUp]
            .map(with_role)
            .into();
        transfer.others = steps.to_vec();
        match steps.iter().find(|(role, _)| *role == Role::Main) {
            Some((_, settle)) => transfer.settle = *settle,
            None => transfer.recheck = transfer.recheck.and(Err(fault())),
        }
        transfer.plan()
    }

    pub fn signed(&self) -> usize {
        self.signatures.load(Ordering::SeqCst)
    }
}

impl Proposal {
    pub(super) fn but(mut self, alter: impl FnOnce(&mut Self)) -> Self {
        alter(&mut self);
        self
    }
}

/// Rechecking takes a second, and so by default does sending.
#[async_trait::async_trait]
impl Driver for Transfer {
    type Checked = Settle;
    type Request = Settle;
    type Output = Reply;

    fn parties(&self) -> (String, String) {
        (self.terms.signer.clone(), self.terms.network.clone())
    }

    async fn fill(
        &mut self,
        step: &Step,
        _: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        self.was_asked.store(progress.was_asked(), Ordering::SeqCst);
        sleep(self.filling).await;
        if let Some(spend) = self.revalued.clone() {
            progress.revalue(spend, NOON).await?;
        }
        let is_sent =
            step.role == Role::Main || self.others.iter().any(|(role, _)| *role == step.role);
        Ok(is_sent.then(|| self.payload.bytes.clone()))
    }

    async fn recheck(&self, step: &Step, _: &Payload, earlier: EarlierSteps) -> Result<Settle> {
        *lock(&self.earlier) = earlier;
        sleep(SECOND).await;
        let one_less = |left: usize| left.checked_sub(1).filter(|_| step.role == Role::Main);
        if (self
            .outages
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_less))
        .is_ok()
        {
            return Err(Error::new(Code::Unreachable, "Down.").transient(true));
        }
        let other = self
            .others
            .iter()
            .find(|(role, _)| *role == step.role && *role != Role::Main);
        other.map_or(self.recheck.clone().map(|()| self.settle), |it| Ok(it.1))
    }

    fn follow(&self, _: &mut Settle, previous: Json) -> Result<()> {
        *lock(&self.followed) = Some(previous);
        Ok(())
    }

    async fn sign(&self, authorized: Authorized, settle: Settle) -> Result<Signed<Settle>> {
        self.signatures.fetch_add(1, Ordering::SeqCst);
        sleep(self.signing).await;
        let random = hex::encode(chaingate_core::random::<8>()?);
        Ok(Signed {
            request: settle,
            request_id: self.request_id.map_or(random, str::to_owned),
            time: self.time,
            recovery: json!(authorized.into_payload().bytes),
        })
    }

    async fn send(&self, recorded: Recorded<Settle>, progress: &Progress) -> StepOutcome<Reply> {
        assert!(progress.write.summary().request_id.is_some());
        if self.is_relayed && self.signed() > 1 {
            progress
                .identify("its name".to_owned(), json!("its place"))
                .await;
            progress.report("Waiting for a block".to_owned());
        }
        progress.accepted(json!(self.payload.bytes));
        sleep(self.sending).await;
        if let Some(time) = self.ran_at {
            progress.ran_at(time);
        }
        progress.observed(self.evidence.clone());
        recorded.into_request()()
    }

    async fn read(&mut self, _: &Step, reply: Reply) -> Result<Reply> {
        Ok(reply)
    }

    async fn conclude(&mut self, outcome: Result<Reply>, clean_up: Option<Error>) -> Result<Reply> {
        Ok(outcome?.warning(clean_up.map(|error| error.to_string())))
    }
}

impl Write {
    pub(super) async fn ended(&self) -> Outcome {
        timeout(PATIENCE, self.outcome()).await.unwrap()
    }

    pub(super) fn id(&self) -> String {
        self.summary().id
    }
}

pub fn recipient(name: &str) -> Recipient {
    Recipient::new(name, name.to_uppercase())
}

pub fn fault() -> Error {
    Error::new(Code::Rejected, "no")
}

pub fn nobody() -> Result<Asking> {
    Err(Error::new(Code::NotApproved, "Nobody is there."))
}

pub fn new_guard() -> Guard {
    Guard::new(Journal::in_memory(), Vec::new())
}

pub async fn try_submit(
    guard: &Guard,
    plan: Proposal,
    asking: Result<Asking>,
) -> Result<Submission> {
    timeout(PATIENCE, guard.submit(plan, asking)).await.unwrap()
}

pub async fn submit(guard: &Guard, plan: Proposal) -> Submission {
    try_submit(guard, plan, Ok(FORM)).await.unwrap()
}

pub async fn open(guard: &Guard, plan: Proposal) -> (Write, Ticket) {
    let submission = submit(guard, plan).await;
    assert!(!submission.joined);
    (submission.write, submission.ticket.unwrap())
}

pub async fn approve(guard: &Guard, plan: Proposal) -> Write {
    let (write, ticket) = open(guard, plan).await;
    assert!(guard.decide(&ticket, Verdict::Approved));
    write
}

/// Approves `plan`, and gives the id of its write once its caller has the outcome.
pub async fn run(guard: &Guard, plan: Proposal) -> String {
    let write = approve(guard, plan).await.ended().await.write;
    tell(guard, write.clone());
    write.id
}

/// The state in which `plan` ends if nobody can be asked, or why it is refused.
pub async fn unasked(guard: &Guard, plan: Proposal) -> Result<State> {
    let write = try_submit(guard, plan, nobody()).await?.write;
    tell(guard, write.ended().await.write);
    Ok(write.summary().state)
}

/// Writes an outcome to its caller.
pub fn tell(guard: &Guard, write: WriteSummary) {
    if let Some(answering) = guard.answering(write) {
        answering.written();
    }
}

/// A person says no to `plan`.
pub async fn decline(guard: &Guard, plan: Proposal) -> Write {
    let (write, ticket) = open(guard, plan).await;
    assert!(guard.decide(&ticket, Verdict::Declined("No.".to_owned())));
    write.ended().await;
    write
}

/// What a chain that shows nothing else says of a step.
pub fn recovered(settle: Settle, time: Timestamp) -> Recovered {
    Recovered {
        settled: settle(),
        evidence: Evidence::default(),
        time,
    }
}

/// What a person would be shown of `plan`, or why it is refused before anyone is asked.
pub async fn shown(guard: &Guard, plan: Proposal) -> Result<View> {
    let write = try_submit(guard, plan, Ok(FORM)).await?.write;
    write.cancel();
    write.ended().await;
    Ok(write.view().clone())
}

pub async fn refusal(guard: &Guard, transfer: &Transfer) -> Option<Code> {
    shown(guard, transfer.plan())
        .await
        .err()
        .map(|error| error.code)
}

pub async fn ending(write: &Write) -> (State, Option<(Code, Sent)>) {
    let outcome = write.ended().await;
    (
        outcome.write.state,
        outcome.result.err().map(|error| (error.code, error.sent)),
    )
}

/// As [`ending`], by the journal.
pub async fn recorded(guard: &Guard, id: &str) -> (State, Option<(Code, Sent)>) {
    let record = guard.find(id).await.unwrap();
    let error = record.result().and_then(Result::err);
    (record.state, error.map(|error| (error.code, error.sent)))
}

pub async fn spent_of(guard: &Guard, asset_id: &str, now: Timestamp) -> u32 {
    let spent = guard.spent(asset_id.to_owned(), "me".to_owned(), now).await;
    spent.unwrap().try_into().unwrap()
}

pub async fn spent(guard: &Guard) -> u32 {
    spent_of(guard, "token", NOON).await
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
