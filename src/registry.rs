//! The venues and the kinds of signer that this program has. Nothing else in this crate names one.

use std::sync::OnceLock;

use chaingate_evm::SignerKind;
use chaingate_evm::config::KEY_VARIABLE;
use chaingate_venue::plugin::Plugin;

static IN_USE: OnceLock<Registry> = OnceLock::new();

#[derive(Default)]
pub struct Registry {
    pub(crate) venues: Vec<&'static dyn Plugin>,
    pub(crate) signers: Vec<SignerKind>,
}

impl Registry {
    pub fn built_in() -> Self {
        Self::default()
            .venue(&chaingate_arcnow::ArcnowPlugin)
            .venue(&chaingate_mineswap::MineSwapPlugin)
            .signer(chaingate_evm::cdp::KIND)
    }

    #[must_use]
    pub fn venue(mut self, venue: &'static dyn Plugin) -> Self {
        self.venues.push(venue);
        self
    }

    #[must_use]
    pub fn signer(mut self, kind: SignerKind) -> Self {
        self.signers.push(kind);
        self
    }

    /// Process-wide, since clap builds the flags from types alone.
    pub(crate) fn install(self) {
        IN_USE.get_or_init(|| self);
    }

    pub(crate) fn get() -> &'static Self {
        IN_USE.get_or_init(Self::built_in)
    }

    /// The variables that no program which we start is given.
    pub(crate) fn secrets(&self) -> Vec<&'static str> {
        let of_venues = self.venues.iter().flat_map(|it| it.about().secrets);
        let of_signers = self.signers.iter().flat_map(|it| it.secrets);
        let all = [&KEY_VARIABLE]
            .into_iter()
            .chain(of_venues)
            .chain(of_signers);
        all.copied().collect()
    }
}
