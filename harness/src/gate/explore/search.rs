//! Tries batches, and narrows each trouble down to the fewest values that show it.

use std::collections::HashSet;

use serde_json::Value;

use super::samples::marker;
use super::trials::Trial;
use crate::model::error::Result;
use crate::model::values::{Assignments, Keys, dotted};

/// Something wrong with some values, which the chart does not show without them.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    /// Equal for the same cause. All failures to render share one, since the first hides the others.
    pub cause: String,
    /// What tells one failure to render from another.
    pub manner: String,
    /// The rest of the batch has not been fully tried while it is there.
    pub hides_others: bool,
    /// It is surely no fault of the chart, so its culprit need only be got out of the way.
    pub is_the_values_fault: bool,
    /// Text in which the culprit's marker or name may stand.
    pub clues: String,
    pub file: Option<String>,
    pub line: Option<usize>,
}

/// Renders and dry-runs, or installs.
pub trait Examiner {
    /// None once no more can be afforded. The same values may be asked about again.
    async fn troubles(&self, values: &Assignments) -> Result<Option<Vec<Trouble>>>;
    /// These are the fewest values that show a trouble of this cause. Tells whether that is a finding.
    async fn report(&self, values: &Assignments, cause: &str) -> Result<bool>;
}

#[derive(Default)]
pub struct Search<'t> {
    /// The trials that were accepted, or gave a finding.
    pub tried: Vec<&'t Trial>,
    /// Those of them that rendered and were accepted.
    pub sound: Vec<&'t Trial>,
    explained: HashSet<String>,
    /// A batch that has all of one of these would only meet a known trouble again.
    spoilers: Vec<Assignments>,
}

pub fn together(trials: &[&Trial]) -> Assignments {
    trials.iter().flat_map(|trial| trial.set.clone()).collect()
}

impl<'t> Search<'t> {
    /// Gives back the trials that only failed beside others, for another batch.
    pub async fn run(&mut self, examiner: &impl Examiner, mut batch: Vec<&'t Trial>) -> Result<Vec<&'t Trial>> {
        let mut put_off = Vec::new();
        loop {
            self.spoilers.iter().for_each(|spoiler| put_off.extend(steer_clear(&mut batch, spoiler)));
            if batch.is_empty() {
                return Ok(put_off);
            }
            let Some(troubles) = examiner.troubles(&together(&batch)).await? else { return Ok(put_off) };
            let (before, mut last_culprits) = (batch.clone(), Vec::new());
            for trouble in troubles {
                let marked = suspects(&before, &trouble, 1);
                if trouble.is_the_values_fault && (!trouble.hides_others || !marked.is_empty()) {
                    batch.retain(|trial| !trouble.hides_others || !is_among(trial, &marked));
                    continue;
                }
                if !trouble.hides_others && !self.explained.insert(trouble.cause.clone()) {
                    continue;
                }
                // One value often spoils several objects, and its answer is at hand.
                let is_again = !last_culprits.is_empty()
                    && shows(examiner, &together(&last_culprits), &trouble).await? == Some(true);
                let Some(culprits) =
                    narrow(examiner, if is_again { &last_culprits } else { &before }, &trouble).await?
                else {
                    return Ok(put_off);
                };
                last_culprits.clone_from(&culprits);
                let fewest = fewest_values(examiner, &culprits, &trouble).await?;
                let is_a_finding = examiner.report(&fewest, &trouble.cause).await?;
                if trouble.hides_others {
                    if is_a_finding {
                        self.tried.extend(&culprits);
                    }
                    put_off.extend(steer_clear(&mut batch, &fewest));
                    self.spoilers.push(fewest);
                }
            }
            if batch.len() == before.len() {
                self.tried.extend(&batch);
                self.sound.extend(batch);
                return Ok(put_off);
            }
        }
    }
}

/// Takes out the trials that have all of these values. If the rest still has them all, it also takes out, and gives, the
/// trials with the rarest.
fn steer_clear<'t>(batch: &mut Vec<&'t Trial>, spoiler: &Assignments) -> Vec<&'t Trial> {
    batch.retain(|trial| !has_all(&trial.set, spoiler));
    let has = |trial: &Trial, (keys, value): (&Keys, &Value)| trial.set.get(keys) == Some(value);
    let rarest = spoiler.iter().min_by_key(|own| batch.iter().filter(|trial| has(trial, *own)).count());
    batch.extract_if(.., |trial| rarest.is_some_and(|own| has(trial, own))).collect()
}

