//! Kubernetes quantities, which the server respells: `0.5` is stored as `500m`, and `1024Mi` as `1Gi`.

use serde_json::Value;

/// A quantity in billionths, the finest that Kubernetes keeps.
pub fn nanos(text: &str) -> Option<i128> {
    let split = text.find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)).unwrap_or(text.len());
    let (number, suffix) = text.split_at(split);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i32);
    let (binary, decimal) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (at + 1), 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * (at - 3))
    } else {
        (0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?))
    };
    let scaled = digits.checked_mul(1 << binary)?;
    let exponent = decimal + 9 - i32::try_from(fraction.len()).ok()?;
    let factor = 10_i128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 { scaled.checked_mul(factor) } else { Some(scaled.checked_add(factor - 1)?.div_euclid(factor)) }
}

/// The quantity that a number or a string holds.
pub fn of(value: &Value) -> Option<i128> {
    match value {
        Value::String(text) => nanos(text),
        Value::Number(number) => nanos(&number.to_string()),
        _ => None,
    }
}

/// Whether `stored` is the server's spelling of the quantity `sent`. That spelling never has a decimal point, which
/// keeps a version such as `1.10` from passing for `1.1`.
pub fn is_respelled(sent: &Value, stored: &Value) -> bool {
    let canonical = stored.as_str().filter(|text| !text.contains('.')).and_then(nanos);
    canonical.is_some() && canonical == of(sent)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_same_amount_is_a_respelling() {
        for (sent, stored) in
            [(json!(0.5), "500m"), (json!("1024Mi"), "1Gi"), (json!(2), "2"), (json!("1.5e3"), "1500")]
        {
            assert!(is_respelled(&sent, &json!(stored)), "{sent}");
        }
        for (sent, stored) in [("1G", "1Gi"), ("1.10", "1.1"), ("", "0"), ("web", "web"), ("1e99999", "1")] {
            assert!(!is_respelled(&json!(sent), &json!(stored)), "{sent}");
        }
    }
}
