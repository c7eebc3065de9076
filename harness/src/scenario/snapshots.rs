//! The snapshot files of a project: reading them, recording into them, and the pending ones beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::host::files;
use crate::input::paths::relative_name;
use crate::input::project::Project;
use crate::input::snapshot;
use crate::model::error::{Error, Result};
use crate::model::snapshot::{Records, Snapshot};
use crate::model::version::{K8s, Minor};
use crate::plan::{Choice, Plan, Skip};
use crate::scenario::judge;

const PENDING: &str = ".new";

/// A subject is named by its folder below the root.
pub struct Snapshots {
    root: PathBuf,
}

pub struct Pending {
    pub subject: String,
    pub path: PathBuf,
    pub snapshot: Snapshot,
}

impl Snapshots {
    pub fn of(project: &Project) -> Self {
        Self { root: project.matrix.snapshots.clone() }
    }

    /// Our files at most `depth` levels below a folder, whose names have this suffix after `.snap`.
    fn files(folder: &Path, depth: usize, suffix: &str) -> Vec<PathBuf> {
        let is_ours = |name: &str| name.strip_suffix(suffix).is_some_and(Snapshot::is_file_name);
        let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_ours))
            .map(walkdir::DirEntry::into_path)
            .collect()
    }

    fn subject_of(&self, file: &Path) -> String {
        relative_name(&self.root, file.parent().unwrap_or(file))
    }

    pub fn subjects(&self) -> BTreeSet<String> {
        Self::files(&self.root, usize::MAX, "").iter().map(|file| self.subject_of(file)).collect()
    }

    pub fn records(&self, subject: &str) -> Result<Records> {
        let paths = Self::files(&self.root.join(subject), 1, "");
        let files: Vec<Snapshot> = paths.iter().map(|path| snapshot::read(path)).collect::<Result<_>>()?;
        // Only a single version's file may override another. Two ranges that disagree come from a merge.
        let ranges = || files.iter().filter(|file| file.versions.len() > 1);
        let clash =
            |a: &Snapshot, b: &Snapshot| a.body != b.body && a.versions.iter().any(|minor| b.versions.contains(minor));
        if let Some((a, b)) = ranges().find_map(|a| Some((a, ranges().find(|b| clash(a, b))?))) {
            let cause =
                format!("the snapshots {} and {} of {subject} disagree about a version", a.file_name(), b.file_name());
            return Err(Error::input(cause).help("delete one, and record its versions again with --update"));
        }
        Ok(Records::from_files(files))
    }

    /// As `records`, safe against another run that is regrouping the files.
    pub async fn settled_records(&self, subject: &str) -> Result<Records> {
        let folder = self.root.join(subject);
        let _lock = if folder.is_dir() { Some(files::lock(&folder).await?) } else { None };
        self.records(subject)
    }

    /// Changes a subject's records, and regroups its files.
    pub async fn edit(&self, subject: &str, change: impl FnOnce(&mut Records)) -> Result<()> {
        let folder = self.root.join(subject);
        let _lock = files::lock(&folder).await?;
        let mut records = self.records(subject)?;
        change(&mut records);
        let wanted: BTreeMap<PathBuf, Snapshot> =
            records.to_files().into_iter().map(|file| (folder.join(file.file_name()), file)).collect();
        // New files come before old ones go, so that no record is lost if this is cut short.
        for (path, file) in wanted.iter().filter(|(path, file)| snapshot::read(path).ok().as_ref() != Some(file)) {
            files::write(path, file.to_file())?;
        }
        Self::files(&folder, 1, "")
            .iter()
            .filter(|path| !wanted.contains_key(*path))
            .try_for_each(|path| files::remove(path))?;
        for emptied in folder.ancestors().take_while(|folder| *folder != self.root) {
            let _ = std::fs::remove_dir(emptied);
        }
        Ok(())
    }

    pub async fn record(&self, subject: &str, snapshot: &Snapshot) -> Result<()> {
        self.edit(subject, |records| {
            records.0.extend(snapshot.versions.iter().map(|minor| (*minor, snapshot.body.clone())))
        })
        .await
    }

    /// Writes a version's pending file, or with no transcript removes it.
    pub fn set_pending(&self, subject: &str, minor: Minor, transcript: Option<&str>) -> Result<()> {
        let snapshot = Snapshot { versions: vec![minor], body: transcript.unwrap_or_default().to_owned() };
        let path = self.root.join(subject).join(snapshot.file_name() + PENDING);
        match transcript {
            Some(_) => files::write(&path, snapshot.to_file()),
            None if path.exists() => files::remove(&path),
            None => Ok(()),
        }
    }

    pub fn pending(&self) -> Result<Vec<Pending>> {
        let read =
            |path: PathBuf| Ok(Pending { subject: self.subject_of(&path), snapshot: snapshot::read(&path)?, path });
        Self::files(&self.root, usize::MAX, PENDING).into_iter().map(read).collect()
    }

    /// The recorded versions of each subject that no job gives any more. A version that the matrix lacks is no orphan,
    /// since `--k8s` can run it.
    pub fn orphans(&self, project: &Project, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Vec<Minor>)>> {
        let unread: Vec<String> =
            project.scenario_files()?.into_iter().map(|(name, _)| name).filter(|name| !is_wanted(name)).collect();
        let mut recorded = Vec::new();
        for subject in self
            .subjects()
            .into_iter()
            .filter(|subject| !unread.iter().any(|name| Path::new(subject).starts_with(name)))
        {
            recorded.push((self.records(&subject)?.0.into_keys().collect::<Vec<Minor>>(), subject));
        }
        let versions: BTreeSet<K8s> =
            recorded.iter().flat_map(|(minors, _)| minors).map(|minor| K8s::from(*minor)).collect();
        // Nor is one whose successor the matrix lacks.
        let mut matrix = project.matrix.clone();
        matrix.k8s.extend(versions.last().map(|newest| K8s::from(Minor(newest.minor.0 + 1))));
        let plan = Plan::new(&matrix, &project.scenarios(is_wanted)?, &Choice::everything_on(versions));
        let live = plan.jobs.iter().filter(|job| job.is_recorded() && !matches!(job.skip, Some(Skip::OutOfRange(_))));
        let live: BTreeSet<(String, Minor)> = live.map(|job| (job.subject.to_string(), job.minor())).collect();
        let orphaned = recorded.into_iter().map(|(mut minors, subject)| {
            minors.retain(|minor| !live.contains(&(subject.clone(), *minor)));
            (subject, minors)
        });
        Ok(orphaned.filter(|(_, minors)| !minors.is_empty()).collect())
    }
}

/// The diff to a transcript from the record of its version, else from that of the nearest one.
pub fn diff_from(records: &Records, minor: Minor, transcript: &str) -> String {
    let (name, recorded) = match records.nearest(minor) {
        Some((nearest, body)) if nearest == minor => (format!("the snapshot of {minor}"), body),
        Some((nearest, body)) => (format!("the snapshot of {nearest}, the nearest"), body),
        None => ("no snapshot".to_owned(), ""),
    };
    judge::diff((&name, recorded), (&format!("what {minor} did"), transcript))
}
