//! `diff`: what behaves differently between two versions, from the snapshots alone.

use crate::app::options;
use crate::model::error::{Error, Result};
use crate::model::version::K8s;
use crate::report::Exit;
use crate::report::style::{self, FAINT, STRONG, paint};
use crate::scenario::judge;
use crate::scenario::snapshots::Snapshots;

#[derive(clap::Args)]
pub struct Arguments {
    /// A version, such as 1.24
    from: K8s,
    /// The version to hold against it
    to: K8s,
    /// Only the snapshots whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let snapshots = Snapshots::of(&options::project()?);
    let (from, to) = (arguments.from.minor, arguments.to.minor);
    let subjects = snapshots.subjects().into_iter().filter(|subject| options::is_selected(&arguments.filters, subject));
    let all = subjects.map(|subject| Ok((snapshots.records(&subject)?.0, subject))).collect::<Result<Vec<_>>>()?;
    if let Some(minor) =
        [from, to].into_iter().find(|minor| all.iter().all(|(records, _)| !records.contains_key(minor)))
    {
        let which = if arguments.filters.is_empty() { "" } else { " that the filter picks" };
        let help = format!("record some with `kubecompat --k8s {minor} --update`");
        return Err(Error::input(format!("no snapshot{which} is recorded for {minor}")).help(help));
    }
    let (mut alike, mut differing, mut one_sided) = (0, 0, String::new());
    for (records, subject) in &all {
        match (records.get(&from), records.get(&to)) {
            (Some(old), Some(new)) if old == new => alike += 1,
            (Some(old), Some(new)) => {
                differing += 1;
                let diff = judge::diff((&from.to_string(), old), (&to.to_string(), new));
                style::print(format!("{}\n{}\n", paint(STRONG, subject), style::diff(&diff, 2)));
            }
            (None, None) => {}
            (old, _) => {
                one_sided += &format!("{subject} is recorded for {} only\n", if old.is_some() { from } else { to })
            }
        }
    }
    style::print(format!(
        "{}{differing} differ between {from} and {to}, and {alike} behave alike\n",
        paint(FAINT, one_sided)
    ));
    Ok(Exit::Held)
}
