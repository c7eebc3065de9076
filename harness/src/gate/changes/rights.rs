//! The rights that an upgrade gives and takes, worked out from the release's bindings and the roles that they name.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::gate::facts::ReleaseState;
use crate::model::object::Json;
use crate::model::{list, selector};

pub struct RightsChange {
    pub words: String,
    /// The bindings and roles that give or gave these rights, each as `Kind/name`.
    pub through: BTreeSet<String>,
}

/// One verb on one resource.
struct Grant<'a> {
    subject: String,
    /// Empty for the whole cluster.
    namespace: &'a str,
    group: &'a str,
    /// Or a URL.
    resource: &'a str,
    /// Empty for any object.
    name: &'a str,
    verb: &'a str,
    binding: &'a Value,
    role: &'a Value,
}

impl Grant<'_> {
    fn covers(&self, other: &Self) -> bool {
        let is_a_url = |own: &Self| own.resource.starts_with('/');
        let fits =
            |own: &str, wanted: &str| own == wanted || own.strip_suffix('*').is_some_and(|own| wanted.starts_with(own));
        fits(self.verb, other.verb)
            && fits(self.resource, other.resource)
            && is_a_url(self) == is_a_url(other)
            && fits(self.group, other.group)
            && ["", other.name].contains(&self.name)
            && ["", other.namespace].contains(&self.namespace)
            && self.subject == other.subject
    }

    fn target(&self) -> String {
        let group = if self.group.is_empty() { String::new() } else { format!(".{}", self.group) };
        let (resource, part) = self.resource.split_at(self.resource.find('/').unwrap_or(self.resource.len()));
        let name = if self.name.is_empty() { String::new() } else { format!(" named {}", self.name) };
        format!("{resource}{group}{part}{name}")
    }
}

/// `objects` are the release's, before and after. `namespace` is the release's.
pub fn changes(
    objects: &[Vec<&Value>; 2],
    before: &ReleaseState,
    after: &ReleaseState,
    namespace: &str,
) -> Vec<RightsChange> {
    let (before, after) = (grants(&objects[0], &before.roles, namespace), grants(&objects[1], &after.roles, namespace));
    let mut changes = only_in(&after, &before, "gains", namespace);
    changes.extend(only_in(&before, &after, "loses", namespace));
    changes
}

/// One line for each subject, place and set of verbs.
fn only_in(own: &[Grant], others: &[Grant], word: &str, namespace: &str) -> Vec<RightsChange> {
    type Sets<T> = (BTreeSet<T>, BTreeSet<String>);
    let mut verbs = BTreeMap::<_, Sets<&str>>::new();
    for grant in own.iter().filter(|grant| !others.iter().any(|other| other.covers(grant))) {
        let (known, through) = verbs.entry((&grant.subject, grant.namespace, grant.target())).or_default();
        known.insert(grant.verb);
        through.extend([grant.binding.label(), grant.role.label()]);
    }
    let mut targets = BTreeMap::<_, Sets<String>>::new();
    for ((subject, place, target), (verbs, through)) in verbs {
        let known = targets.entry((subject, place, verbs)).or_default();
        known.0.insert(target);
        known.1.extend(through);
    }
    let place = |own: &str| match own {
        "" => "cluster-wide".to_owned(),
        own if own == namespace => "in the release's namespace".to_owned(),
        own => format!("in {own}"),
    };
    let lines = targets.into_iter().map(|((subject, own, verbs), (targets, through))| RightsChange {
        words: format!("{subject} {word} {} on {} {}", list(verbs), list(targets), place(own)),
        through,
    });
    lines.collect()
}

fn grants<'a>(objects: &[&'a Value], in_the_cluster: &'a [Value], namespace: &'a str) -> Vec<Grant<'a>> {
    let home = |own: &'a str| if own.is_empty() { namespace } else { own };
    // The release's own come first, since those of its hooks are not in the cluster.
    let roles: Vec<&Value> = objects.iter().copied().chain(in_the_cluster).collect();
    let mut grants = Vec::new();
    for binding in
        objects.iter().copied().filter(|own| ["RoleBinding", "ClusterRoleBinding"].contains(&own.text("/kind")))
    {
        let place = if binding["kind"] == "RoleBinding" { home(binding.namespace()) } else { "" };
        let is_bound = |role: &&'a Value| {
            role["kind"] == binding["roleRef"]["kind"]
                && role.name() == binding.text("/roleRef/name")
                && (role["kind"] == "ClusterRole" || home(role.namespace()) == place)
        };
        let parts = roles.iter().copied().find(is_bound).map(|role| with_aggregated(role, &roles)).unwrap_or_default();
        for subject in binding.items("/subjects") {
            let own = subject["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(place);
            let is_elsewhere = subject["kind"] == "ServiceAccount" && own != namespace;
            let elsewhere = if is_elsewhere { format!(" of {own}") } else { String::new() };
            let subject = format!("{}/{}{elsewhere}", subject.text("/kind"), subject.text("/name"));
            for (role, rule) in parts.iter().flat_map(|role| role.items("/rules").iter().map(move |rule| (*role, rule)))
            {
                for (group, resource, name) in targets_of(rule, place.is_empty()) {
                    let grant = |verb| Grant {
                        subject: subject.clone(),
                        namespace: place,
                        group,
                        resource,
                        name,
                        verb,
                        binding,
                        role,
                    };
                    grants.extend(texts(rule, "/verbs").map(grant));
                }
            }
        }
    }
    grants
}

fn texts<'a>(rule: &'a Value, list: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    rule.items(list).iter().map(|own| own.text(""))
}

/// Each group, resource and name of a rule. Only a ClusterRoleBinding grants URLs.
fn targets_of(rule: &Value, has_urls: bool) -> Vec<(&str, &str, &str)> {
    let mut names: Vec<&str> = texts(rule, "/resourceNames").collect();
    names.extend(names.is_empty().then_some(""));
    let mut targets = Vec::new();
    for group in texts(rule, "/apiGroups") {
        for resource in texts(rule, "/resources") {
            targets.extend(names.iter().map(|name| (group, resource, *name)));
        }
    }
    if has_urls {
        targets.extend(texts(rule, "/nonResourceURLs").map(|url| ("", url, "")));
    }
    targets
}

/// The roles whose rules make up this one. A controller copies them in its own time, so that is not waited for.
fn with_aggregated<'a>(role: &'a Value, all: &[&'a Value]) -> Vec<&'a Value> {
    let (mut reached, mut done) = (vec![role], 0);
    while let Some(selectors) = reached.get(done).map(|own| own.items("/aggregationRule/clusterRoleSelectors")) {
        for other in all.iter().filter(|own| own["kind"] == "ClusterRole") {
            let is_selected = selectors.iter().any(|own| selector::selects(own, &other["metadata"]["labels"]));
            if is_selected && reached.iter().all(|known| known.name() != other.name()) {
                reached.push(other);
            }
        }
        done += 1;
    }
    reached.retain(|own| own.get("aggregationRule").is_none());
    reached
}
