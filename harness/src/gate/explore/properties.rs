//! What must hold of the explorer for any chart. The seed is fixed, so a failure can be run again.

use std::collections::BTreeSet;
use std::sync::Mutex;

use futures_util::FutureExt;
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::packing::pack;
use super::search::{Examiner, Search, Trouble, together};
use super::testing::{tried, with_solver};
use super::trials::{self, Trial};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::values::{Assignments, keys};

const SWITCHES: usize = 6;

/// A condition on the values `v0` to `v5`, with a meaning that owes nothing to the code under test.
#[derive(Clone, Debug)]
enum Formula {
    Value(usize),
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
}

impl Formula {
    fn text(&self) -> String {
        match self {
            Self::Value(at) => format!(".Values.v{at}"),
            Self::Not(inner) => format!("(not {})", inner.text()),
            Self::And(a, b) => format!("(and {} {})", a.text(), b.text()),
            Self::Or(a, b) => format!("(or {} {})", a.text(), b.text()),
        }
    }

    fn holds(&self, defaults: &[bool], set: &Assignments) -> bool {
        match self {
            Self::Value(at) => set.get(&keys(&format!("v{at}"))).map_or(defaults[*at], |value| *value == true),
            Self::Not(inner) => !inner.holds(defaults, set),
            Self::And(a, b) => a.holds(defaults, set) && b.holds(defaults, set),
            Self::Or(a, b) => a.holds(defaults, set) || b.holds(defaults, set),
        }
    }
}

fn formula() -> impl Strategy<Value = Formula> {
    (0..SWITCHES).prop_map(Formula::Value).prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|own| Formula::Not(own.into())),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| Formula::And(a.into(), b.into())),
            (inner.clone(), inner).prop_map(|(a, b)| Formula::Or(a.into(), b.into())),
        ]
    })
}

/// Each formula guards an empty value of its own.
fn chart(defaults: &[bool], formulas: &[Formula]) -> (String, String) {
    let switches = defaults.iter().enumerate().map(|(at, on)| format!("v{at}: {on}\n"));
    let guarded = |(at, own): (usize, &Formula)| {
        format!("{{{{ if {} }}}}\nname: {{{{ .Values.e{at} }}}}\n{{{{ end }}}}", own.text())
    };
    (
        switches.chain((0..formulas.len()).map(|at| format!("e{at}: ''\n"))).collect(),
        formulas.iter().enumerate().map(guarded).collect(),
    )
}

/// A chart that fails to render whenever all the values of one of these sets are given.
struct Planted {
    faults: Vec<BTreeSet<usize>>,
    runs: Mutex<BTreeSet<Vec<usize>>>,
    reported: Mutex<BTreeSet<BTreeSet<usize>>>,
}

fn numbers(values: &Assignments) -> BTreeSet<usize> {
    values.keys().map(|keys| keys[0].parse().unwrap()).collect()
}

impl Examiner for Planted {
    async fn troubles(&self, values: &Assignments) -> Result<Option<Vec<Trouble>>> {
        self.runs.locked().insert(numbers(values).into_iter().collect());
        let fails = self.faults.iter().any(|fault| fault.is_subset(&numbers(values)));
        Ok(Some(Vec::from_iter(fails.then(|| Trouble { hides_others: true, ..Trouble::default() }))))
    }

    async fn report(&self, values: &Assignments, _: &str) -> Result<bool> {
        self.reported.locked().insert(numbers(values));
        Ok(true)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn every_sample_is_reached_in_its_batch(defaults in vec(any::<bool>(), SWITCHES), formulas in vec(formula(), 1..8)) {
        let (values, template) = chart(&defaults, &formulas);
        assert_eq!(tried(&values, &template), tried(&values, &template));
        with_solver(&values, &template, |solver| {
            let plan = trials::plan(solver, &[]);
            let batches = pack(solver, &plan.trials);
            assert_eq!(batches.iter().map(Vec::len).sum::<usize>(), plan.trials.len());
            for (batch, trial) in batches.iter().flat_map(|batch| batch.iter().map(move |trial| (together(batch), trial))) {
                assert!(trial.set.iter().all(|(keys, value)| batch[keys] == *value));
                if let Some(at) = trial.subject.as_ref().and_then(|keys| keys[0].strip_prefix('e')) {
                    assert!(formulas[at.parse::<usize>().unwrap()].holds(&defaults, &batch), "{batch:?}");
                }
            }
            // Each that holds as it is must have its trial.
            for at in (0..formulas.len()).filter(|at| formulas[*at].holds(&defaults, &Assignments::new())) {
                assert!(plan.trials.iter().any(|trial| trial.subject == Some(keys(&format!("e{at}")))));
            }
        });
    }

    #[test]
    fn a_search_finds_just_the_values_at_fault(alone in btree_set(0..60usize, 0..4), pair in prop::option::of(btree_set(60..64usize, 2))) {
        let trial = |at: usize| Trial { set: [(vec![at.to_string()], true.into())].into(), ..Trial::default() };
        let trials: Vec<Trial> = (0..64).map(trial).collect();
        let faults: Vec<BTreeSet<usize>> = alone.iter().map(|at| [*at].into()).chain(pair.clone()).collect();
        let (chart, mut search) = (Planted { faults, runs: Mutex::default(), reported: Mutex::default() }, Search::default());
        let put_off = search.run(&chart, trials.iter().collect()).now_or_never().unwrap().unwrap();
        assert_eq!(*chart.reported.locked(), chart.faults.iter().cloned().collect());
        assert_eq!((search.sound.len(), put_off.len()), (64 - chart.faults.len(), usize::from(pair.is_some())));
        assert!(chart.runs.locked().len() <= 1 + 9 * chart.faults.iter().map(BTreeSet::len).sum::<usize>());
    }

    #[test]
    fn no_template_makes_it_panic(parts in vec(r#"\{\{-? ?(if|else|end|range|with|define "a"|include "a" \.|\$a :=|\$a|\.Values\.a|\.|dig|index|eq 1|nindent -1|"é"| \| |\(|\)| ){1,4}\}\}|é: |- |\n"#, 0..10)) {
        tried("a: {}", &parts.concat());
    }
}
