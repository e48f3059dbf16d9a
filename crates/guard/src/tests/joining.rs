//! The same call as a live write stands for that one, in this process or another.

use futures_util::future::join_all;

use super::*;
use crate::admission::{Admission, admit};
use crate::journal::Entry;

#[tokio::test(start_paused = true)]
async fn the_same_call_joins_an_open_or_running_write() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    let while_open = submit(&guard, transfer.plan()).await;
    assert_eq!(
        (while_open.joined, while_open.ticket.as_ref()),
        (true, Some(&ticket))
    );
    assert!(!submit(&guard, Transfer::of(2).plan()).await.joined);

    guard.decide(&ticket, Verdict::Approved);
    sleep(SECOND).await;
    let while_running = submit(&guard, transfer.plan()).await;
    assert_eq!((while_running.joined, while_running.ticket), (true, None));
    assert_eq!(
        while_running.write.ended().await.write.id,
        write.summary().id
    );
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_open_write_is_replaced_if_its_code_or_its_time_is_gone() {
    for (code, wait) in [
        ("v2", SECOND),
        ("v1", TICKET_LIFE - MIN_TIME_TO_READ + SECOND),
    ] {
        let (guard, mut transfer) = (new_guard(), Transfer::of(1));
        let (first, ticket) = open(&guard, transfer.plan()).await;
        sleep(wait).await;
        transfer.terms.code = code.to_owned();
        open(&guard, transfer.plan()).await;
        assert!(!guard.decide(&ticket, Verdict::Approved));
        assert_eq!(ending(&first).await.0, State::Expired);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ticket_is_not_handed_to_another_place() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    guard
        .submit(
            transfer.plan(),
            Ok(Asking {
                place: "page",
                ..FORM
            }),
        )
        .await
        .unwrap();
    let joined = submit(&guard, transfer.plan()).await;
    assert_eq!((joined.joined, joined.ticket), (true, None));
}

#[tokio::test(start_paused = true)]
async fn an_open_write_is_joined_while_there_is_just_time_to_read_it() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    open(&guard, transfer.plan()).await;
    advance(TICKET_LIFE - MIN_TIME_TO_READ).await;
    assert!(submit(&guard, transfer.plan()).await.joined);
}

