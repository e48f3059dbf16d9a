//! The style sheet, and the content security policy that names it.

use std::sync::LazyLock;

use sha2::{Digest, Sha256};

pub const STYLE: &str = include_str!("page.css");

/// Allows our one style sheet, by its hash, our own script, which cannot write markup, and talking to ourselves.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = data_encoding::BASE64.encode(&Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'self'; require-trusted-types-for 'script'; \
         connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
});
