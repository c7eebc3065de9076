//! A chart of one template, for tests.

use crate::input::chart_tree::with_values;
use crate::model::chart_tree::{ChartNode, ChartTree};

pub fn chart(values: &str, template: &str) -> ChartTree {
    let files = [("templates/web.yaml".to_owned(), template.to_owned())].into();
    let chart = with_values(ChartNode { files, ..ChartNode::default() }, values.to_owned());
    ChartTree { charts: vec![chart], has_an_archive: false }
}
