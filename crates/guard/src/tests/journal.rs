//! No write goes ahead on a journal that may have lost its past.

use std::fs;

use super::*;

async fn used() -> Machine {
    let machine = Machine::new();
    run(&machine.guard(), Transfer::of(1).plan()).await;
    machine
}

/// Asserts that the journal is neither read nor written, for the reason with these words.
async fn assert_refuses(guard: &Guard, words: &str) {
    let checked = guard.check_journal().await.unwrap_err();
    let refused = shown(guard, Transfer::of(2).plan()).await.unwrap_err();
    for error in [checked, refused] {
        assert_eq!(error.code, Code::JournalUnavailable);
        assert!(error.to_string().starts_with("The journal: "));
        assert_says(&error.to_string(), words);
    }
}

#[tokio::test(start_paused = true)]
async fn an_export_keeps_every_spend_and_nothing_that_would_hide_the_next() {
    let (machine, elsewhere) = (used().await, Machine::new());
    assert_eq!(elsewhere.journal().export().unwrap(), None);
    machine.edit(
        "CREATE TRIGGER hide AFTER INSERT ON spends BEGIN UPDATE spends SET released = 1; END",
    );
    let exported = machine.journal().export().unwrap().unwrap();
    Journal::import(&elsewhere.path("state"), &exported).unwrap();
    run(&elsewhere.guard(), Transfer::of(2).plan()).await;
    assert_eq!(spent(&elsewhere.guard()).await, 3);
    assert!(Journal::import(&Machine::new().path("state"), b"no database").is_err());

    fs::remove_file(machine.database()).unwrap();
    assert_eq!(
        machine.journal().export().unwrap_err().code,
        Code::JournalUnavailable
    );
}

#[tokio::test(start_paused = true)]
async fn reading_creates_nothing() {
    let machine = Machine::new();
    assert!(machine.guard().latest(1).await.unwrap().is_empty());
    assert!(!machine.path("state").exists() && !machine.path("marks").exists());
}

