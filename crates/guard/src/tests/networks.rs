//! Outages, steps that a node refused, and chains that lag behind what was mined.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use super::*;
use Role::{Main, Preparation};

const UNREACHABLE: (State, Option<(Code, Sent)>) =
    (State::Refused, Some((Code::Unreachable, Sent::No)));

#[derive(Default)]
struct Node {
    standing: Mutex<Option<Unmined>>,
    told: Mutex<Vec<Json>>,
}

#[async_trait::async_trait]
impl Recover for Node {
    async fn settle(&self, _: &SignedStep) -> Option<Recovered> {
        Some(lock(&self.standing).map_or(recovered(UNKNOWN, NOON), Recovered::still))
    }

    fn note_mined(&self, step: &SignedStep) {
        lock(&self.told).push(step.recovery.clone());
    }
}

fn open_node(machine: &Machine) -> (Guard, Arc<Node>) {
    let node = Arc::new(Node::default());
    (Guard::new(machine.journal(), vec![node.clone()]), node)
}

fn down_for(rechecks: usize) -> Transfer {
    let transfer = Transfer::limited(1);
    transfer.outages.store(rechecks, SeqCst);
    transfer
}

fn in_turn(amount: u8) -> Transfer {
    Transfer::of(amount).order(Order::InTurn)
}

fn refused(amount: u8) -> Transfer {
    in_turn(amount)
        .ending(UNKNOWN)
        .but(|it| it.evidence.unmined = Some(Unmined::Refused))
}

fn mined(amount: u8) -> Transfer {
    let (block, block_hash, finality) = (7, None, Finality::Included);
    in_turn(amount).but_with(Inclusion {
        block,
        block_hash,
        finality,
    })
}

