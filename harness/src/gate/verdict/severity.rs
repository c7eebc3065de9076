//! The one place that decides what a finding weighs: by its rule, by who chose the values, and by `[gate.rules]`.

use crate::gate::fault::{Fault, Fixable};
use crate::gate::rules::{self, api_not_served, field_dropped, not_checked, rejected};
use crate::gate::variants::{Origin, Variant};
use crate::model::finding::Finding;
use crate::model::rule::{Level, Severity};
use crate::model::stage::Stage;
use crate::model::verdict::GateTerms;

/// The gate does not blame a chart for values that its users would not give.
pub(in crate::gate) fn by_values(fault: &Fault, origin: Origin) -> Severity {
    let is_the_charts_fault = match (origin, fault.fixable) {
        (Origin::Given, _) => true,
        // Nobody may want these switches together, but no mixture of values brings an API or a field back.
        (Origin::Mixture, Fixable::OnlyInTheTemplate) => {
            [api_not_served::RULE, field_dropped::RULE].contains(&fault.rule)
        }
        (Origin::Explored, Fixable::OnlyInTheTemplate) => fault.rule == api_not_served::RULE,
        (Origin::Ci | Origin::Switch, Fixable::OnlyInTheTemplate) | (Origin::Ci, Fixable::ByLeavingTheSwitchOff) => {
            true
        }
        _ => false,
    };
    fault.weight.min(if is_the_charts_fault { Severity::Error } else { Severity::Warning })
}

/// A doubtful companion may get past the server and still not work, so what else it shows weighs as a mixture's.
pub(in crate::gate) fn by_variant(fault: &Fault, variant: &Variant) -> Severity {
    let is_in_doubt = variant.switches.iter().any(|switch| switch.has_doubtful_companions)
        && !(fault.stage == Some(Stage::DryRun) && rules::is_by_the_server(fault.rule));
    by_values(fault, if is_in_doubt { variant.origin.max(Origin::Mixture) } else { variant.origin })
}

/// Whether a fault only says that a value was left empty.
pub(in crate::gate) fn lacks_values(fault: &Fault) -> bool {
    fault.fixable == Fixable::ByMoreValues
        || (fault.rule == rejected::RULE && fault.fixable == Fixable::ByLeavingTheSwitchOff)
}

/// Where the gate explores, it has tried to supply what a switch lacks. What it could not supply is a gap in the check.
pub(in crate::gate) fn unless_a_switch_lacks_values(fault: Fault, origin: Origin) -> Fault {
    if origin < Origin::Switch || !lacks_values(&fault) || fault.weight == Severity::Note {
        return fault;
    }
    let fault = Fault { causes: Vec::new(), ..fault.retold(not_checked::RULE, "the switch needs further values") };
    fault.fix("give the values that it needs in a `ci/` file or a named variant")
}

/// None where the rule is off.
pub fn configured(finding: Finding, terms: &GateTerms) -> Option<Finding> {
    let severity = match terms.rules.get(finding.rule.id) {
        None if finding.rule == rules::version_not_raised::RULE && !terms.checks_version_increment => return None,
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
