//! Lists what is worth trying: each value with what it could be, and each branch that needs several together.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::samples::landings;
use super::solver::{Choice, Reach, Solver, is_a_word};
use crate::gate::templates::{EACH, Guard, Guards, How, KEY, Position, Site, Use, is_truthy};
use crate::model::object::Json;
use crate::model::values::{Assignments, Keys, Switch, at};

const SERVICE_TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];
/// The fields in which a value changes how objects find each other, which only an install can judge.
const LINKS: [&str; 6] = ["labels", "matchLabels", "selector", "secretName", "claimName", "serviceAccountName"];
const MOST_USES: usize = 6;

/// Some values to set together.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub set: Assignments,
    /// Those that must stay as they are, or the trial would show nothing.
    pub kept: BTreeSet<Keys>,
    /// The value that it is about. The others only lead there.
    pub subject: Option<Keys>,
    pub sites: Vec<Site>,
    pub is_worth_an_install: bool,
}

pub struct Plan {
    pub trials: Vec<Trial>,
    /// Every value of a kind that is explored, whether or not there is a trial for it. The switches are not among them.
    pub values: BTreeSet<Keys>,
}

/// `switches` are tried by themselves, and bring their companions to any trial that needs them on.
pub fn plan(solver: &Solver, switches: &[Switch]) -> Plan {
    let (sampler, outline) = (&solver.sampler, solver.sampler.outline);
    let switches: HashMap<&Keys, &Switch> = switches.iter().map(|switch| (&switch.keys, switch)).collect();
    let mut declared = Vec::new();
    leaves(&sampler.values, &mut Vec::new(), &mut declared);
    // A key that `values.yaml` only has in a comment is as good as null.
    let is_absent = |keys: &&Keys| {
        at(&sampler.values, keys).is_none()
            && at(&sampler.values, &keys[..keys.len() - 1]).is_some_and(Value::is_object)
    };
    let absent = outline.uses.keys().filter(|keys| !keys.iter().any(|key| key == EACH || key == KEY)).filter(is_absent);
    let absent = absent.filter(|keys| sampler.sample(keys).is_some()).cloned();

    let (mut plan, mut seen) = (Plan { trials: Vec::new(), values: BTreeSet::new() }, HashSet::new());
    let mut add = |choice: Choice, trial: Trial| {
        let needed = choice.set.keys().filter_map(|keys| switches.get(keys)).flat_map(|switch| &switch.companions);
        let companions: Assignments = needed
            .filter(|(keys, _)| choice.is_open(keys))
            .map(|(keys, value)| (keys.clone(), value.clone()))
            .collect();
        let is_a_switch = |switch: &&Switch| {
            choice
                .set
                .keys()
                .all(|keys| switch.with_parents().any(|own| own == keys) || switch.companions.contains_key(keys))
        };
        let is_new =
            !choice.set.is_empty() && !choice.set.keys().filter_map(|keys| switches.get(keys)).any(is_a_switch);
        let set: Assignments = choice.set.into_iter().chain(companions).collect();
        if is_new && (seen.insert(set.clone()) || trial.subject.is_some()) {
            plan.trials.push(Trial { set, kept: choice.kept, ..trial });
        }
    };
    let budgets: Vec<&Keys> =
        outline.uses.iter().filter(|(_, uses)| uses.iter().any(sets_a_budget)).map(|(keys, _)| keys).collect();
    for keys in declared.into_iter().chain(absent).filter(|keys| !switches.contains_key(keys)) {
        let uses = outline.uses_of(&keys);
        let Some(alternatives) = alternatives(solver, &keys, &uses) else { continue };
        for value in alternatives {
            let trial = Trial {
                subject: Some(keys.clone()),
                sites: uses.iter().map(|own| own.site.clone()).collect(),
                is_worth_an_install: value != false && uses.iter().any(|own| links(own)),
                ..Trial::default()
            };
            let Some(mut choice) = reaching(solver, &keys, value, &uses) else { continue };
            if budgets.contains(&&keys) {
                let shares_a_file = |other: &&&Keys| {
                    outline.uses[**other].iter().any(|own| trial.sites.iter().any(|site| site.file == own.site.file))
                };
                let rivals = budgets.iter().filter(shares_a_file).filter(|other| !choice.set.contains_key(**other));
                choice.kept.extend(rivals.copied().cloned());
            }
            add(choice, trial);
        }
        plan.values.insert(keys);
    }
    let objects = outline.objects.values().flatten().map(|guards| (guards, Reach::Unset));
    for (guards, furthest) in objects.chain(outline.branches.iter().map(|guards| (guards, Reach::Change))) {
        let sites = guards.all().into_iter().map(|guard| guard.site.clone()).collect();
        entering(solver, guards, furthest)
            .into_iter()
            .for_each(|choice| add(choice, Trial { sites: Vec::clone(&sites), ..Trial::default() }));
    }
    plan
}

