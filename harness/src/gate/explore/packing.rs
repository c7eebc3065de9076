//! Puts many trials into one render.

use super::solver::{Choice, Reach, Solver};
use super::trials::Trial;

/// Each trial goes into the first batch in which it undoes no other, and brings on none of the chart's refusals.
pub fn pack<'t>(solver: &Solver, trials: impl IntoIterator<Item = &'t Trial>) -> Vec<Vec<&'t Trial>> {
    let mut batches = Vec::<(Choice, Vec<&Trial>)>::new();
    for trial in trials {
        // What a `false` takes away may rest on a condition that could not be read, and would then hide samples.
        let is_alike = |members: &[&Trial]| members.first().is_some_and(|first| turns_off(first) == turns_off(trial));
        match batches.iter_mut().position(|(choice, members)| is_alike(members) && join(solver, choice, trial)) {
            Some(at) => batches[at].1.push(trial),
            None => {
                let mut choice = solver.start(Reach::Fill);
                (choice.set, choice.kept) = (trial.set.clone(), trial.kept.clone());
                batches.push((choice, vec![trial]));
            }
        }
    }
    batches.into_iter().map(|(_, members)| members).collect()
}

fn turns_off(trial: &Trial) -> bool {
    trial.set.values().any(|value| *value == false || value.is_null())
}

fn join(solver: &Solver, batch: &mut Choice, trial: &Trial) -> bool {
    let new: Vec<_> = trial.set.iter().filter(|(keys, value)| batch.set.get(*keys) != Some(value)).collect();
    if !new.iter().all(|(keys, _)| batch.is_open(keys)) || trial.kept.iter().any(|keys| batch.set.contains_key(keys)) {
        return false;
    }
    batch.set.extend(new.iter().map(|(keys, value)| ((*keys).clone(), (*value).clone())));
    let is_refused =
        solver.refusals_near(new.iter().map(|(keys, _)| *keys)).any(|refusal| refusal.truth(batch) == Some(true));
    if is_refused {
        new.iter().for_each(|(keys, _)| drop(batch.set.remove(*keys)));
    } else {
        batch.kept.extend(trial.kept.iter().cloned());
    }
    !is_refused
}