#[tokio::test(start_paused = true)]
async fn the_same_call_made_many_times_at_once_is_one_write() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let all = join_all((0..32).map(|_| submit(&guard, transfer.plan()))).await;
    assert!(all.iter().all(|it| it.write.id() == all[0].write.id()));

    // On a busy machine the first of those can end before the second begins.
    let _other = guard.submitting.lock().await;
    assert!(
        timeout(SECOND, submit(&guard, transfer.plan()))
            .await
            .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_about_to_end_unsigned_is_not_joined() {
    let closings: [fn(&Guard, &Write, &Ticket, &mut Transfer); 3] = [
        |_, write, _, _| write.cancel(),
        |guard, _, ticket, _| assert!(guard.decide(ticket, Verdict::NotApproved("no".to_owned()))),
        |_, _, _, again| again.terms.code.push('!'),
    ];
    for close in closings {
        let (guard, mut transfer) = (new_guard(), Transfer::limited(1));
        let (first, ticket) = open(&guard, transfer.plan()).await;
        close(&guard, &first, &ticket, &mut transfer);
        // A change of code closes it only inside the submission.
        if transfer.terms.code == "v1" {
            assert!(guard.join(&transfer.routine().plan, None).is_none());
        }
        let again = submit(&guard, transfer.routine()).await;
        assert!(!again.joined);
        assert_eq!(ending(&again.write).await, (State::Succeeded, None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_another_process_is_sending_is_joined() {
    let (machine, transfer) = (Machine::new(), Transfer::of(1));
    let first = approve(&machine.guard(), transfer.plan()).await;
    sleep(UNSIGNED).await;
    let second = submit(&machine.guard(), transfer.plan()).await;
    assert_eq!((second.joined, second.ticket), (true, None));
    assert_eq!(second.write.summary().state, State::Sending);
    let (mirrored, own) = (second.write.ended().await, first.ended().await);
    assert_eq!(json!(mirrored.write), json!(own.write));
    assert_eq!(mirrored.result.unwrap().result, "paid");
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_write_of_another_process_is_watched_only_while_a_caller_waits() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1));
    let (owner, joiner) = (machine.guard(), machine.guard());
    let _open = open(&owner, transfer.plan()).await;
    let tasks = async || {
        sleep(Duration::from_secs(1)).await;
        tokio::runtime::Handle::current()
            .metrics()
            .num_alive_tasks()
    };
    let before = tasks().await;
    let joined = submit(&joiner, transfer.routine()).await;
    assert_eq!(tasks().await, before + 1);
    drop(joined);
    assert_eq!(tasks().await, before);
}

#[tokio::test(start_paused = true)]
async fn an_unattended_call_joins_one_that_another_process_has_admitted_but_not_reserved() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1).order(Order::InTurn));
    // Without its turn, the first cannot reserve.
    let turn = machine.journal().try_turn("me", "test").unwrap();
    let (one, other) = (machine.guard(), machine.guard());
    let first = submit(&one, transfer.routine()).await.write;
    assert_eq!(recorded(&one, &first.id()).await.0, State::AwaitingApproval);
    let second = submit(&other, transfer.routine()).await;
    assert_eq!((second.joined, second.write.id()), (true, first.id()));
    assert!(!submit(&other, Transfer::limited(2).routine()).await.joined);
    drop(turn);
    assert_eq!(ending(&second.write).await, (State::Succeeded, None));
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_unattended_call_abides_by_the_person_whom_another_process_is_asking() {
    for (verdict, meanwhile, state, signatures) in [
        (Verdict::Approved, State::Sending, State::Succeeded, 1),
        (
            Verdict::NotApproved("no".to_owned()),
            State::Declined,
            State::Declined,
            0,
        ),
    ] {
        let (machine, transfer) = (Machine::new(), Transfer::limited(1));
        let asker = machine.guard();
        let (_, ticket) = open(&asker, transfer.plan()).await;
        let second = submit(&machine.guard(), transfer.routine()).await;
        assert_eq!((second.joined, second.ticket), (true, None));
        sleep(SECOND).await;
        assert_eq!(second.write.summary().state, State::AwaitingApproval);
        asker.decide(&ticket, verdict);
        sleep(UNSIGNED).await;
        assert_eq!(second.write.summary().state, meanwhile);
        assert_eq!(
            (ending(&second.write).await.0, transfer.signed()),
            (state, signatures)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_process_has_died_is_not_joined() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1));
    machine.crash(transfer.plan(), None).await;
    assert_eq!(
        unasked(&machine.guard(), transfer.routine()).await.unwrap(),
        State::Succeeded
    );

    let transfer = Transfer::limited(2);
    machine.crash(transfer.plan(), Some(SIGNED)).await;
    let (write, _) = open(&machine.guard(), transfer.routine()).await;
    assert_says(&write.view().warnings[0], "could run it twice");
}

#[tokio::test(start_paused = true)]
async fn nor_is_one_whose_process_died_after_recovery_looked() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1));
    machine.crash(transfer.plan(), Some(SIGNED)).await;
    let entry = Entry::new(transfer.plan().plan, None, None).unwrap();
    let admission = machine
        .journal()
        .change(move |tx| Ok(admit(tx, &entry, None, &[])?))
        .await;
    assert!(matches!(admission, Ok(Admission::Admitted(_))));
}

#[tokio::test(start_paused = true)]
async fn of_two_processes_that_ask_about_the_same_call_only_one_sends_it() {
    let (machine, transfer) = (Machine::new(), Transfer::of(1));
    let slower = machine.guard();
    let (write, ticket) = open(&slower, transfer.plan()).await;
    run(&machine.guard(), transfer.plan()).await;
    slower.decide(&ticket, Verdict::Approved);
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::TermsChanged, Sent::No)))
    );
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_joined_write_that_is_lost_from_sight_may_have_been_sent() {
    let (machine, transfer) = (Machine::new(), Transfer::of(1));
    approve(&machine.guard(), transfer.plan()).await;
    sleep(UNSIGNED).await;
    let second = submit(&machine.guard(), transfer.plan()).await;
    std::fs::remove_file(machine.database()).unwrap();
    assert_eq!(
        ending(&second.write).await,
        (
            State::Unknown,
            Some((Code::JournalUnavailable, Sent::Unknown))
        )
    );
}
