//! Work that helpers may do ahead of the one who needs it.
//!
//! The owner asks for each result in its own order, and does whatever nobody has taken or foreseen. So what it gets does
//! not depend on how many helpers there were.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::model::Locked;
use crate::model::error::Result;

pub struct Queue<Work, Done> {
    state: Mutex<State<Work, Done>>,
    changed: Notify,
    /// No work is waiting any more.
    pub emptied: CancellationToken,
}

struct State<Work, Done> {
    waiting: VecDeque<Work>,
    taken: Vec<Work>,
    done: Vec<(Work, Result<Done>)>,
}

impl<Work: Clone + PartialEq, Done> Queue<Work, Done> {
    /// Helpers take the work in this order.
    pub fn new(foreseen: Vec<Work>) -> Self {
        let state = State { waiting: foreseen.into(), taken: Vec::new(), done: Vec::new() };
        Self { state: state.into(), changed: Notify::new(), emptied: CancellationToken::new() }
    }

    /// While a helper is at it, the owner does other work ahead. An error in that counts only if it comes to ask for it.
    pub async fn result_of(&self, work: &Work, run: impl AsyncFn(&Work) -> Result<Done>) -> Result<Done> {
        loop {
            let changed = self.changed.notified();
            let (is_taken, has_failed) = {
                let state = &mut *self.state.locked();
                if let Some(at) = state.done.iter().position(|(own, _)| own == work) {
                    return state.done.swap_remove(at).1;
                }
                state.waiting.retain(|own| own != work);
                (state.taken.contains(work), state.done.iter().any(|(_, result)| result.is_err()))
            };
            if !is_taken {
                self.note_if_empty();
                return run(work).await;
            }
            match if has_failed { None } else { self.take() } {
                Some(other) => {
                    let result = run(&other).await;
                    self.finish(other, Some(result));
                }
                None => changed.await,
            }
        }
    }

    /// Works until none is waiting. What fails, or is dropped half done, is left for the owner.
    pub async fn help(&self, run: impl AsyncFn(&Work) -> Result<Done>) -> Result<()> {
        while let Some(work) = self.take() {
            let mut claim = Claim { queue: self, work: Some(work.clone()) };
            let done = run(&work).await?;
            self.finish(claim.work.take().unwrap_or(work), Some(Ok(done)));
        }
        Ok(())
    }

    /// What has not been taken is not needed any more.
    pub fn close(&self) {
        self.state.locked().waiting.clear();
        self.emptied.cancel();
    }

    fn take(&self) -> Option<Work> {
        let work = self.state.locked().waiting.pop_front();
        self.state.locked().taken.extend(work.clone());
        self.note_if_empty();
        work
    }

    fn note_if_empty(&self) {
        if self.state.locked().waiting.is_empty() {
            self.emptied.cancel();
        }
    }

    fn finish(&self, work: Work, result: Option<Result<Done>>) {
        let state = &mut *self.state.locked();
        state.taken.retain(|own| *own != work);
        state.done.extend(result.map(|result| (work, result)));
        self.changed.notify_waiters();
    }
}

/// Gives a helper's work back unless it was finished.
struct Claim<'a, Work: Clone + PartialEq, Done> {
    queue: &'a Queue<Work, Done>,
    work: Option<Work>,
}

impl<Work: Clone + PartialEq, Done> Drop for Claim<'_, Work, Done> {
    fn drop(&mut self) {
        self.work.take().into_iter().for_each(|work| self.queue.finish(work, None));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::error::Error;

    /// The results of 1, 2, 3 and the unforeseen 4, and who gave each.
    async fn with_helper(fails_on: u8) -> Vec<(u8, &'static str)> {
        let queue = Queue::new(vec![1, 2, 3]);
        let helper = queue.help(async |work| {
            tokio::task::yield_now().await;
            if *work == fails_on { Err(Error::environment("lost")) } else { Ok((*work, "helper")) }
        });
        let owner = async {
            let mut results = Vec::new();
            for work in 1..=4 {
                results.push(queue.result_of(&work, async |work| Ok((*work, "owner"))).await.unwrap());
            }
            results
        };
        tokio::join!(biased; helper, owner).1
    }

    #[tokio::test]
    async fn the_owner_gets_each_result_in_order_whether_or_not_the_helper_fails() {
        assert_eq!(with_helper(0).await, [(1, "helper"), (2, "owner"), (3, "owner"), (4, "owner")]);
        assert_eq!(with_helper(1).await, [(1, "owner"), (2, "owner"), (3, "owner"), (4, "owner")]);
    }
}
