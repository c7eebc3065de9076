//! The status that a kubelet would give a pod next.

use serde_json::{Value, json};

use super::now;
use super::refusals::{Effect, Refusal};
use crate::model::object::Json;

/// A pod starts, and one that is not to be restarted then succeeds. Also gives the refusals that the kubelet has come
/// to, since an init container that waits hides those of the later ones.
pub fn next<'r>(pod: &Value, refusals: &'r [Refusal]) -> (Value, Vec<&'r Refusal>) {
    let with = |effect: Effect| refusals.iter().filter(move |refusal| refusal.effect == effect);
    if let Some(refusal) = with(Effect::Rejected).next() {
        let message = format!("Pod was rejected: {}", refusal.message);
        return (json!({ "phase": "Failed", "reason": refusal.event().0, "message": message }), vec![refusal]);
    }
    let finished = pod["status"]["phase"] == "Running" && pod["spec"]["restartPolicy"] != "Always";
    let mut met: Vec<&Refusal> = with(Effect::NotMounted).collect();
    let inits = pod.items("/spec/initContainers");
    let (mut is_held_up, mut is_initialized) = (!met.is_empty(), inits.is_empty() || met.is_empty());
    let mut status_of = |container: &Value, is_init: bool| {
        if is_held_up {
            let reason = if inits.is_empty() { "ContainerCreating" } else { "PodInitializing" };
            return container_status(container, json!({ "waiting": { "reason": reason } }), false, false);
        }
        let refusal = refusals.iter().find(|refusal| container["name"] == refusal.container);
        met.extend(refusal);
        let effect = refusal.map(|refusal| refusal.effect);
        if is_init && effect.is_some_and(|effect| effect != Effect::NeverReady) {
            (is_held_up, is_initialized) = (true, false);
        }
        if let Some(Refusal { effect: Effect::Waiting(reason), message, .. }) = refusal {
            container_status(container, json!({ "waiting": { "reason": reason, "message": message } }), false, false)
        } else if finished || (is_init && container["restartPolicy"] != "Always") {
            let end = json!({ "exitCode": 0, "reason": "Completed", "startedAt": now(), "finishedAt": now() });
            container_status(container, json!({ "terminated": end }), false, !finished)
        } else {
            let state = json!({ "running": { "startedAt": now() } });
            container_status(container, state, effect != Some(Effect::NeverStarted), effect.is_none())
        }
    };
    let inits: Vec<Value> = inits.iter().map(|container| status_of(container, true)).collect();
    let mains: Vec<Value> = pod.items("/spec/containers").iter().map(|container| status_of(container, false)).collect();

    let are_ready = inits.iter().chain(&mains).all(|status| status["ready"] == true);
    let gates_open =
        pod.items("/spec/readinessGates").iter().all(|gate| pod.has_condition(gate.text("/conditionType")));
    let phase = match mains.iter().any(|status| status["state"]["waiting"].is_object()) {
        true => "Pending",
        false if finished => "Succeeded",
        false => "Running",
    };
    let condition = |(name, holds): (&str, bool)| json!({ "type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now() });
    let conditions =
        [("Initialized", is_initialized), ("ContainersReady", are_ready), ("Ready", are_ready && gates_open)];
    let conditions = conditions.map(condition);
    (
        json!({ "phase": phase, "conditions": conditions, "containerStatuses": mains, "initContainerStatuses": inits }),
        met,
    )
}

fn container_status(container: &Value, state: Value, started: bool, ready: bool) -> Value {
    json!({
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": ready,
        "started": started,
        "restartCount": 0,
        "state": state,
    })
}

/// Whether two statuses differ by more than their times.
pub fn is_news(old: &Value, new: &Value) -> bool {
    let gist = |status: &Value| {
        let is_ready = status.items("/conditions").iter().any(|own| own["type"] == "Ready" && own["status"] == "True");
        let containers = status.items("/initContainerStatuses").iter().chain(status.items("/containerStatuses"));
        let containers = containers.map(|own| json!([own["image"], own["ready"], own["state"]["waiting"]]));
        json!([status["phase"], is_ready, Value::from_iter(containers)])
    };
    gist(old) != gist(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn states(refused: &str, effect: Effect) -> (String, Vec<String>) {
        let spec = json!({ "initContainers": [{ "name": "init" }], "containers": [{ "name": "a" }, { "name": "b" }] });
        let refusals = [Refusal { effect, container: refused.to_owned(), message: String::new() }];
        let (status, _) = next(&json!({ "spec": spec }), &refusals);
        let all = status.items("/initContainerStatuses").iter().chain(status.items("/containerStatuses"));
        (status.text("/phase").to_owned(), all.map(|own| own.text("/state/waiting/reason").to_owned()).collect())
    }

    #[test]
    fn an_init_container_that_waits_holds_up_the_rest_and_another_container_does_not() {
        assert_eq!(states("init", Effect::Waiting("No")).1, ["No", "PodInitializing", "PodInitializing"]);
        assert_eq!(states("a", Effect::Waiting("No")), ("Pending".to_owned(), ["", "No", ""].map(String::from).into()));
        assert_eq!(states("a", Effect::NeverReady).0, "Running");
    }
}
