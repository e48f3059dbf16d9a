//! Trying again what is safe to send twice: a read, or the same signed bytes.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use http::StatusCode;
use tokio::time::{Instant, sleep};

use crate::reply::{HttpError, Reply, retry_after};

/// Half of what a client gives a call.
pub(crate) const THROTTLE_WAIT: Duration = Duration::from_secs(30);
const OUTAGE_WAIT: Duration = Duration::from_secs(4);

/// Why an attempt got no answer to its question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The server wants fewer requests.
    Throttled,
    /// The request or its reply was lost on the way.
    Lost,
    /// The server is not there, is silent, or wants a long pause.
    Down,
    /// The server will not serve us, as when its key is wrong.
    Denied,
}

/// What an attempt gave, and its fault if another might give more.
pub type Tried<T> = (T, Option<Fault>);

impl Fault {
    /// As far as HTTP tells.
    pub fn of(reply: &Reply) -> Option<Self> {
        let response = match reply {
            Ok(response) => response,
            Err(HttpError::TooLarge) => return None,
            Err(HttpError::Transport(_)) => return Some(Self::Lost),
            Err(_) => return Some(Self::Down),
        };
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Some(Self::Throttled),
            status if !status.is_success() && retry_after(response).is_some() => {
                Some(Self::Throttled)
            }
            StatusCode::NOT_IMPLEMENTED => None,
            StatusCode::REQUEST_TIMEOUT => Some(Self::Lost),
            status => status.is_server_error().then_some(Self::Lost),
        }
    }

    pub fn is_transient(self) -> bool {
        self != Self::Denied
    }
}

/// The pauses between attempts, which grow to about a second.
pub fn pauses() -> impl FnMut() -> Duration {
    let mut pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(40))
        .with_max_delay(Duration::from_millis(600))
        .with_jitter()
        .without_max_times()
        .build();
    move || pauses.next().unwrap_or_default()
}

/// Makes attempts until one has no fault, or waiting is no use. Each round has one for each of `servers`.
pub async fn retry<T, F>(servers: usize, mut attempt: impl FnMut() -> F) -> Tried<T>
where
    F: Future<Output = Tried<T>>,
{
    let (mut pause, mut first_fault, mut first_loss) = (pauses(), None, None);
    loop {
        let mut tried = attempt().await;
        for _ in 1..servers {
            let Some(fault) = tried.1 else { break };
            let next = attempt().await;
            // The round's verdict is that of the server with the most hope.
            if next.1.is_none_or(|next| next as u8 <= fault as u8) {
                tried = next;
            }
        }
        let now = Instant::now();
        match tried.1 {
            Some(_) if now >= *first_fault.get_or_insert(now) + THROTTLE_WAIT => return tried,
            // The server's pacer does the waiting.
            Some(Fault::Throttled) => first_loss = None,
            Some(Fault::Lost) if now < *first_loss.get_or_insert(now) + OUTAGE_WAIT => {
                sleep(pause()).await
            }
            _ => return tried,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Fault::*;
    use super::*;

    /// Gives the number of the attempt that counted, and how many whole seconds all took.
    async fn run(servers: usize, fault: impl Fn(usize) -> Option<Fault>) -> (usize, u64) {
        let (began, mut made) = (Instant::now(), 0);
        let attempt = || {
            made += 1;
            let tried = (made, fault(made));
            async move {
                sleep(Duration::from_millis(10)).await;
                tried
            }
        };
        (retry(servers, attempt).await.0, began.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn each_fault_is_waited_out_for_its_own_time() {
        assert_eq!(run(1, |_| Some(Down)).await, (1, 0));
        assert_eq!(run(1, |_| Some(Denied)).await, (1, 0));
        assert!((4..=5).contains(&run(1, |_| Some(Lost)).await.1));
        assert_eq!(run(1, |_| Some(Throttled)).await.1, 30);
        let lost_late = |at| {
            (at < 900).then_some(if at == 1 || at == 899 {
                Lost
            } else {
                Throttled
            })
        };
        assert_eq!(run(1, lost_late).await.0, 900);
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_is_down_does_not_end_the_wait_for_another() {
        assert_eq!(run(3, |at| (at < 3).then_some(Down)).await, (3, 0));
        let fault = |at| match at {
            5 => None,
            _ if at % 2 == 0 => Some(Down),
            _ => Some(Throttled),
        };
        assert_eq!(run(2, fault).await.0, 5);
    }
}
