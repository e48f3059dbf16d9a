//! A server's URL, of which only the host is ever shown.

use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

const MIN_SECRET_CHARS: usize = 6;

/// A server's address. A path or a user name may hold a secret, so only the host is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    url: Url,
    /// Other servers of the same thing, which are tried in turn.
    fallbacks: Vec<Url>,
}

impl Endpoint {
    fn at(url: Url) -> Self {
        let fallbacks = Vec::new();
        Self { url, fallbacks }
    }

    #[must_use]
    pub fn or(mut self, fallback: Self) -> Self {
        self.fallbacks.extend(fallback.urls().cloned());
        self
    }

    /// Each of its servers alone.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        self.urls().cloned().map(Self::at)
    }

    fn urls(&self) -> impl Iterator<Item = &Url> {
        std::iter::once(&self.url).chain(&self.fallbacks)
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Whether nobody on the way could read or alter its answers.
    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https" || self.is_loopback()
    }

    pub fn may_hold_a_secret(&self) -> bool {
        self.secrets().next().is_some() || self.url.password().is_some()
    }

    /// The parts of it that are long enough to be a key.
    fn secrets(&self) -> impl Iterator<Item = &str> {
        let url = &self.url;
        let private = [
            url.username(),
            url.password().unwrap_or_default(),
            url.path(),
            url.query().unwrap_or_default(),
        ];
        private
            .into_iter()
            .flat_map(|part| part.split(['/', '&', '=']))
            .filter(|part| part.len() >= MIN_SECRET_CHARS)
    }

    /// Its user name and password, as an `Authorization` header holds them.
    pub fn basic_credentials(&self) -> Option<String> {
        let (user, password) = (self.url.username(), self.url.password());
        let pair = format!("{user}:{}", password.unwrap_or_default());
        let pair = Vec::from_iter(percent_decode_str(&pair));
        (password.is_some() || !user.is_empty()).then(|| data_encoding::BASE64.encode(&pair))
    }

    /// Some servers repeat the key that they were given.
    pub fn redact(&self, text: &str) -> String {
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let secrets = self.secrets().flat_map(|it| [it.to_owned(), decoded(it)]);
        (secrets.chain(self.basic_credentials()))
            .fold(text.to_owned(), |text, part| text.replace(&part, "…"))
    }

    pub fn is_loopback(&self) -> bool {
        self.urls().all(|url| match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        })
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error(transparent)]
    Malformed(#[from] url::ParseError),
    #[error("it must start with http:// or https://")]
    NotHttp,
}

impl FromStr for Endpoint {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let url = Url::parse(text)?;
        match url.scheme() {
            "http" | "https" => Ok(Self::at(url)),
            _ => Err(UrlError::NotHttp),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, url) in self.urls().enumerate() {
            let or = if at == 0 { "" } else { " or " };
            write!(f, "{or}{}", url.host_str().unwrap_or_default())?;
            url.port().map_or(Ok(()), |port| write!(f, ":{port}"))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(text: &str) -> Endpoint {
        text.parse().unwrap()
    }

    #[test]
    fn only_the_host_is_shown() {
        let keyed = endpoint("https://me:secret@node.example:8443/v2/secret?key=secret");
        assert_eq!(
            format!("{keyed} {keyed:?}"),
            "node.example:8443 node.example:8443"
        );
    }

    #[test]
    fn a_secret_that_a_server_repeats_is_removed() {
        let keyed = endpoint("https://me:hunter22@node.example/v2/path-key?key=query-key");
        assert_eq!(
            keyed.redact("hunter22, Basic bWU6aHVudGVyMjI=, /v2/path-key?key=query-key"),
            "…, Basic …, /v2/…?key=…"
        );
    }

    #[test]
    fn a_password_is_sent_and_hidden_as_it_was_meant() {
        let keyed = endpoint("https://me:p%40ssword@node.example");
        assert_eq!(keyed.basic_credentials().unwrap(), "bWU6cEBzc3dvcmQ=");
        assert_eq!(keyed.redact("p@ssword, p%40ssword"), "…, …");
        let named = endpoint("https://token@node.example");
        assert_eq!(named.basic_credentials().unwrap(), "dG9rZW46");
    }

    #[test]
    fn a_name_that_only_looks_like_loopback_is_remote() {
        for url in ["http://localhost:1", "http://127.9.0.1", "http://[::1]:1"] {
            assert!(endpoint(url).is_loopback(), "{url}");
        }
        for url in ["http://127.0.0.1.example", "http://localhost@a.example"] {
            assert!(!endpoint(url).is_loopback(), "{url}");
            assert!(!endpoint("http://localhost").or(endpoint(url)).is_loopback());
        }
    }
}