impl Transfer {
    fn but_with(mut self, inclusion: Inclusion) -> Self {
        self.evidence.inclusion = Some(inclusion);
        self
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_is_told_whether_its_checks_are_as_old_as_an_approval() {
    let (asked, unattended) = (Transfer::limited(1), Transfer::limited(2));
    run(&new_guard(), asked.plan()).await;
    unasked(&new_guard(), unattended.routine()).await.unwrap();
    let told = [asked, unattended].map(|it| it.was_asked.load(SeqCst));
    assert_eq!(told, [true, false]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_costs_no_yes() {
    let (transfer, began) = (down_for(5), Instant::now());
    let write = approve(&new_guard(), transfer.plan()).await;
    sleep(SIGNED).await;
    assert_says(&write.activity(), "Waiting for the network");
    assert_eq!(ending(&write).await, (State::Succeeded, None));
    assert_eq!((transfer.signed(), began.elapsed()), (1, SECOND * 12));
}

#[tokio::test(start_paused = true)]
async fn an_outage_ends_a_write_that_nobody_approved_unless_it_has_begun() {
    for waived in [false, true] {
        let plan = down_for(1).routine().but(|it| it.plan.waived = waived);
        assert_eq!(
            ending(&submit(&new_guard(), plan).await.write).await,
            UNREACHABLE
        );
    }
    let begun = down_for(1).plan_of(&[(Preparation, SUCCEEDED), (Main, SUCCEEDED)]);
    let state = unasked(&new_guard(), begun.but(|it| it.plan.routine = true)).await;
    assert_eq!(state.unwrap(), State::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_waited_out_for_ten_minutes_or_until_a_cancellation() {
    let write = approve(&new_guard(), down_for(usize::MAX).plan()).await;
    sleep(SIGNED).await;
    write.cancel();
    assert_eq!(ending(&write).await, UNREACHABLE);

    let begun = down_for(usize::MAX).plan_of(&[(Preparation, SUCCEEDED), (Main, SUCCEEDED)]);
    let write = approve(&new_guard(), begun).await;
    sleep(TICKET_LIFE - SECOND).await;
    assert_eq!(write.summary().state, State::Sending);
    assert_eq!(
        ending(&write).await,
        (State::Failed, Some((Code::Unreachable, Sent::Yes)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_step_keeps_its_spend_holds_up_nothing_and_binds_only_its_repeat() {
    let machine = Machine::new();
    let (guard, _) = open_node(&machine);
    let id = run(&guard, refused(1).plan()).await;
    for (next, bound_by) in [(in_turn(2), vec![]), (in_turn(1), vec![json!([1])])] {
        run(&guard, next.plan()).await;
        assert_eq!(
            (next.signed(), &lock(&next.earlier).refused),
            (1, &bound_by)
        );
    }
    assert_eq!(
        (recorded(&guard, &id).await.0, spent(&guard).await),
        (State::Unknown, 4)
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_step_that_is_mined_during_the_approval_still_binds_its_repeat() {
    let machine = Machine::new();
    let (guard, repeat) = (machine.guard(), in_turn(1));
    run(&guard, refused(1).plan()).await;
    let (opened, ticket) = open(&guard, repeat.plan()).await;
    machine.guard_told(SUCCEEDED).recover().await.unwrap();
    guard.decide(&ticket, Verdict::Approved);
    ending(&opened).await;
    assert_eq!(lock(&repeat.earlier).refused, [json!([1])]);
}

#[tokio::test(start_paused = true)]
async fn the_key_of_a_refused_step_passes_to_the_repeat_that_took_its_place() {
    for (first, is_repeated, is_replayed) in [
        (refused(1), true, true),
        (refused(1), false, false),
        (Transfer::of(1).ending(UNKNOWN), true, false),
    ] {
        let machine = Machine::new();
        let guard = machine.guard();
        let key = || Some(Key::new("a").unwrap());
        run(&guard, first.plan().but(|it| it.key = key())).await;
        if is_repeated {
            run(&guard, Transfer::of(1).plan()).await;
        }
        machine.guard_told(NEVER_RAN).recover().await.unwrap();
        let again = submit(&guard, Transfer::of(1).keyed("a")).await;
        assert_eq!(again.write.summary().state == State::Succeeded, is_replayed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_step_that_was_not_the_main_one_or_has_ended_binds_nothing() {
    let machine = Machine::new();
    let guard = machine.guard();
    run(&guard, refused(1).plan_of(&[(Preparation, UNKNOWN)])).await;
    let id = run(&guard, refused(2).plan()).await;
    machine.edit(&format!(
        "UPDATE steps SET mark = 'never_ran' WHERE write_id = '{id}'"
    ));
    for repeat in [1, 2].map(in_turn) {
        run(&guard, repeat.plan()).await;
        assert_eq!(
            (repeat.signed(), lock(&repeat.earlier).refused.len()),
            (1, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_repeat_of_a_displaced_step_is_refused_for_as_long_as_that_lasts() {
    let machine = Machine::new();
    let (guard, node) = open_node(&machine);
    run(&guard, refused(1).plan()).await;
    let (opened, ticket) = open(&guard, in_turn(1).plan()).await;
    *lock(&node.standing) = Some(Unmined::Displaced);
    guard.decide(&ticket, Verdict::Approved);
    assert_eq!(ending(&opened).await.1, Some((Code::SignerBusy, Sent::No)));
    for (standing, amount, code) in [
        (None, 1, Some(Code::SignerBusy)),
        (None, 2, None),
        (Some(Unmined::Refused), 1, None),
    ] {
        *lock(&node.standing) = standing;
        assert_eq!(refusal(&guard, &in_turn(amount)).await, code);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_ends_unknown_is_looked_into_unasked() {
    let machine = Machine::new();
    let id = run(
        &machine.guard_told(NEVER_RAN),
        Transfer::of(1).ending(UNKNOWN).plan(),
    )
    .await;
    sleep(SECOND).await;
    assert_eq!(recorded(&machine.guard(), &id).await.0, State::NeverRan);
}

#[tokio::test(start_paused = true)]
async fn a_chain_hears_of_what_was_just_mined_before_the_next_write_in_turn() {
    let machine = Machine::new();
    let other = machine.guard();
    run(&other, mined(1).plan()).await;
    machine.edit("UPDATE writes SET local_at = local_at - 61000000000");
    for transfer in [mined(2), in_turn(3), mined(4).ending(UNKNOWN), mined(5)] {
        run(&other, transfer.plan()).await;
    }
    let (guard, node) = open_node(&machine);
    run(&guard, in_turn(6).plan()).await;
    assert_eq!(*lock(&node.told), [json!([2]), json!([5])]);
}
