//! What an upgrade does to a workload's pods. Each object comes as it was and as it is, with null for neither.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::object::Json;
use crate::model::pod::PodTemplate;
use crate::model::rollout;

pub fn restarts([before, after]: [&Value; 2]) -> bool {
    rollout::rolls_out(before)
        && rollout::rolls_out(after)
        && rollout::is_automatic(after)
        && before["spec"]["replicas"] != 0
        && before["spec"]["template"] != after["spec"]["template"]
}

pub fn images(label: &str, objects: [&Value; 2]) -> BTreeSet<String> {
    let [before, after] = objects.map(|object| {
        let containers = PodTemplate::of(object).into_iter().flat_map(PodTemplate::containers);
        containers.map(|own| (own.name(), own.value.text("/image"))).collect::<Vec<_>>()
    });
    let lacks = |containers: &[(&str, &str)], image: &str| containers.iter().all(|(_, own)| *own != image);
    let mut lines = BTreeSet::new();
    for (name, image) in &after {
        lines.extend(match before.iter().find(|(own, _)| own == name) {
            Some((_, was)) => (was != image).then(|| format!("{label}: {was} → {image}")),
            None => lacks(&before, image).then(|| format!("{label}: {image} is added")),
        });
    }
    let gone = before.iter().filter(|(name, image)| after.iter().all(|(own, _)| own != name) && lacks(&after, image));
    lines.extend(gone.map(|(_, image)| format!("{label}: {image} is removed")));
    lines
}
