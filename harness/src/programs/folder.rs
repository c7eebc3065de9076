//! Programs from a folder that the user names. Any layout will do, since each program is asked for its version.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use walkdir::WalkDir;

use super::Offer;
use super::package::Wanted;
use crate::host::command::Command;
use crate::model::error::{Context, Result};
use crate::model::version::Version;

pub(super) async fn fetch(folder: &Path, wanted: &Wanted, into: &Path) -> Result<Offer> {
    let contents = wanted.package.contents();
    let first = contents.programs[0];
    let mut found = BTreeMap::new();
    let mut reasons = vec![format!("no {first} of that version is in it")];
    let files = WalkDir::new(folder).follow_links(true).max_depth(8).sort_by_file_name().into_iter().flatten();
    for file in files.filter(|file| file.file_name() == first && file.file_type().is_file()) {
        if let Some(missing) = contents.programs.iter().find(|program| !file.path().with_file_name(program).is_file()) {
            reasons.push(format!("{} has no {missing} beside it", file.path().display()));
            continue;
        }
        match Command::new(file.path()).args(contents.version_arguments).read(Duration::from_mins(1)).await {
            // An old kubectl prints `Major:"1", Minor:"23"` first, which holds no whole version.
            Ok(answer) => found.extend(Version::within(&answer).map(|version| (version, file.into_path()))),
            Err(error) => reasons.push(error.message().to_owned()),
        }
    }
    let Some(version) = wanted.choose(found.keys().copied()) else {
        return Ok(Offer::Lacking(reasons.join("; "), found.into_keys().collect()));
    };
    for program in contents.programs {
        let file = found[&version].with_file_name(program);
        tokio::fs::copy(&file, into.join(program)).await.context(format_args!("copy {}", file.display()))?;
    }
    Ok(Offer::Fetched(version))
}
