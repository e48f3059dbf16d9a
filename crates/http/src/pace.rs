//! Finding the pace that a server allows, and keeping to it.
//!
//! Servers limit the requests in flight, or their rate, and do not say which. So a throttle halves the
//! first and doubles the gap between requests, and answers undo both.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chaingate_core::lock;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::Endpoint;
use crate::retry::THROTTLE_WAIT;

const MIN_GAP: Duration = Duration::from_millis(25);
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// Or one reply could stop a server's use for good.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// After this many answers in a row, twice as many requests may be in flight.
const WIDEN_AFTER: u32 = 16;
const FORGET_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Pacer {
    state: Mutex<State>,
    /// Fair, so requests leave in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    landed: Notify,
}

#[derive(Debug, Default)]
struct State {
    in_flight: usize,
    /// A running mean.
    round_trip: Duration,
    /// `None` while the server has not throttled of late.
    limit: Option<Limit>,
}

#[derive(Debug)]
struct Limit {
    window: usize,
    gap: Duration,
    /// No request leaves before this.
    next: Instant,
    tightened: Instant,
    /// Both count from the last of the other kind.
    answers: u32,
    throttles: u32,
}

/// One request in flight.
pub struct Slot<'a> {
    pacer: &'a Pacer,
    left: Instant,
    /// How many were in flight with it.
    crowd: usize,
}

impl Pacer {
    /// A server's limit is on the whole process, whichever chain or venue asks.
    pub fn of(endpoint: &Endpoint) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<String, Arc<Pacer>>> = Mutex::new(BTreeMap::new());
        Arc::clone(lock(&ALL).entry(endpoint.url().to_string()).or_default())
    }

    /// An error is the pause that the server has asked for, if that is too long to wait out.
    pub async fn admit(&self) -> Result<Slot<'_>, Duration> {
        let _first = self.queue.lock().await;
        loop {
            let now = Instant::now();
            let until = {
                let state = &mut *lock(&self.state);
                (state.limit).take_if(|it| now > it.tightened + FORGET_AFTER && now > it.next);
                match &mut state.limit {
                    Some(it) if it.next > now + THROTTLE_WAIT => return Err(it.next - now),
                    Some(it) if it.next > now => Some(it.next),
                    Some(it) if state.in_flight >= it.window => None,
                    limit => {
                        limit.iter_mut().for_each(|it| it.next = now + it.gap);
                        state.in_flight += 1;
                        return Ok(Slot {
                            pacer: self,
                            left: now,
                            crowd: state.in_flight,
                        });
                    }
                }
            };
            match until {
                Some(until) => sleep_until(until).await,
                None => self.landed.notified().await,
            }
        }
    }

    pub fn round_trip(&self) -> Duration {
        lock(&self.state).round_trip
    }

    /// Whether the server has asked for a pause that has not ended.
    pub fn is_paused(&self) -> bool {
        let limit = &lock(&self.state).limit;
        (limit.as_ref()).is_some_and(|it| it.next > Instant::now() + it.gap)
    }
}

impl Slot<'_> {
    /// `took` is the time of the very copy that was answered.
    pub fn answered(self, took: Duration) {
        let state = &mut *lock(&self.pacer.state);
        state.round_trip = (state.round_trip * 7 + took) / 8;
        if let Some(limit) = &mut state.limit {
            (limit.answers, limit.throttles) = (limit.answers.saturating_add(1), 0);
            limit.gap = limit.gap * 15 / 16;
            if limit.answers.is_multiple_of(WIDEN_AFTER) {
                limit.window = limit.window.saturating_mul(2);
            }
        }
    }

    pub fn throttled(self, retry_after: Option<Duration>) {
        let (state, now) = (&mut *lock(&self.pacer.state), Instant::now());
        let is_news = (state.limit.as_ref()).is_none_or(|it| it.tightened <= self.left);
        let limit = state.limit.get_or_insert(Limit {
            window: 1,
            gap: MIN_GAP,
            next: now,
            tightened: now,
            answers: 0,
            throttles: 0,
        });
        let mut pause = Duration::ZERO;
        // The requests that left before the last change say nothing of it.
        if is_news {
            // Throttles with no answer between them are an outage, which says nothing of the rate.
            if limit.answers > 0 {
                limit.gap = (limit.gap * 2).clamp(MIN_GAP, LONGEST_GAP);
            }
            limit.window = (self.crowd.max(state.in_flight) / 2).max(1);
            (limit.tightened, limit.answers) = (now, 0);
            limit.throttles = limit.throttles.saturating_add(1);
            pause = (MIN_GAP * (1 << limit.throttles.min(6))).min(LONGEST_GAP);
        }
        let asked = retry_after.unwrap_or_default().min(LONGEST_PAUSE);
        limit.next = limit.next.max(now + pause.max(asked));
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        lock(&self.pacer.state).in_flight -= 1;
        self.pacer.landed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    const ROUND_TRIP: Duration = Duration::from_millis(50);

    /// Gives how long 100 requests took, and how many throttles they met. `allows` is told when each
    /// earlier request that was allowed came.
    async fn burst(allows: impl Fn(&[Instant]) -> bool) -> (Duration, usize) {
        let (pacer, began) = (Pacer::default(), Instant::now());
        let allowed = RefCell::new(Vec::new());
        let request = async |_| {
            for throttles in 0.. {
                let slot = pacer.admit().await.unwrap();
                let is_allowed = allows(&allowed.borrow());
                (allowed.borrow_mut()).extend(is_allowed.then(Instant::now));
                sleep(ROUND_TRIP).await;
                if is_allowed {
                    slot.answered(ROUND_TRIP);
                    return throttles;
                }
                slot.throttled(None);
            }
            unreachable!()
        };
        let throttles = join_all((0..100).map(request)).await.iter().sum();
        (began.elapsed(), throttles)
    }

    fn within(times: &[Instant], span: Duration) -> usize {
        times.iter().filter(|it| it.elapsed() < span).count()
    }

    #[tokio::test(start_paused = true)]
    async fn it_comes_near_what_a_server_allows() {
        assert_eq!(burst(|_| true).await, (ROUND_TRIP, 0));
        let (took, throttles) = burst(|times| within(times, Duration::from_secs(1)) < 5).await;
        assert!(
            took.as_secs() < 30 && throttles < 160,
            "{took:?} {throttles}"
        );
        let (took, throttles) = burst(|times| within(times, ROUND_TRIP) == 0).await;
        assert!(
            took.as_secs() < 8 && throttles < 130,
            "{took:?} {throttles}"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_is_kept_or_refused_at_once() {
        let (pacer, began) = (Pacer::default(), Instant::now());
        let throttle = async |seconds| {
            let slot = pacer.admit().await.unwrap();
            slot.throttled(Some(Duration::from_secs(seconds)));
        };
        throttle(7).await;
        assert!(pacer.is_paused());
        throttle(86_400).await;
        assert_eq!(began.elapsed().as_secs(), 7);
        assert_eq!(pacer.admit().await.err(), Some(LONGEST_PAUSE));
    }
}
