//! Tool names that every client takes, and that stay the same whatever else is listed or reachable.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::fixed::Fixed;

const MAX_CHARS: usize = 48;
const KEPT_CHARS: usize = 39;
const FOREIGN_MAX_CHARS: usize = 40;

/// How every tool name of the target `name` starts.
pub fn prefix(name: &str) -> String {
    let letter = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        ""
    } else {
        "c"
    };
    format!("{letter}{}_", safe(name))
}

/// A name for each of `methods`, or `None` for the rare one whose hash collides too.
///
/// `rivals` are the other targets' names. Collisions are judged by those alone, not by their
/// methods, so that a name does not change when another target comes up.
pub fn assign(target: &str, methods: &[&str], rivals: &[&str]) -> Vec<Option<String>> {
    let longer = rivals.iter().filter(|rival| rival.len() > target.len());
    let claimed: Vec<_> = longer.map(|rival| prefix(rival)).collect();
    let hashes: Vec<_> = methods
        .iter()
        .map(|method| hashed(target, method))
        .collect();
    let name = |(method, hash): (&&str, &String)| {
        let plain = format!("{target}_{method}");
        let collides = Fixed::named(&plain).is_some()
            || claimed.iter().any(|prefix| plain.starts_with(prefix))
            || hashes.contains(&plain);
        if is_portable(&plain) && !collides {
            plain
        } else {
            hash.clone()
        }
    };
    let names: Vec<_> = methods.iter().zip(&hashes).map(name).collect();

    let mut uses = HashMap::new();
    for name in &names {
        *uses.entry(name.as_str()).or_insert(0) += 1;
    }
    names
        .iter()
        .map(|name| (uses[name.as_str()] == 1).then(|| name.clone()))
        .collect()
}

/// Whether another server for canisters would have given the method this name. Such a one keeps a `-`,
/// and past 40 characters or with an odd one it cuts the name and adds a hash of its own.
pub fn is_foreign_name(tool: &str, target: &str, method: &str) -> bool {
    let plain = format!("{target}_{method}");
    let dashless = plain.replace('-', "_");
    let is_hashed = plain.len() > FOREIGN_MAX_CHARS || safe(&plain) != dashless;
    let is_cut_from = |(stem, hash): (&str, &str)| {
        let is_whole_or_long = stem.len() == safe(&plain).len() || tool.len() >= FOREIGN_MAX_CHARS;
        hash.len() >= 4
            && hash.bytes().all(|it| it.is_ascii_hexdigit())
            && is_whole_or_long
            && safe(&plain).starts_with(&safe(stem))
    };
    tool == plain || (is_hashed && tool.rsplit_once('_').is_some_and(is_cut_from))
}

fn is_portable(name: &str) -> bool {
    name.len() <= MAX_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && safe(name) == name
}

fn safe(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect()
}

fn hashed(target: &str, method: &str) -> String {
    let mut name = prefix(target) + &safe(method);
    name.truncate(KEPT_CHARS);
    let digest = Sha256::digest(format!("{target}.{method}"));
    format!("{name}_{}", hex::encode(&digest[..4]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(target: &str, methods: &[&str], rivals: &[&str]) -> Vec<String> {
        assign(target, methods, rivals)
            .into_iter()
            .map(Option::unwrap)
            .collect()
    }

    /// Clients store tool names in their allow lists, so these may never change.
    #[test]
    fn names_are_fixed() {
        let long = "m".repeat(89);
        let methods = [
            "a_b",
            "a.b",
            "a-b",
            "转账",
            "",
            &format!("{long}1"),
            &format!("{long}2"),
        ];
        insta::assert_debug_snapshot!([
            named("t", &methods, &[]),
            named("5s2ji", &["get"], &[]),
            named("my-ledger", &["get"], &[]),
            named("list", &["methods", "other"], &[]),
            named("a", &["b_c", "c"], &["a_b"]),
            named("a_b", &["c"], &["a"]),
        ]);
    }

    #[test]
    fn a_method_cannot_take_the_name_of_another() {
        let victim = named("t", &["a.b"], &[]).remove(0);
        let names = named("t", &["a.b", victim.strip_prefix("t_").unwrap()], &[]);
        assert_eq!(names[0], victim);
        assert_ne!(names[1], victim);
    }
}
