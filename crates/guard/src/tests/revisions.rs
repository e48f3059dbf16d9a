//! Rules that change while a write waits.

use std::sync::{Arc, Mutex};

use super::*;

#[derive(Default)]
struct Changing(Mutex<Option<Result<Revision>>>);

#[async_trait::async_trait]
impl Rules for Changing {
    async fn revise(&self) -> Result<Option<Revision>> {
        lock(&self.0).clone().transpose()
    }
}

fn ruled(plan: Proposal) -> (Proposal, Arc<Changing>) {
    let rules = Arc::<Changing>::default();
    (plan.but(|it| it.rules = Some(rules.clone())), rules)
}

#[tokio::test(start_paused = true)]
async fn whatever_tightens_binds_until_the_signature() {
    let cases: [(Alter, _); 8] = [
        (|it| it.spend().limits.per_day = Some(5_u8.into()), None),
        (
            |it| it.spend().limits.per_day = Some(4_u8.into()),
            Some(Code::DailyCapExceeded),
        ),
        (
            |it| it.spend().limits.per_call = Some(4_u8.into()),
            Some(Code::TxCapExceeded),
        ),
        (
            |it| it.spend().limits.recipients = Some([].into()),
            Some(Code::RecipientNotAllowed),
        ),
        (|it| it.terms.code.push('!'), Some(Code::CodeChanged)),
        (|it| it.terms.caps.push('!'), Some(Code::TermsChanged)),
        (OTHER_SIGNER, Some(Code::TermsChanged)),
        (OTHER_ASSET, Some(Code::TermsChanged)),
    ];
    for (alter, code) in cases {
        for after_yes in [Duration::ZERO, UNSIGNED] {
            let (guard, transfer) = (new_guard(), Transfer::limited(5));
            let (plan, rules) = ruled(transfer.plan());
            let write = approve(&guard, plan).await;
            if !after_yes.is_zero() {
                sleep(after_yes).await;
            }
            let terms = transfer.clone().but(alter).terms;
            *lock(&rules.0) = Some(Ok(Revision {
                terms,
                routine: false,
            }));
            assert_eq!(ending(&write).await.1, code.map(|code| (code, Sent::No)));
            let is_sent = code.is_none();
            assert_eq!(
                (transfer.signed(), spent(&guard).await),
                (is_sent.into(), 5 * u32::from(is_sent))
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unattended_write_needs_its_leave_to_the_end() {
    let (guard, transfer) = (new_guard(), Transfer::limited(5));
    let (plan, rules) = ruled(transfer.routine());
    let write = submit(&guard, plan).await.write;
    sleep(UNSIGNED).await;
    let terms = transfer.terms.clone();
    *lock(&rules.0) = Some(Ok(Revision {
        terms,
        routine: false,
    }));
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::NotApproved, Sent::No)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_only_the_clean_up_through() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let steps = [Role::Preparation, Role::Main, Role::CleanUp].map(|role| (role, SUCCEEDED));
    let (plan, rules) = ruled(transfer.plan_of(&steps));
    let write = approve(&guard, plan).await;
    sleep(SIGNED).await;
    *lock(&rules.0) = Some(Err(Error::new(Code::WritesDisabled, "Paused.")));
    assert_eq!(
        ending(&write).await,
        (State::Failed, Some((Code::WritesDisabled, Sent::Yes)))
    );
    assert_eq!((transfer.signed(), spent(&guard).await), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_stop_is_the_cause_of_a_recheck_that_failed_with_it_unless_that_may_pass() {
    for (is_transient, code) in [(false, Code::WritesDisabled), (true, Code::Rejected)] {
        let transfer = Transfer {
            recheck: Err(fault().transient(is_transient)),
            ..Transfer::limited(1)
        };
        let (plan, rules) = ruled(transfer.routine());
        let write = submit(&new_guard(), plan).await.write;
        sleep(UNSIGNED).await;
        *lock(&rules.0) = Some(Err(Error::new(Code::WritesDisabled, "Paused.")));
        assert_eq!(ending(&write).await.1, Some((code, Sent::No)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_held_to_them_before_any_call_and_behind_another() {
    let lapsed = |transfer: &Transfer| {
        Some(Ok(Revision {
            terms: transfer.terms.clone(),
            routine: false,
        }))
    };
    for (after, overlaps, expected) in [(Duration::ZERO, false, [0, 0]), (SIGNED, true, [1, 0])] {
        let all = [
            Transfer::limited(1).but(|it| it.signing = SECOND),
            Transfer::limited(2),
        ]
        .map(|it| it.order(Order::InTurn));
        let (second, rules) = ruled(all[1].routine());
        let rows = [all[0].routine(), second].map(|it| Row {
            overlaps,
            ..it.into()
        });
        let machine = Machine::new();
        let write = submit(&machine.guard(), super::batches::batch(rows.into()))
            .await
            .write;
        if !after.is_zero() {
            sleep(after).await;
        }
        *lock(&rules.0) = lapsed(&all[1]);
        write.ended().await;
        assert_eq!(all.map(|it| it.signed()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_doubt_asks_a_person_and_ends_every_answer() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let doubtful = || {
        transfer
            .routine()
            .but(|it| it.plan.doubt = Some("Which?".to_owned()))
    };
    assert_says(
        &unasked(&guard, doubtful()).await.unwrap_err().to_string(),
        "Which?",
    );
    let write = decline(&guard, doubtful()).await;
    assert_says(&write.view().warnings.concat(), "Which?");
    assert_says(
        &write.ended().await.result.unwrap_err().to_string(),
        "No. Which?",
    );
}

#[tokio::test(start_paused = true)]
async fn a_yes_is_not_signed_ten_minutes_later() {
    let transfer = Transfer::of(1).but(|it| it.filling = TICKET_LIFE);
    let write = approve(&new_guard(), transfer.plan()).await;
    sleep(TICKET_LIFE).await;
    assert_eq!(
        (ending(&write).await.0, transfer.signed()),
        (State::Refused, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_stopped_while_it_waits_never_starts() {
    let guard = new_guard();
    let (plan, rules) = ruled(Transfer::of(1).but(|it| it.filling = TICKET_LIFE).plan());
    *lock(&rules.0) = Some(Err(Error::new(Code::WritesDisabled, "Paused.")));
    assert_eq!(ending(&approve(&guard, plan).await).await.0, State::Refused);
}

#[tokio::test(start_paused = true)]
async fn an_outage_while_it_is_planned_again_costs_no_yes() {
    let (plan, rules) = ruled(Transfer::of(1).plan());
    *lock(&rules.0) = Some(Err(fault().transient(true)));
    let write = approve(&new_guard(), plan).await;
    sleep(SECOND * 5).await;
    *lock(&rules.0) = None;
    assert_eq!(ending(&write).await, (State::Succeeded, None));
}

#[tokio::test(start_paused = true)]
async fn an_end_or_an_underlying_limit_that_is_set_meanwhile_binds() {
    let behind: Alter = |it| {
        it.terms
            .spends
            .extend(Transfer::limited(11).but(OTHER_ASSET).terms.spends)
    };
    let cases: [(Alter, _); 3] = [
        (|_| {}, None),
        (
            |it| it.spend().limits.until = Some(NOON),
            Some(Code::NotApproved),
        ),
        (behind, Some(Code::TxCapExceeded)),
    ];
    for (alter, code) in cases {
        let transfer = Transfer::limited(6);
        let (plan, rules) = ruled(transfer.routine());
        let terms = transfer.but(alter).terms;
        *lock(&rules.0) = Some(Ok(Revision {
            terms,
            routine: true,
        }));
        let write = submit(&new_guard(), plan).await.write;
        assert_eq!(ending(&write).await.1, code.map(|it| (it, Sent::No)));
    }
}
