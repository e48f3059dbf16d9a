//! A setting that can change while the server runs.

use std::sync::Arc;

/// It is read again at each use.
pub struct Live<T, E = anyhow::Error>(Arc<dyn Fn() -> Result<T, E> + Send + Sync>);

impl<T, E> Live<T, E> {
    pub fn new(read: impl Fn() -> Result<T, E> + Send + Sync + 'static) -> Self {
        Self(Arc::new(read))
    }

    pub fn current(&self) -> Result<T, E> {
        self.0()
    }
}

impl<T, E> Clone for Live<T, E> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T, E> std::fmt::Debug for Live<T, E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Live")
    }
}
