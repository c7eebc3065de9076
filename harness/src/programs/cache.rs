//! The cache of programs. An entry appears by one rename, so it is either whole or absent.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use walkdir::WalkDir;

use super::package::{Package, Wanted};
use super::source::Source;
use crate::host::command::Command;
use crate::host::{files, machine};
use crate::model::error::{Context, Result};
use crate::model::outcome::Provenance;
use crate::model::version::Version;

#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

/// A package in the cache.
#[derive(Clone, Debug)]
pub struct Installed {
    pub folder: PathBuf,
    pub version: Version,
    pub provenance: Provenance,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let folder = match std::env::var_os("KUBECOMPAT_CACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) => std::path::absolute(folder).context("find KUBECOMPAT_CACHE")?,
            None => {
                let user = etcetera::choose_base_strategy().context("find a cache directory");
                user.map_err(|error| error.help("name one in KUBECOMPAT_CACHE"))?.cache_dir().join("kubecompat")
            }
        };
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Named so that it cannot be a user's own, since a cache may be any directory.
    pub(super) fn conda_index(&self) -> PathBuf {
        self.0.join("kubecompat-conda-index")
    }

    /// Each file is named after its SHA-256. They lie among the programs, since that is the part which CI jobs keep.
    pub(super) fn crds(&self) -> PathBuf {
        self.0.join("programs/kubecompat-crds")
    }

    /// The gate's remembered results.
    pub fn results(&self) -> PathBuf {
        self.0.join("kubecompat-results")
    }

    fn programs(&self) -> PathBuf {
        self.0.join("programs").join(format!("{}-{}", machine::os(), machine::arch()))
    }

    /// The whole entries of a package from the named sources, or from any where none is named.
    fn entries(&self, package: Package, named: &[Source]) -> Vec<Installed> {
        let children = |folder: &Path| -> BTreeSet<PathBuf> {
            folder.read_dir().into_iter().flatten().flatten().map(|e| e.path()).collect()
        };
        let sources: Vec<PathBuf> = match named {
            [] => children(&self.programs()).into_iter().collect(),
            _ => named.iter().map(|source| self.programs().join(source.cache_name())).collect(),
        };
        sources.iter().flat_map(|source| children(source)).filter_map(|folder| Installed::at(folder, package)).collect()
    }

    pub fn all(&self) -> Vec<Installed> {
        Package::ALL.iter().flat_map(|package| self.entries(*package, &[])).collect()
    }

    pub(super) fn versions(&self, package: Package, named: &[Source]) -> impl Iterator<Item = Version> {
        self.entries(package, named).into_iter().map(|entry| entry.version)
    }

    /// Of the versions that came from the usual sources, only the built-in choice stands for a minor: a patch that
    /// someone once pinned must not change what the minor means. A folder that the user named stands for whatever it held.
    pub(super) fn find(&self, wanted: &Wanted, named: &[Source]) -> Option<Installed> {
        let mut entries = self.entries(wanted.package, named);
        entries.retain(|Installed { version, provenance, .. }| {
            let is_built_in = [wanted.conda, wanted.official].contains(&Some(*version));
            is_built_in
                || wanted.official.is_none()
                || provenance.source == "folder"
                || (provenance.source == "conda-forge" && wanted.conda.is_none())
        });
        let version = wanted.choose(entries.iter().map(|entry| entry.version))?;
        entries.into_iter().find(|entry| entry.version == version)
    }

    /// Takes the lock for one request, and with it a place to assemble the entry.
    pub(super) async fn stage(&self, wanted: &Wanted) -> Result<Staging> {
        let folder = self.0.join("staging").join(wanted.to_string().replace(' ', "-"));
        let lock = files::lock(&folder).await.map_err(|error| error.help("KUBECOMPAT_CACHE moves the cache"))?;
        Ok(Staging { work: folder.join("work"), _lock: lock })
    }

