//! What a person reads, in each layout.

use chaingate_guard::{Fact, View};
use unicode_width::UnicodeWidthStr;

use super::form::{Form, Layout};
use super::rows;

const ADDRESS: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";

fn payment() -> View {
    View {
        brief: Vec::new(),
        headline: "Send 1.5 USDC".to_owned(),
        paid: Vec::new(),
        warnings: vec!["This key has not paid this recipient before.".to_owned()],
        facts: vec![
            Fact::new("To", ADDRESS),
            Fact::new("Network", "base (chain id 8453)"),
        ],
        arguments: format!("to: {ADDRESS}\namount: 1_500_000"),
        quote: None,
        explorer: None,
        wallet: None,
        evidence: vec![Fact::new("Calldata", "ab".repeat(50))],
    }
}

/// No stretch of it repeats, so a missing piece cannot go unnoticed.
fn counting(words: usize, between: &str) -> String {
    Vec::from_iter((0..words).map(|at| format!("w{at}"))).join(between)
}

fn warned(view: &mut View, zeros: usize) {
    view.headline = format!("Allow spending of 1{} ICP", "0".repeat(zeros));
    view.warnings = Vec::from_iter((1..=3).map(|at| format!("Warning number {at}.")));
}

#[test]
fn each_layout_of_a_payment() {
    let mut crowded = payment();
    warned(&mut crowded, 70);
    let mut shown = String::new();
    for view in [payment(), crowded] {
        for layout in [Layout::Message, Layout::Rows, Layout::Pages] {
            let form = Form::new(&view, layout);
            shown += &format!("== {layout:?}\n{}\n", form.message);
            for (title, text) in form.continuation {
                shown += &format!("[{title}] {text}\n");
            }
            shown += &format!("[Approve] {}\n", form.confirmation);
        }
    }
    insta::assert_snapshot!(shown);
}

/// The sizes are measured in the real Codex, which tests/clients drives.
#[test]
fn pages_show_every_line_at_80_by_24() {
    let changes: [fn(&mut View); 8] = [
        |_| {},
        |it| it.arguments = counting(3_000, " "),
        |it| it.arguments = hex::encode(counting(300, "-")),
        |it| it.arguments = counting(300, "转账🙂"),
        |it| it.quote = Some(format!("one\n\n\n{}two\n \nthree", " ".repeat(90))),
        |it| warned(it, 20),
        |it| warned(it, 70),
        |it| warned(it, 400),
    ];
    for change in changes {
        let mut view = payment();
        change(&mut view);
        let Form {
            message,
            continuation: pages,
            confirmation,
            fits,
        } = Form::new(&view, Layout::Pages);
        if fits {
            let screen = format!("{message}\n{confirmation}");
            assert!(
                pages.is_empty() && screen.split('\n').count() <= 11,
                "{screen}"
            );
            assert_eq!(screen.replace("\n↪ ", ""), rows::plain(&view));
            continue;
        }
        for (at, (title, text)) in (1..).zip(&pages) {
            let screen = format!("Server: chaingate\n\n{message}\n\n{title}\n{text}");
            let fits =
                screen.split('\n').count() <= 15 && screen.lines().all(|it| it.width() <= 76);
            assert!(fits, "{screen}");
            let (count, height) = (pages.len(), text.split('\n').count());
            assert!(title.starts_with(&format!("Page {at} of {count} ({height} row")));
        }

        let (notice, mut lines): (Vec<_>, Vec<_>) = message
            .lines()
            .partition(|it| it.contains("Read every page"));
        let rest = Vec::from_iter(pages.iter().map(|(_, text)| text.as_str())).join("\n");
        assert!(!rest.starts_with('↪'), "the message ends inside a line");
        lines.push(&rest);
        assert_eq!(lines.join("\n").replace("\n↪ ", ""), rows::plain(&view));
        let hidden = rest.lines().filter(|it| it.starts_with("WARNING")).count();
        let notice = notice.concat();
        assert_eq!(notice.contains(&format!("{hidden} WARNING")), hidden > 0);
        assert_eq!(notice.contains("WARNING"), hidden > 0);
    }
}
