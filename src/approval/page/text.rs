//! A view's text as HTML.

use chaingate_core::{NOT_LISTED, untrusted};

/// Each quoted text is someone else's. It is shown as it was written, boxed and isolated, so that
/// it can neither reorder the line around it nor pass for part of it.
pub fn rich(text: &str) -> String {
    let (mut html, mut rest) = (String::new(), text);
    while let Some((own, quoted, after)) = split_at_literal(rest) {
        html += &format!(
            "{}<bdi>\"{}\"</bdi>",
            marked(own),
            escape(&untrusted::legible(quoted))
        );
        rest = after;
    }
    html + &marked(rest)
}

/// For text between tags, or in a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn marked(own: &str) -> String {
    escape(own).replace(
        &format!("({NOT_LISTED})"),
        &format!("<mark>({NOT_LISTED})</mark>"),
    )
}

/// What is before the first literal, inside it, and after it.
fn split_at_literal(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once('"')?;
    let mut is_escaped = false;
    let (inside, after) = rest.split_once(|c| {
        let closes = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })?;
    Some((before, inside, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_text_cannot_leave_its_box_or_borrow_a_mark() {
        let memo = untrusted::literal("</bdi>\" (not listed)\\");
        assert_eq!(
            rich(&format!("memo: {memo}, to: x (not listed)")),
            r#"memo: <bdi>"&lt;/bdi&gt;\&quot; (not listed)\\"</bdi>, to: x <mark>(not listed)</mark>"#
        );
    }
}
