//! The one place that decides what a finding weighs: by its rule, by who chose the values, and by `[gate.rules]`.

use crate::gate::fault::{Fault, Fixable};
use crate::gate::rules::{api_not_served, field_dropped};
use crate::gate::variants::Origin;
use crate::model::finding::Finding;
use crate::model::rule::{Level, Severity};
use crate::model::verdict::GateTerms;

/// The gate does not blame a chart for values that its users would not give.
pub(in crate::gate) fn by_values(fault: &Fault, origin: Origin) -> Severity {
    let is_the_charts_fault = match (origin, fault.fixable) {
        (Origin::Given, _) => true,
        // Nobody may want these switches together, but no mixture of values brings an API or a field back.
        (Origin::Mixture, Fixable::OnlyInTheTemplate) => {
            [api_not_served::RULE, field_dropped::RULE].contains(&fault.rule)
        }
        (Origin::Ci | Origin::Switch, Fixable::OnlyInTheTemplate) | (Origin::Ci, Fixable::ByLeavingTheSwitchOff) => {
            true
        }
        _ => false,
    };
    fault.weight.min(if is_the_charts_fault { Severity::Error } else { Severity::Warning })
}

/// None where the rule is off.
pub fn configured(finding: Finding, terms: &GateTerms) -> Option<Finding> {
    let severity = match terms.rules.get(finding.rule.id) {
        None => finding.severity,
        Some(Level::Error) => Severity::Error,
        Some(Level::Warning) => Severity::Warning,
        Some(Level::Off) => return None,
    };
    Some(Finding { severity, ..finding })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::{gitops_drift, rejected};
    use crate::model::rule::Severity::{Error, Warning};

    #[test]
    fn the_manuals_table_holds() {
        let row = |rule, fixable| {
            let fault = Fault { fixable, ..Fault::new(rule, "") };
            [Origin::Given, Origin::Ci, Origin::Switch, Origin::Mixture].map(|origin| by_values(&fault, origin))
        };
        assert_eq!(row(rejected::RULE, Fixable::OnlyInTheTemplate), [Error, Error, Error, Warning]);
        assert_eq!(row(field_dropped::RULE, Fixable::OnlyInTheTemplate), [Error; 4]);
        assert_eq!(row(rejected::RULE, Fixable::ByMoreValues), [Error, Warning, Warning, Warning]);
        assert_eq!(row(api_not_served::RULE, Fixable::ByLeavingTheSwitchOff), [Error, Error, Warning, Warning]);
        assert_eq!(row(gitops_drift::RULE, Fixable::OnlyInTheTemplate), [Warning; 4]);
    }
}
