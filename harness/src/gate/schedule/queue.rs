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
    /// No work is waiting any more, and none will come.
    pub emptied: CancellationToken,
}

struct State<Work, Done> {
    foreseen: Vec<Work>,
    /// More work may be foreseen.
    is_open: bool,
    waiting: VecDeque<Work>,
    taken: Vec<Work>,
    done: Vec<(Work, Result<Done>)>,
}

impl<Work: Clone + PartialEq, Done> Queue<Work, Done> {
    pub fn new() -> Self {
        let state = State {
            foreseen: Vec::new(),
            is_open: true,
            waiting: VecDeque::new(),
            taken: Vec::new(),
            done: Vec::new(),
        };
        Self { state: state.into(), changed: Notify::new(), emptied: CancellationToken::new() }
    }

    /// Helpers take the work in this order. What has been foreseen before is not added again.
    pub fn foresee(&self, mut work: Vec<Work>, is_all: bool) {
        {
            let state = &mut *self.state.locked();
            work.retain(|own| !state.foreseen.contains(own));
            state.foreseen.extend(work.iter().cloned());
            state.waiting.extend(work);
            state.is_open = !is_all;
        }
        self.note_if_empty();
        self.changed.notify_waiters();
    }

    /// Returns once the waiting work is as wanted, or with false once there will be none.
    pub async fn until(&self, is_wanted: impl Fn(&VecDeque<Work>) -> bool) -> bool {
        loop {
            let changed = self.changed.notified();
            if is_wanted(&self.state.locked().waiting) {
                return true;
            }
            if self.emptied.run_until_cancelled(changed).await.is_none() {
                return false;
            }
        }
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

    /// Works until none is left. What fails, or is dropped half done, is left for the owner.
    pub async fn help(&self, run: impl AsyncFn(&Work) -> Result<Done>) -> Result<()> {
        while self.until(|waiting| !waiting.is_empty()).await
            && let Some(work) = self.take()
        {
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
        let state = self.state.locked();
        if state.waiting.is_empty() && !state.is_open {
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
        let queue = Queue::new();
        queue.foresee(vec![1], false);
        queue.foresee(vec![1, 2, 3], true);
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
