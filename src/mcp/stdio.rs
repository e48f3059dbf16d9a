//! Standard input and output, polled where they can be.
//!
//! tokio's own hand each read, write and flush to another thread, which costs more than the rest of a
//! call. The protocol library polls pipes. A client on Node gives its server sockets instead.

use tokio::io::{AsyncRead, AsyncWrite};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Lends the two streams to `serve`.
pub async fn lend<T>(serve: impl AsyncFnOnce(Input, Output) -> T) -> T {
    #[cfg(unix)]
    if let Some(sockets) = unix::Sockets::inherited()
        && let Some((input, output)) = sockets.polled()
    {
        return serve(Box::new(input), Box::new(output)).await;
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    serve(Box::new(input), Box::new(output)).await
}

#[cfg(unix)]
mod unix {
    use std::io::{stdin, stdout};
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    /// Whoever started us shares their mode, so they block again once this is dropped.
    pub struct Sockets([UnixStream; 2]);

    impl Sockets {
        pub fn inherited() -> Option<Self> {
            let socket = |stream: BorrowedFd| {
                let socket = UnixStream::from(stream.try_clone_to_owned().ok()?);
                socket.local_addr().is_ok().then_some(socket)
            };
            Some(Self([socket(stdin().as_fd())?, socket(stdout().as_fd())?]))
        }

        pub fn polled(&self) -> Option<(tokio::net::UnixStream, tokio::net::UnixStream)> {
            let [input, output] = self.0.each_ref().map(|socket| {
                socket.set_nonblocking(true).ok()?;
                tokio::net::UnixStream::from_std(socket.try_clone().ok()?).ok()
            });
            input.zip(output)
        }
    }

    impl Drop for Sockets {
        fn drop(&mut self) {
            for socket in &self.0 {
                drop(socket.set_nonblocking(false));
            }
        }
    }
}