fn has_all(values: &Assignments, some: &Assignments) -> bool {
    some.iter().all(|(keys, value)| values.get(keys) == Some(value))
}

fn is_among(trial: &Trial, trials: &[&Trial]) -> bool {
    trials.iter().any(|own| std::ptr::eq(*own, trial))
}

/// By the first so many kinds of clue, of which the best that points at any trial counts.
fn suspects<'t>(batch: &[&'t Trial], trouble: &Trouble, kinds: usize) -> Vec<&'t Trial> {
    let is_at = |trial: &Trial, line: Option<usize>| {
        trial
            .sites
            .iter()
            .any(|site| trouble.file.as_deref() == Some(&site.file) && line.is_none_or(|line| line == site.line))
    };
    let clues: [&dyn Fn(&Trial) -> bool; 5] = [
        &|trial| trial.set.keys().any(|keys| trouble.clues.contains(&marker(keys))),
        &|trial| trial.subject.iter().any(|keys| trouble.clues.contains(&dotted(keys))),
        &|trial| trouble.line.is_some() && is_at(trial, trouble.line),
        &|trial| {
            let words = trial
                .set
                .iter()
                .flat_map(|(keys, value)| keys.last().map(String::as_str).into_iter().chain(value.as_str()));
            words.filter(|word| word.len() > 4 && *word != "enabled").any(|word| trouble.clues.contains(word))
        },
        &|trial| is_at(trial, None),
    ];
    let pointed_at =
        clues.into_iter().take(kinds).map(|clue| Vec::from_iter(batch.iter().copied().filter(|trial| clue(trial))));
    pointed_at.into_iter().find(|trials| !trials.is_empty()).unwrap_or_default()
}

async fn shows(examiner: &impl Examiner, values: &Assignments, trouble: &Trouble) -> Result<Option<bool>> {
    Ok(examiner.troubles(values).await?.map(|troubles| troubles.iter().any(|own| own.cause == trouble.cause)))
}

/// The trials that are all needed for a trouble. Each is found by halving, as the last of the shortest run that shows it.
async fn narrow<'t>(
    examiner: &impl Examiner,
    batch: &[&'t Trial],
    trouble: &Trouble,
) -> Result<Option<Vec<&'t Trial>>> {
    let suspects = suspects(batch, trouble, usize::MAX);
    let is_among_them = !suspects.is_empty() && shows(examiner, &together(&suspects), trouble).await? == Some(true);
    let (mut rest, mut culprits) = (if is_among_them { &suspects[..] } else { batch }, Vec::new());
    while !rest.is_empty() {
        let (mut too_few, mut enough) = (0, rest.len());
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            match shows(examiner, &together(&[&rest[..middle], &culprits].concat()), trouble).await? {
                Some(true) => enough = middle,
                Some(false) => too_few = middle,
                None => return Ok(None),
            }
        }
        culprits.insert(0, rest[enough - 1]);
        rest = &rest[..enough - 1];
        match shows(examiner, &together(&culprits), trouble).await? {
            Some(true) => break,
            Some(false) => {}
            None => return Ok(None),
        }
    }
    Ok(Some(culprits))
}

/// Leaves out each value that the trouble does not need.
async fn fewest_values(examiner: &impl Examiner, culprits: &[&Trial], trouble: &Trouble) -> Result<Assignments> {
    let manner_with = async |values: &Assignments| -> Result<Option<String>> {
        let troubles = examiner.troubles(values).await?.unwrap_or_default();
        Ok(troubles.into_iter().find(|own| own.cause == trouble.cause).map(|own| own.manner))
    };
    let mut values = together(culprits);
    let Some(manner) = manner_with(&values).await? else { return Ok(values) };
    for keys in Vec::from_iter(values.keys().cloned()) {
        let mut fewer = values.clone();
        fewer.remove(&keys);
        if !fewer.is_empty() && manner_with(&fewer).await?.as_ref() == Some(&manner) {
            values = fewer;
        }
    }
    Ok(values)
}
