//! Shares the machine among runs. Each cluster at work holds a lock on a file, which ends with its process.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub struct ClusterLocks {
    folder: PathBuf,
    /// For all runs together. With none, this run never waits, and its locks still count for the others.
    limit: Option<usize>,
    /// Each of this run's locks holds a clone.
    own: Arc<()>,
}

pub struct ClusterLock {
    /// None in a folder that cannot be written, which only costs the other runs their news of this one.
    _lock: Option<File>,
    _own: Arc<()>,
}

impl ClusterLocks {
    pub fn new(folder: PathBuf, limit: Option<usize>) -> Self {
        Self { folder, limit, own: Arc::default() }
    }

    /// A run that has no lock gets one at once, so no run is held up by one that is stopped or that waits for it.
    pub async fn take(&self) -> ClusterLock {
        loop {
            if let Some(lock) = self.try_take() {
                return lock;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// It locks before it counts, so of two runs that try at once at least one sees the other.
    fn try_take(&self) -> Option<ClusterLock> {
        let lock = ClusterLock { _lock: self.lock_a_file().ok(), _own: self.own.clone() };
        (self.own() == 1 || self.limit.is_none_or(|limit| self.taken() <= limit)).then_some(lock)
    }

    pub fn taken_by_others(&self) -> usize {
        self.taken().saturating_sub(self.own())
    }

    fn own(&self) -> usize {
        Arc::strong_count(&self.own) - 1
    }

    fn taken(&self) -> usize {
        let files = self.folder.read_dir().into_iter().flatten().flatten().flat_map(|entry| File::open(entry.path()));
        files.filter(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))).count()
    }

    fn lock_a_file(&self) -> std::io::Result<File> {
        std::fs::create_dir_all(&self.folder)?;
        let mut number = 0_usize;
        loop {
            let file = File::options().create(true).append(true).open(self.folder.join(number.to_string()))?;
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs<const N: usize>(limits: [Option<usize>; N]) -> (tempfile::TempDir, [ClusterLocks; N]) {
        let folder = tempfile::tempdir().unwrap();
        let runs = limits.map(|limit| ClusterLocks::new(folder.path().join("locks"), limit));
        (folder, runs)
    }

    #[test]
    fn a_run_gets_its_first_lock_at_once_and_more_only_within_the_limit() {
        let (_folder, [early, late]) = runs([Some(2); 2]);
        let earlys = [early.try_take().unwrap(), early.try_take().unwrap()];
        assert!(early.try_take().is_none());
        let _first = late.try_take().unwrap();
        assert!(late.try_take().is_none());
        drop(earlys);
        let second = async { tokio::time::timeout(Duration::from_mins(1), late.take()).await };
        tokio::runtime::Runtime::new().unwrap().block_on(second).unwrap();
    }

    #[test]
    fn a_run_without_a_limit_never_waits_and_still_counts() {
        let (_folder, [insistent, modest]) = runs([None, Some(3)]);
        let _locks = [&modest, &insistent, &insistent, &insistent].map(|run| run.try_take().unwrap());
        assert!(modest.try_take().is_none());
    }

    #[test]
    fn a_folder_that_cannot_be_made_holds_nobody_up() {
        let locks = ClusterLocks::new("/dev/null/locks".into(), Some(2));
        let _locks = [locks.try_take().unwrap(), locks.try_take().unwrap()];
        assert_eq!(locks.taken_by_others(), 0);
    }
}