fn leaves(value: &Value, keys: &mut Keys, found: &mut Vec<Keys>) {
    for (key, part) in value.entries("") {
        keys.push(key.clone());
        if part.is_object() && is_truthy(part) {
            leaves(part, keys, found)
        } else {
            found.push(keys.clone())
        }
        keys.pop();
    }
}

/// None for a value of no kind that is explored, such as a port or an image.
fn alternatives(solver: &Solver, keys: &[String], uses: &[&Use]) -> Option<Vec<Value>> {
    let default = solver.sampler.default_of(keys);
    if let Value::Bool(on) = default {
        return Some(vec![(!on).into()]);
    }
    let lands_in = |kind: &str, path: [&str; 2]| {
        landings(uses).any(|(own, _)| {
            own.position == Position::Value && own.keys == path && (kind.is_empty() || own.kind == kind)
        })
    };
    let mut found: Vec<Value> = solver.sampler.schemas_of(keys).flat_map(|schema| schema.choices()).cloned().collect();
    if found.is_empty() && (default.is_string() || default.is_null()) {
        let compared =
            uses.iter().filter_map(|own| if let How::Compared(value) = &own.how { value.as_str() } else { None });
        let types = SERVICE_TYPES.into_iter().filter(|_| lands_in("Service", ["spec", "type"]));
        found.extend(compared.filter(|text| is_a_word(text)).chain(types).map(Value::from));
    }
    if !default.is_string() && lands_in("", ["spec", "replicas"]) {
        found.extend([0].into_iter().chain((default.as_u64().unwrap_or(0) < 2).then_some(2)).map(Value::from));
    }
    let is_empty = !is_truthy(default) && !default.is_number();
    if is_empty && found.is_empty() {
        found.extend(solver.sampler.sample(keys).map(|sample| sample.value));
    }
    let mut seen = HashSet::from([default.clone(), Value::Null]);
    found.retain(|value| seen.insert(value.clone()));
    (is_empty || !found.is_empty()).then_some(found)
}

/// A PodDisruptionBudget takes one of its two limits, so the values that give either need batches of their own.
fn sets_a_budget(own: &Use) -> bool {
    matches!(&own.how, How::Printed { landing, .. }
        if landing.kind == "PodDisruptionBudget" && ["spec", "minAvailable", "maxUnavailable"].contains(&landing.key()))
}

fn links(own: &Use) -> bool {
    let How::Printed { landing, .. } = &own.how else { return false };
    let names_an_object =
        |parent: &String| parent.ends_with("Ref") || ["metadata", "configMap", "secret"].contains(&parent.as_str());
    match &landing.keys[..] {
        [.., parent, key] if key == "name" => names_an_object(parent),
        [only] => only == "kind",
        _ => LINKS.contains(&landing.key()),
    }
}

/// The value, with what leads to the nearest place where it is used. A place that prints it counts for more than a test.
fn reaching(solver: &Solver, keys: &[String], value: Value, uses: &[&Use]) -> Option<Choice> {
    let start = solver.assign(solver.start(Reach::Change), keys, value)?;
    let within = solver.sampler.outline.uses.range(keys.to_vec()..).take_while(|(own, _)| own.starts_with(keys));
    let all: Vec<&Use> = uses.iter().copied().chain(within.flat_map(|(_, uses)| uses)).collect();
    if all.is_empty() {
        // It is passed on within a map, whose place is the one to reach.
        let above = (0..keys.len()).rev().map(|length| solver.sampler.outline.uses_of(&keys[..length]));
        let whole = above.flatten().filter(|own| matches!(own.how, How::Printed { .. } | How::Ranged { .. }));
        let is_read = solver.sampler.outline.reads.includes(keys);
        return nearest(solver, &start, whole).or_else(|| solver.remedied(start).filter(|_| is_read));
    }
    let printing = all.iter().copied().filter(|own| matches!(own.how, How::Printed { .. }));
    nearest(solver, &start, printing)
        .or_else(|| nearest(solver, &start, all.iter().copied().filter(|own| !matches!(own.how, How::Printed { .. }))))
}

