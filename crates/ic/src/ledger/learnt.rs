//! What is known of a ledger's token. A certified answer takes an update's time, so it is kept, and one
//! node's word can confirm it. That word alone never sets the decimals in which a limit is counted unasked.

use chaingate_core::amount::Unit;
use chaingate_core::{Code, Result, lock};
use num_bigint::BigUint;

use super::Ledger;
use super::facts::{Facts, Reader};

impl Ledger {
    pub(super) fn one_node(&self) -> Reader<'_> {
        Reader {
            querier: Some(&self.querier),
            ..self.certifier()
        }
    }

    pub(super) fn certifier(&self) -> Reader<'_> {
        Reader {
            replica: &self.replica,
            ledger: self.id,
            querier: None,
        }
    }

    /// Forgets what was certified under another module. An interface from a file outlives one.
    pub fn note_module(&self, hash: &[u8]) {
        let learnt = &mut *lock(&self.learnt);
        if learnt
            .module
            .replace(hash.to_vec())
            .is_some_and(|old| old != hash)
        {
            (learnt.certified, learnt.certified_supply) = Default::default();
        }
    }

    /// Confirmed for each write, since an upgrade can change them and keep the module hash.
    pub async fn facts(&self) -> Result<Facts> {
        let said = || self.one_node().facts(self.has_minter);
        let known = lock(&self.learnt).certified.clone();
        if let Some(known) = &known
            && said().await.is_ok_and(|now| {
                Facts {
                    is_certified: true,
                    ..now
                } == *known
            })
        {
            return Ok(known.clone());
        }
        let certifier = self.certifier();
        let (facts, supply) =
            tokio::join!(certifier.facts(self.has_minter), certifier.total_supply());
        let facts = match facts {
            Err(refusal) if refusal.code == Code::Rejected && known.is_none() => {
                said().await.map_err(|_| refusal)?
            }
            facts => facts?,
        };
        let learnt = &mut *lock(&self.learnt);
        if facts.is_certified {
            (learnt.certified, learnt.certified_supply) =
                (Some(facts.clone()), supply.unwrap_or_default());
        }
        // Another call may have had them certified meanwhile, and a node's word never replaces that.
        let facts = learnt.certified.clone().unwrap_or(facts);
        self.unit.set(Some(facts.unit.clone()));
        Ok(facts)
    }

    /// `None` for a ledger that certifies nothing.
    pub async fn certified_unit(&self) -> Option<Unit> {
        self.unit().await.ok()?;
        Some(lock(&self.learnt).certified.as_ref()?.unit.clone())
    }

    /// For a write, as last learnt.
    pub async fn unit(&self) -> Result<Unit> {
        match self.unit.get() {
            Some(unit) => Ok(unit),
            None => Ok(self.facts().await?.unit),
        }
    }

    /// For showing an amount.
    pub async fn shown_unit(&self) -> Result<Unit> {
        let known = (self.unit.get()).or_else(|| lock(&self.learnt).shown_unit.clone());
        if let Some(unit) = known {
            return Ok(unit);
        }
        let unit = Box::pin(self.one_node().unit()).await?;
        Ok(lock(&self.learnt).shown_unit.insert(unit).clone())
    }

    /// The total supply. It is at least `allowance` only if a certificate has said so too.
    pub(super) async fn supply_beside(
        &self,
        allowance: &BigUint,
        facts: &Facts,
    ) -> Result<BigUint> {
        let said = self.one_node().total_supply().await?;
        let is_settled = *allowance > said || *allowance <= lock(&self.learnt).certified_supply;
        if is_settled || !facts.is_certified {
            return Ok(said);
        }
        let supply = self.certifier().total_supply().await?;
        lock(&self.learnt).certified_supply.clone_from(&supply);
        Ok(supply)
    }
}