    pub(super) fn admit(
        &self,
        staged: &Path,
        package: Package,
        version: Version,
        source: &Source,
    ) -> Result<Installed> {
        let parent = self.programs().join(source.cache_name());
        let folder = parent.join(format!("{}-{version}", package.contents().name));
        for program in package.contents().programs {
            let finish =
                |file: File| file.set_permissions(Permissions::from_mode(0o755)).and_then(|()| file.sync_all());
            File::open(staged.join(program))
                .and_then(finish)
                .context(format_args!("get {program} {version} from {source}"))?;
        }
        files::create_folder(&parent)?;
        if Installed::at(folder.clone(), package).is_none() {
            files::remove(&folder)?;
        }
        // A request for the minor and one for this very patch hold different locks, and either may get here first.
        let renamed = std::fs::rename(staged, &folder);
        let lost = || renamed.err().unwrap_or_else(|| std::io::ErrorKind::NotFound.into());
        Installed::at(folder.clone(), package).ok_or_else(lost).context(format_args!("fill {}", folder.display()))
    }

    /// Removes what interrupted fetches left, and with `programs` the whole cache's programs too.
    pub fn clean(&self, programs: bool) -> Result<Vec<PathBuf>> {
        let staging = self.0.join("staging").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut removed = Vec::new();
        let mut remove =
            |path: PathBuf| if path.exists() { files::remove(&path).map(|()| removed.push(path)) } else { Ok(()) };
        // The cache may be a directory that holds other things too, so only what has one of our names goes.
        for folder in staging.filter(|folder| is_a_packages(folder)) {
            if let Some(_lock) = File::open(&folder).ok().filter(|handle| handle.try_lock().is_ok()) {
                remove(folder.join("work"))?;
            }
        }
        if programs {
            remove(self.results())?;
            remove(self.crds())?;
            let walk = WalkDir::new(self.0.join("programs")).min_depth(3).max_depth(3).into_iter().flatten();
            let packages: Vec<PathBuf> =
                walk.map(|entry| entry.into_path()).filter(|folder| is_a_packages(folder)).collect();
            for package in packages {
                remove(package.clone())?;
                // Only an empty directory goes this way.
                package.ancestors().skip(1).take(3).for_each(|above| drop(std::fs::remove_dir(above)));
            }
            remove(self.conda_index())?;
        }
        Ok(removed)
    }
}

/// Whether a directory is named like `helm-3.19.0` or `kubernetes-1.34`.
fn is_a_packages(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').is_some_and(|(package, version)| {
        Package::ALL.iter().any(|own| own.contents().name == package)
            && version.split('.').all(|number| number.parse::<u32>().is_ok())
    })
}

pub(super) struct Staging {
    work: PathBuf,
    _lock: File,
}

impl Staging {
    /// An empty folder for the programs. Its parent is free for a source's other files.
    pub fn fresh_folder(&self) -> Result<PathBuf> {
        files::remove(&self.work)?;
        let folder = self.work.join("programs");
        files::create_folder(&folder).map(|()| folder)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = files::remove(&self.work);
    }
}

impl Installed {
    fn at(folder: PathBuf, package: Package) -> Option<Self> {
        let contents = package.contents();
        let version = folder.file_name()?.to_str()?.strip_prefix(contents.name)?.strip_prefix('-')?.parse().ok()?;
        let source = folder.parent()?.file_stem()?.to_str()?.to_owned();
        let provenance = Provenance { name: contents.name.to_owned(), version: Some(version), source };
        contents.programs.iter().all(|program| folder.join(program).is_file()).then_some(Self {
            folder,
            version,
            provenance,
        })
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.folder.join(program)
    }

    /// The flags that a program's help lists. They are asked for once, and remembered beside it.
    pub async fn flags(&self, program: &str) -> Result<BTreeSet<String>> {
        let remembered = self.folder.join(format!("{program}.flags"));
        if let Ok(text) = std::fs::read_to_string(&remembered) {
            return Ok(text.lines().map(str::to_owned).collect());
        }
        let command = Command::new(self.path(program)).arg("--help");
        let output = command.output(Duration::from_mins(1)).await?;
        let flag =
            |line: &str| Some(line.split_whitespace().take(2).find_map(|word| word.strip_prefix("--"))?.to_owned());
        let flags: Vec<String> = output.stdout.lines().chain(output.stderr.lines()).filter_map(flag).collect();
        if flags.is_empty() {
            return Err(command.failure(&output).help("`kubecompat clean --programs` empties the cache"));
        }
        // A cache that cannot be written only costs the question next time.
        let _ = files::write(&remembered, flags.join("\n"));
        Ok(flags.into_iter().collect())
    }
}
