//! The operator's `methods`: the only ones that get a tool or take a write.

use chaingate_core::{Code, Error, extend_with_new, untrusted};

/// The method that takes one of many commands.
const COMMANDER: &str = "manage_neuron";

/// Lists of names, in which `*` stands for anything. A method must be in every list.
#[derive(Clone, Debug, Default)]
pub struct MethodFilter(Vec<Vec<String>>);

impl MethodFilter {
    /// `None` admits every method.
    pub fn new(patterns: Option<Vec<String>>) -> Self {
        Self(patterns.into_iter().collect())
    }

    pub fn keep_within(&mut self, earlier: &Self) {
        extend_with_new(&mut self.0, &earlier.0, PartialEq::eq);
    }

    /// A bare name admits each of its overloads.
    pub fn admits(&self, method: &str) -> bool {
        let bare = method
            .split_once('(')
            .filter(|_| method.ends_with(')'))
            .map_or(method, |(name, _)| name);
        let has_case = |pattern: &str| method == COMMANDER && case_of(pattern).is_some();
        self.all_admit(|pattern| matches(pattern, method) || pattern == bare || has_case(pattern))
    }

    /// For `manage_neuron`, where a pattern can name the only commands that it takes.
    pub fn admits_command(&self, tag: &str) -> bool {
        let names_it = |pattern| case_of(pattern).is_some_and(|case| matches(case, tag));
        self.all_admit(|pattern| matches(pattern, COMMANDER) || names_it(pattern))
    }

    fn all_admit<'a>(&'a self, admits: impl Fn(&'a str) -> bool) -> bool {
        (self.0.iter()).all(|patterns| patterns.iter().any(|it| admits(it)))
    }

    pub fn refusal(&self, method: &str) -> Error {
        let message = format!(
            "{} is not among its `methods` in the config file, so it takes no write.",
            untrusted::name(method)
        );
        Error::new(Code::TargetNotListed, message)
    }
}

fn case_of(pattern: &str) -> Option<&str> {
    pattern.strip_prefix(COMMANDER)?.strip_prefix('.')
}

/// In `pattern`, `*` stands for anything.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name
        .strip_prefix(start)
        .and_then(|name| name.strip_suffix(end));
    between
        .and_then(|between| {
            middle
                .split('*')
                .try_fold(between, |left, part| Some(left.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_anything() {
        for (pattern, name, expected) in [
            ("transfer", "transfer", true),
            ("transfer", "transfer_fee", false),
            ("icrc1_*", "icrc1_transfer", true),
            ("icrc1_*", "icrc10_supported_standards", false),
            ("*", "", true),
            ("a*a", "a", false),
            ("*c*b*", "abc", false),
            ("a*b*c", "a_b_b_c", true),
        ] {
            assert_eq!(super::matches(pattern, name), expected, "{pattern} {name}");
        }
    }
}
