//! Accounts as a person reads them: with their names, or marked as having none.

use candid::Principal;
use chaingate_core::{NOT_LISTED, Names, resembles};
use chaingate_guard::Recipient;

use crate::account::{AccountId, Payee};
use crate::settings::Rules;

pub struct Labels<'a> {
    pub signer: Principal,
    /// Each name with its account's text.
    known: Vec<(&'a str, &'a str)>,
}

impl<'a> Labels<'a> {
    pub fn new(signer: Principal, names: &'a Names, rules: &[&'a Rules]) -> Self {
        let listed = rules.iter().flat_map(|it| it.limits.listed());
        let listed = listed.map(|it| ("on your list", names.resolve(&it.shown)));
        Self {
            signer,
            known: names.iter().chain(listed).collect(),
        }
    }

    pub fn name(&self, payee: &Payee) -> Option<&str> {
        let known = self.known.iter().find(|it| it.1.parse() == Ok(payee.id));
        (payee.belongs_to(self.signer).then_some("you")).or(known.map(|it| it.0))
    }

    pub fn account(&self, payee: &Payee) -> String {
        format!("{payee} ({})", self.name(payee).unwrap_or(NOT_LISTED))
    }

    pub fn recipient(&self, payee: &Payee) -> Recipient {
        let is_explained = self.name(payee).is_some() || self.warnings(payee).next().is_some();
        Recipient {
            is_explained,
            ..Recipient::new(payee.id, payee)
        }
    }

    /// Of one that has no name and could pass for one that has.
    pub fn imitation(&self, payee: &Payee) -> Option<String> {
        let (text, signer) = (payee.to_string(), self.signer.to_text());
        let mut known = self.known.iter().copied().chain([("you", &*signer)]);
        let as_given = |known: &str| match payee.account {
            Some(_) => Some(known.to_owned()),
            None => Some(known.parse::<AccountId>().ok()?.to_string()),
        };
        let (name, known) =
            known.find(|it| as_given(it.1).is_some_and(|it| resembles(&it, &text)))?;
        self.name(payee)
            .is_none()
            .then(|| format!("{text} only resembles {known} ({name})."))
    }

    /// That, and whether what it is given would never return.
    pub fn warnings(&self, payee: &Payee) -> impl Iterator<Item = String> {
        let losses = [
            (
                Principal::anonymous(),
                "This is the anonymous principal. Anyone can take what it has.",
            ),
            (
                Principal::management_canister(),
                "This is aaaaa-aa, which nobody controls. It would be lost.",
            ),
        ];
        let loss = losses.into_iter().find(|it| payee.belongs_to(it.0));
        loss.map(|it| it.1.to_owned())
            .into_iter()
            .chain(self.imitation(payee))
    }
}