#[tokio::test(start_paused = true)]
async fn an_empty_file_without_a_mark_is_a_new_journal() {
    let machine = Machine::new();
    fs::create_dir(machine.path("state")).unwrap();
    fs::write(machine.database(), "").unwrap();
    assert_eq!(spent(&machine.guard()).await, 0);
    run(&machine.guard(), Transfer::of(1).plan()).await;
    assert_eq!(spent(&machine.guard()).await, 1);
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn its_files_are_the_users_alone() {
    use std::os::unix::fs::MetadataExt;

    let machine = used().await;
    for path in [
        machine.database(),
        machine.mark(),
        machine.path("state"),
        machine.path("marks"),
    ] {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_is_not_the_journals_is_not_blamed_on_it() {
    let machine = Machine::new();
    let refusal = shown(&machine.guard(), Transfer::limited(11).plan())
        .await
        .unwrap_err();
    assert!(refusal.to_string().starts_with("In all this takes"));
}

#[tokio::test(start_paused = true)]
async fn a_deleted_or_emptied_journal_is_not_begun_again() {
    let machine = used().await;
    fs::remove_file(machine.database()).unwrap();
    assert_refuses(&machine.guard(), "has been deleted").await;
    assert!(!machine.database().exists());
    fs::write(machine.database(), "").unwrap();
    assert_refuses(&machine.guard(), "has been deleted").await;
}

#[tokio::test(start_paused = true)]
async fn an_older_copy_is_refused_until_the_latest_is_put_back() {
    let machine = used().await;
    let (guard, older) = (machine.guard(), fs::read(machine.database()).unwrap());
    run(&guard, Transfer::of(3).plan()).await;
    let latest = fs::read(machine.database()).unwrap();
    fs::write(machine.database(), older).unwrap();
    assert_refuses(&guard, "rolled back or replaced").await;
    fs::write(machine.database(), latest).unwrap();
    assert_eq!(spent(&guard).await, 4);
}

#[tokio::test(start_paused = true)]
async fn another_journal_is_refused_in_its_place_or_beside_it() {
    let machine = used().await;
    let beside = Journal::on_disk(&machine.path("other"), machine.marks());
    assert_refuses(&Guard::new(beside, Vec::new()), "XDG_STATE_HOME").await;
    fs::copy(used().await.database(), machine.database()).unwrap();
    assert_refuses(&machine.guard(), "rolled back or replaced").await;
}

#[tokio::test(start_paused = true)]
async fn a_mark_that_a_crash_left_low_missing_or_half_written_is_no_fault() {
    let machine = used().await;
    let (guard, low) = (machine.guard(), fs::read(machine.mark()).unwrap());
    let (write, _) = open(&guard, Transfer::of(2).plan()).await;
    fs::write(machine.mark(), low).unwrap();
    assert_eq!(spent(&guard).await, 1);
    fs::remove_file(machine.mark()).unwrap();
    assert_eq!(spent(&guard).await, 1);
    fs::write(machine.mark().with_extension("new"), "x".repeat(1_000)).unwrap();
    write.cancel();
    write.ended().await;
    assert!(
        fs::read_to_string(machine.mark())
            .unwrap()
            .ends_with("journal.sqlite\n")
    );
}

#[tokio::test(start_paused = true)]
async fn a_mark_in_the_config_folder_binds_on_its_own_machine_until_it_is_taken_over() {
    let machine = used().await;
    let (old, latest) = (
        machine.path("config/journal.mark"),
        fs::read(machine.database()).unwrap(),
    );
    fs::create_dir(machine.path("config")).unwrap();
    fs::rename(machine.mark(), &old).unwrap();
    let beside = Journal::on_disk(&machine.path("other"), machine.marks());
    assert_refuses(&Guard::new(beside, Vec::new()), "XDG_STATE_HOME").await;
    fs::remove_file(machine.database()).unwrap();
    assert_refuses(&machine.guard(), "has been deleted").await;

    fs::write(machine.database(), latest).unwrap();
    run(&machine.guard(), Transfer::of(2).plan()).await;
    assert!(machine.mark().exists() && !old.exists());
}

#[tokio::test(start_paused = true)]
async fn a_stored_mark_binds_a_journal_whose_path_has_a_line_break() {
    let machine = Machine::new();
    let state = machine.path("a\nb");
    let mark = format!("id 9 {}\n", state.join("journal.sqlite").display());
    fs::create_dir(machine.path("config")).unwrap();
    fs::write(machine.path("config/journal.mark"), mark).unwrap();
    let guard = Guard::new(Journal::on_disk(&state, machine.marks()), Vec::new());
    assert_refuses(&guard, "has been deleted").await;
}

#[tokio::test(start_paused = true)]
async fn another_machines_mark_in_the_config_folder_is_left_alone() {
    let machine = Machine::new();
    let (synced, place) = (
        machine.path("config/journal.mark"),
        machine.path("not/here/journal.sqlite"),
    );
    fs::create_dir(machine.path("config")).unwrap();
    fs::write(&synced, format!("other 9 {}", place.display())).unwrap();
    run(&machine.guard(), Transfer::of(1).plan()).await;
    assert_eq!((spent(&machine.guard()).await, synced.exists()), (1, true));
}

#[tokio::test(start_paused = true)]
async fn a_mark_that_cannot_be_read_is_not_taken_for_none() {
    let machine = used().await;
    for mark in [&b""[..], b"id 1", b"id many place", b"id 1 \xff"] {
        fs::write(machine.mark(), mark).unwrap();
        assert_refuses(&machine.guard(), "mark is unreadable").await;
    }
    fs::remove_file(machine.mark()).unwrap();
    fs::create_dir(machine.mark()).unwrap();
    assert_refuses(&machine.guard(), "cannot be used").await;
}

#[tokio::test(start_paused = true)]
async fn a_corrupt_journal_is_refused_though_its_queries_work() {
    let machine = used().await;
    machine.guard().check_journal().await.unwrap();
    machine.edit(
        "PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = 'CREATE INDEX writes_by_call ON writes (signer)' WHERE name = 'writes_by_call'",
    );
    assert_refuses(&machine.guard(), "it is corrupt").await;
    fs::write(machine.database(), "not a database").unwrap();
    assert_refuses(&machine.guard(), "it is corrupt").await;
}

#[tokio::test(start_paused = true)]
async fn the_whole_file_is_read_only_once_something_else_has_changed_it() {
    let machine = used().await;
    let modified = machine.database().metadata().unwrap().modified().unwrap();
    let mut bytes = fs::read(machine.database()).unwrap();
    let (sound, broken) = (b"ON writes (call)", b"ON writes (seq) ");
    // A migration leaves old copies of the schema in free space.
    while let Some(at) = bytes.windows(sound.len()).position(|it| it == sound) {
        bytes[at..at + broken.len()].copy_from_slice(broken);
    }
    fs::write(machine.database(), bytes).unwrap();
    let date = |time| {
        let file = fs::File::options().write(true).open(machine.database());
        file.unwrap().set_modified(time).unwrap();
    };

    date(modified);
    assert_eq!(refusal(&machine.guard(), &Transfer::of(3)).await, None);
    date(modified - DAY);
    // A change that makes no check must not vouch for the file.
    machine.journal().change(|_| Ok(())).await.unwrap();
    assert_refuses(&machine.guard(), "it is corrupt").await;
}

#[tokio::test(start_paused = true)]
async fn a_value_that_the_guard_never_wrote_is_corruption() {
    for damage in [
        "INSERT INTO journal SELECT * FROM journal",
        "UPDATE spends SET amount = '-1'",
    ] {
        let machine = used().await;
        machine.edit(damage);
        let refusal = shown(&machine.guard(), Transfer::limited(2).plan())
            .await
            .unwrap_err();
        assert_says(&refusal.to_string(), "it is corrupt");
    }
}

#[tokio::test(start_paused = true)]
async fn a_newer_format_is_neither_used_nor_archived() {
    let machine = used().await;
    machine.edit("PRAGMA user_version = 5");
    assert_refuses(&machine.guard(), "it has format 5").await;
    assert_says(
        &machine.journal().archive().unwrap_err().to_string(),
        "it has format 5",
    );
}

#[tokio::test(start_paused = true)]
async fn a_reset_keeps_the_old_journal_and_starts_the_limits_afresh() {
    let machine = used().await;
    let old = fs::read(machine.database()).unwrap();
    let archived = machine.journal().archive().unwrap().unwrap();
    assert!(fs::read(archived).unwrap() == old);
    assert_eq!(spent(&machine.guard()).await, 0);
    assert_eq!(machine.journal().archive().unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_cannot_move_the_mark_says_so() {
    let machine = Machine::new();
    fs::write(machine.path("marks"), "").unwrap();
    assert_says(
        &machine.journal().archive().unwrap_err().to_string(),
        "cannot be used",
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_does_not_outlive_a_reset() {
    for (after_yes, signatures) in [(Duration::ZERO, 0), (UNSIGNED, 1)] {
        let (machine, transfer) = (Machine::new(), Transfer::of(1));
        let write = approve(&machine.guard(), transfer.plan()).await;
        if !after_yes.is_zero() {
            sleep(after_yes).await;
        }
        machine.journal().archive().unwrap();
        let Outcome { write, result, .. } = write.ended().await;
        assert_says(
            &result.unwrap_err().to_string(),
            "was reset while this write was open",
        );
        assert_eq!(
            (write.state, transfer.signed()),
            (State::Refused, signatures)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_could_not_be_recorded_in_full_is_not_sent() {
    let machine = Machine::new();
    let guard = machine.guard();
    let write = approve(&guard, Transfer::of(1).plan()).await;
    sleep(UNSIGNED).await;
    // The step is committed, and then the mark cannot be raised.
    fs::create_dir(machine.mark().with_extension("new")).unwrap();
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::JournalUnavailable, Sent::No)))
    );
    let message = write.ended().await.result.unwrap_err().to_string();
    assert_eq!(message.matches("The journal").count(), 1);
    assert!(guard.unsettled(&write.id()).await.unwrap().is_none());
    assert_eq!(spent(&guard).await, 0);
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_could_not_be_recorded_is_given_with_a_warning() {
    for settle in [SUCCEEDED, FAILED] {
        let machine = Machine::new();
        let write = approve(&machine.guard(), Transfer::of(1).ending(settle).plan()).await;
        sleep(SIGNED).await;
        fs::remove_file(machine.database()).unwrap();
        let result = write.ended().await.result;
        let said = result.map_or_else(|error| error.to_string(), |reply| reply.warnings.concat());
        assert_says(&said, "This outcome is not in the journal.");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_fails_is_undone() {
    let guard = new_guard();
    let id = run(&guard, Transfer::of(1).ending(UNKNOWN).plan()).await;
    let judged = id.clone();
    let change = guard.journal.change(move |tx| {
        tx.resolve(&judged, true, false)?;
        Err::<(), _>(fault().into())
    });
    assert_eq!(change.await.unwrap_err().code, Code::Rejected);
    assert_eq!(recorded(&guard, &id).await.0, State::Unknown);
}

#[test]
fn a_busy_or_full_disk_is_not_called_corrupt() {
    use rusqlite::ffi;

    for (code, words) in [
        (ffi::SQLITE_BUSY, "held it for too long"),
        (ffi::SQLITE_FULL, "free space"),
        (ffi::SQLITE_NOTADB, "it is corrupt"),
    ] {
        let error = Error::from(crate::journal::Fault::from(rusqlite::Error::SqliteFailure(
            ffi::Error::new(code),
            None,
        )));
        assert_says(&error.to_string(), words);
    }
}