fn nearest<'u>(solver: &Solver, start: &Choice, uses: impl Iterator<Item = &'u Use>) -> Option<Choice> {
    let reached = uses.filter_map(|own| solver.remedied(solver.enter(&own.guards, start.clone())?));
    reached.take(MOST_USES).min_by_key(|choice| (choice.set.len(), choice.hopes, choice.kept.len()))
}

fn entering(solver: &Solver, guards: &Guards, furthest: Reach) -> Option<Choice> {
    let reaches = [Reach::Fill, Reach::Change, Reach::Unset].into_iter().filter(|reach| *reach <= furthest);
    reaches.into_iter().find_map(|reach| solver.remedied(solver.enter(guards, solver.start(reach))?))
}

/// The condition that keeps a template from giving an object: the first that cannot be met, or cannot be worked out.
pub fn what_closes<'a>(solver: &Solver<'a>, file: &str) -> Option<&'a Guard> {
    let outline = solver.sampler.outline;
    let in_the_file =
        || outline.branches.iter().find(|guards| guards.all().first().is_some_and(|guard| *guard.site.file == *file));
    let guards = outline.objects.get(file).and_then(|objects| objects.first()).or_else(in_the_file)?.all();
    let mut choice = solver.start(Reach::Unset);
    for guard in &guards {
        match solver.make(&guard.condition, guard.holds, choice) {
            Some(met) if met.hopes == 0 => choice = met,
            _ => return Some(guard),
        }
    }
    guards.last().copied()
}

#[cfg(test)]
mod tests {
    use super::super::testing::{tried, with_solver};
    use super::*;

    #[test]
    fn each_kind_of_value_is_tried_with_what_leads_to_it() {
        let values = "lit: true\nreplicas: 1\nmode: fast\nport: 80\nservice: { wanted: false, type: ClusterIP }";
        let template = "kind: Deployment\nspec:\n  replicas: {{ .Values.replicas }}\n  port: {{ .Values.port }}\n  \
            {{- if eq .Values.mode \"safe\" }}\n  a: b{{ end }}\n---\n{{- if .Values.service.wanted }}\nkind: Service\nspec:\n  type: {{ .Values.service.type }}\n{{- end }}";
        assert_eq!(
            tried(values, &format!("{template}\nlit: {{{{ .Values.lit }}}}")),
            [
                "lit=false",
                "replicas=0",
                "replicas=2",
                "mode=\"safe\"",
                "service.type=\"NodePort\" service.wanted=true",
                "service.type=\"LoadBalancer\" service.wanted=true",
            ]
        );
    }

    #[test]
    fn a_branch_gets_all_that_its_conditions_ask_for() {
        let helper = "{{- define \"many\" -}}{{- if gt (int .Values.replicas) 1 -}}true{{- end -}}{{- end -}}";
        let template =
            format!("{helper}{{{{ if and .Values.budget (eq (include \"many\" .) \"true\") }}}}\nkind: A{{{{ end }}}}");
        assert!(tried("replicas: 1\nbudget: false", &template).contains(&"budget=true replicas=2".to_owned()));
    }

    #[test]
    fn what_the_chart_requires_comes_along_and_what_it_refuses_is_left() {
        let template = "{{ if eq .Values.db \"external\" }}\nreplicas: {{ required \"\" .Values.host }}{{ else if eq .Values.db \"old\" }}{{ fail \"gone\" }}{{ end }}";
        let tried = tried("db: own\nhost: ''", template);
        assert!(tried.iter().all(|own| own.starts_with("db=\"external\" host=")) && !tried.is_empty(), "{tried:?}");
    }

    #[test]
    fn no_api_and_no_cluster_version_is_overridden() {
        let template = "{{ if .Values.stable }}\napiVersion: v1\n{{ else }}\napiVersion: v1beta1\n{{ end }}\nname: {{ .Values.kubeVersionOverride }}";
        assert_eq!(tried("stable: true\nkubeVersionOverride: ''", template), [""; 0]);
    }

    #[test]
    fn the_condition_that_cannot_be_met_is_named() {
        let template =
            "{{ if .Values.lit }}\n{{ if .Capabilities.APIVersions.Has \"a/v1\" }}\nkind: A\n{{ end }}{{ end }}";
        assert_eq!(
            with_solver("lit: false", template, |solver| what_closes(solver, "templates/web.yaml")
                .map(|guard| guard.site.line)),
            Some(2)
        );
    }
}
