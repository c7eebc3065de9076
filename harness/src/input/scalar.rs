//! The type of an unquoted YAML value, as kubectl's YAML 1.1 reader decides it.

use serde_json::{Number, Value};

/// Fails for infinity and not-a-number, which JSON cannot hold.
pub fn resolve(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => {
            return Err(format!("`{text}` is a number that JSON, and so Kubernetes, cannot hold"));
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let plain = text.replace('_', "");
    integer(&plain).or_else(|| {
        let decimal = plain.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c));
        float(plain.parse().ok().filter(|_| decimal)?)
    })
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes.iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Number::from_i128(if text.starts_with('-') { -size } else { size }).map(Value::Number)
}

/// Go writes a whole float without its point, so `2.0` reaches the server as the integer 2.
pub fn float(number: f64) -> Option<Value> {
    if number.fract() == 0.0 && number.abs() < 9e18 {
        return Some((number as i64).into());
    }
    Number::from_f64(number).map(Value::Number)
}
