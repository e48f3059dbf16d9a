//! Whether a caller was told, and what the next one is told of that.

use tokio::time::Instant;

use super::*;
use crate::repeats::{Past, SameCall};

async fn paid(guard: &Guard, transfer: &Transfer) -> WriteSummary {
    approve(guard, transfer.plan()).await.ended().await.write
}

#[tokio::test(start_paused = true)]
async fn a_repeat_waits_only_for_an_answer_that_is_being_written_and_matters() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1));
    let guard = machine.guard();
    let waited = async |transfer: &Transfer| {
        let began = Instant::now();
        guard.repeat_of(transfer.call_id()).await;
        began.elapsed().as_secs()
    };
    let write = paid(&guard, &transfer).await;
    assert_eq!(waited(&transfer).await, 0);

    let answering = guard.answering(write).unwrap();
    assert_eq!(waited(&Transfer::limited(2)).await, 0);
    assert_eq!(waited(&transfer).await, 2);
    tokio::spawn(async {
        sleep(SECOND).await;
        answering.written();
    });
    assert_eq!(waited(&transfer).await, 1);
    assert!(unasked(&guard, transfer.keyed("new")).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_dropped_or_long_unwritten_is_not_waited_for() {
    let machine = Machine::new();
    let guard = machine.guard();
    let write = paid(&guard, &Transfer::limited(1)).await;
    drop(guard.answering(write.clone()));
    assert!(!guard.journal.collect_answers().await.unwrap());

    let _answering = guard.answering(write);
    let folder = machine.database().with_file_name("answers");
    let note = std::fs::read_dir(folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for (age, is_open) in [(100, true), (140, false)] {
        let file = std::fs::File::options().write(true).open(&note).unwrap();
        file.set_modified(std::time::SystemTime::now() - age * SECOND)
            .unwrap();
        assert_eq!(guard.journal.collect_answers().await.unwrap(), is_open);
        assert_eq!(note.exists(), is_open);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_why_a_repeat_needs_a_person() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let refused = async |plan| unasked(&guard, plan).await.unwrap_err().to_string();
    let doubtful = transfer
        .routine()
        .but(|it| it.plan.doubt = Some("Which?".to_owned()));
    assert_eq!(refused(doubtful).await, "Nobody is there. Which?");

    let write = paid(&guard, &transfer).await;
    assert_says(
        &refused(transfer.routine()).await,
        &format!("no caller was told the outcome of write {}", write.id),
    );
    tell(&guard, write);
    assert_eq!(
        refused(transfer.routine()).await,
        "A repeat needs a person. Nobody is there."
    );
    assert_eq!(refused(transfer.plan()).await, "Nobody is there.");

    let id = decline(&guard, transfer.plan()).await.id();
    assert_says(
        &refused(transfer.routine()).await,
        &format!("a person said no to write {id}"),
    );
}

#[tokio::test(start_paused = true)]
async fn an_old_payment_is_named_to_a_person_and_not_to_a_daily_job() {
    for (is_routine, is_named) in [(false, true), (true, false)] {
        let (guard, transfer) = (new_guard(), Transfer::limited(1));
        run(&guard, transfer.plan()).await;
        let plan = transfer
            .at(NOON + 9 * DAY)
            .plan()
            .but(|it| it.plan.routine = is_routine);
        let again = submit(&guard, plan).await;
        again
            .ticket
            .inspect(|ticket| assert!(guard.decide(ticket, Verdict::Approved)));
        assert_eq!(again.write.repeat_of().is_some(), is_named);
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_on_a_forgotten_write_is_told_to_its_repeat() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let id = run(&guard, transfer.clone().ending(FORGOTTEN).plan()).await;
    guard.resolve(id, false).await.unwrap();
    assert_says(
        &shown(&guard, transfer.plan()).await.unwrap().warnings[0],
        "judged failed",
    );
}

#[test]
fn an_answered_success_holds_its_repeat_for_twenty_hours() {
    let write = RepeatOf {
        id: "first".to_owned(),
        state: State::Succeeded,
        time: NOON,
    };
    let first = SameCall {
        write,
        ended: NOON,
        local: NOON,
        was_answered: true,
        is_duplicate: false,
        has_verdict: false,
    };
    let past = Past::new(vec![first], None);
    for (seconds, is_held) in [(71_999, true), (72_000, false)] {
        let now = NOON + seconds * SECOND;
        assert_eq!(
            [past.needs_a_person(now, false), past.is_current(now)],
            [is_held; 2]
        );
    }
}
