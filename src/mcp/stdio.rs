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
    use std::io::{self, ErrorKind, Write, stdin, stdout};
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;
    use std::pin::Pin;
    use std::task::{Context, Poll};

    use tokio::io::AsyncWrite;
    use tokio::net::UnixStream as Polled;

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

        pub fn polled(&self) -> Option<(Polled, Output)> {
            let [input, output] = self.0.each_ref().map(|socket| {
                socket.set_nonblocking(true).ok()?;
                socket.try_clone().ok()
            });
            let (direct, full) = (Some(output?), None);
            Some((Polled::from_std(input?).ok()?, Output { direct, full }))
        }
    }

    /// Polled only while it is full. Otherwise each answer that the client reads would wake the server.
    pub struct Output {
        direct: Option<UnixStream>,
        full: Option<Polled>,
    }

    impl AsyncWrite for Output {
        fn poll_write(
            mut self: Pin<&mut Self>,
            context: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            match self.direct.as_mut().map(|socket| socket.write(bytes)) {
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {
                    self.full = self.direct.take().map(Polled::from_std).transpose()?;
                }
                Some(written) => return Poll::Ready(written),
                None => {}
            }
            let full = self.full.as_mut().ok_or(ErrorKind::BrokenPipe)?;
            Pin::new(full).poll_write(context, bytes)
        }

        fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            if let Some(full) = self.full.take() {
                self.direct = Some(full.into_std()?);
            }
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.poll_flush(context)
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
