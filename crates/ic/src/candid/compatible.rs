//! Candid's subtyping, between two versions of an interface. It is stricter in one thing: an option
//! that would silently be read as `null` counts as a break.

use std::collections::HashSet;

use chaingate_core::shape::IntRange;

use super::types::{Member, Type, TypeId, Types};

/// Far more than two real interfaces have. What is left then counts as broken.
const MAX_PAIRS: usize = 1_000_000;
const OLD: usize = 0;
const NEW: usize = 1;

/// A type in the old version or the new.
type Side = (usize, TypeId);
/// A value's type, and the type at which it is read.
type Pair = (Side, Side);

pub struct Comparison<'a> {
    versions: [&'a Types; 2],
    proved: HashSet<Pair>,
    budget: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Types, new: &'a Types) -> Self {
        Self {
            versions: [old, new],
            proved: HashSet::new(),
            budget: MAX_PAIRS,
        }
    }

    /// Whether the method of type `new` can stand in for that of type `old`.
    pub fn serves(&mut self, new: TypeId, old: TypeId) -> bool {
        let (mut open, mut assumed) = (vec![((NEW, new), (OLD, old))], HashSet::new());
        while let Some(pair) = open.pop() {
            if self.proved.contains(&pair) || !assumed.insert(pair) {
                continue;
            }
            let needs = self.needs(pair);
            self.budget = self
                .budget
                .saturating_sub(needs.as_ref().map_or(1, Vec::len));
            match needs.filter(|_| self.budget > 0) {
                Some(more) => open.extend(more),
                None => return false,
            }
        }
        self.proved.extend(assumed);
        true
    }

    /// What must also hold for `pair` to. `None` if it cannot.
    fn needs(&self, (written @ (from, _), read @ (to, _)): Pair) -> Option<Vec<Pair>> {
        let inner = |one: &TypeId, other: &TypeId| ((from, *one), (to, *other));
        let find = |all: &'a [Member], id| {
            all.binary_search_by_key(&id, |it| it.id)
                .ok()
                .map(|at| all[at].ty)
        };
        match (self.ty(written), self.ty(read)) {
            (_, Type::Reserved) | (Type::Empty, _) | (Type::Null, Type::Opt(_)) => Some(Vec::new()),
            (
                Type::Int(IntRange {
                    signed: false,
                    bits: None,
                }),
                Type::Int(IntRange { bits: None, .. }),
            ) => Some(Vec::new()),
            (Type::Opt(one), Type::Opt(other)) | (Type::Vec(one), Type::Vec(other)) => {
                Some(vec![inner(one, other)])
            }
            (_, Type::Opt(other)) => Some(vec![(written, (to, *other))]),
            (Type::Record(given), Type::Record(wanted)) => self.fields(
                (from, to),
                wanted.iter().map(|it| (find(given, it.id), it.ty)),
            ),
            (Type::Variant(given), Type::Variant(known)) => given
                .iter()
                .map(|it| Some(inner(&it.ty, &find(known, it.id)?)))
                .collect(),
            (Type::Func(one), Type::Func(other)) if one.mode == other.mode => {
                let given = |at: usize| other.params.get(at).map(|it| it.1);
                let params = self.fields(
                    (to, from),
                    one.param_types()
                        .enumerate()
                        .map(|(at, ty)| (given(at), ty)),
                )?;
                let results = other
                    .results
                    .iter()
                    .enumerate()
                    .map(|(at, ty)| (one.results.get(at).copied(), *ty));
                Some([params, self.fields((from, to), results)?].concat())
            }
            (Type::Service(given), Type::Service(wanted)) => {
                let find = |name| given.binary_search_by_key(&name, |it| &it.0).ok();
                wanted
                    .iter()
                    .map(|(name, ty)| Some(inner(&given[find(name)?].1, ty)))
                    .collect()
            }
            (
                Type::Record(_)
                | Type::Variant(_)
                | Type::Func(_)
                | Type::Service(_)
                | Type::Opt(_)
                | Type::Vec(_),
                _,
            ) => None,
            (one, other) => (one == other).then(Vec::new),
        }
    }

    /// Each is what is given, if anything, and what is wanted.
    fn fields(
        &self,
        (from, to): (usize, usize),
        each: impl Iterator<Item = (Option<TypeId>, TypeId)>,
    ) -> Option<Vec<Pair>> {
        let may_lack = |wanted| {
            matches!(
                self.ty((to, wanted)),
                Type::Null | Type::Reserved | Type::Opt(_)
            )
        };
        let needed = each.filter(|(given, wanted)| given.is_some() || !may_lack(*wanted));
        needed
            .map(|(given, wanted)| Some(((from, given?), (to, wanted))))
            .collect()
    }

    fn ty(&self, (version, id): Side) -> &'a Type {
        &self.versions[version][id]
    }
}

#[cfg(test)]
mod tests {
    use crate::candid::compile_text;

    #[tokio::test]
    async fn a_method_breaks_if_an_old_client_would_fail_or_misread_it() {
        let compile = |method| {
            compile_text(format!(
                "type L = opt record {{ nat; L }}; type M = opt record {{ int; M }}; service : {{ f : {method} }}"
            ))
        };
        for (old, new, breaks) in [
            ("(nat) -> (int)", "(int, opt text) -> (nat, text)", false),
            ("(int) -> ()", "(nat) -> ()", true),
            ("() -> (nat)", "() -> (int)", true),
            ("() -> (nat8)", "() -> (nat16)", true),
            ("() -> ()", "(text) -> ()", true),
            ("() -> () query", "() -> ()", true),
            (
                "(record { a : nat }) -> ()",
                "(record { a : opt nat; b : opt nat }) -> ()",
                false,
            ),
            (
                "(record { a : nat }) -> ()",
                "(record { a : nat; b : nat }) -> ()",
                true,
            ),
            ("() -> (record { a : nat })", "() -> (record {})", true),
            ("(variant { a }) -> ()", "(variant { a; b }) -> ()", false),
            ("() -> (variant { a })", "() -> (variant { a; b })", true),
            ("() -> (opt nat)", "() -> (opt text)", true),
            ("(L) -> (M)", "(M) -> (L)", false),
            ("(M) -> ()", "(L) -> ()", true),
        ] {
            let (before, after) = (compile(old).await.unwrap(), compile(new).await.unwrap());
            assert_eq!(
                after.service.breaks(&before.service) == ["f"],
                breaks,
                "{old} to {new}"
            );
        }
    }
}
