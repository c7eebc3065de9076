//! Makes up strings that fit a schema's format or pattern.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

/// How many strings are made of one pattern.
const VARIATIONS: usize = 12;
const LONGEST: u64 = 1 << 16;

/// Strings that the schema probably takes, the plainest first.
pub fn fitting(schema: &Value) -> Vec<String> {
    if let Some(text) = schema["format"].as_str().and_then(of_format) {
        return vec![text.to_owned()];
    }
    let (least, most) = (schema["minLength"].as_u64().unwrap_or(0), schema["maxLength"].as_u64().unwrap_or(LONGEST));
    let fits = |text: &String| (least..=most).contains(&(text.chars().count() as u64)) && matches(schema, text);
    let plain = ["sample", "other", "Any text!", "0"].map(str::to_owned).into_iter();
    let plain = plain.chain([least.max(1), least.max(2)].map(|length| of_length(schema, length)));
    let hir = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok());
    let by_pattern = hir.iter().flat_map(|hir| (0..VARIATIONS).map(move |nth| written(hir, nth, nth % 3)));
    let mut all = Vec::new();
    for text in plain.chain(by_pattern).filter(fits) {
        if !all.contains(&text) {
            all.push(text);
        }
    }
    all.sort_by_key(String::is_empty);
    all
}

/// A pattern that only Go can read is left to the server.
pub fn matches(schema: &Value, text: &str) -> bool {
    schema["pattern"].as_str().and_then(|own| regex::Regex::new(own).ok()).is_none_or(|own| own.is_match(text))
}

/// It fits the schema's pattern, where one of that length is easily found.
pub fn of_length(schema: &Value, length: u64) -> String {
    let length = length.min(LONGEST) as usize;
    let hir = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok());
    let shortest = hir.map(|hir| written(&hir, 0, 1)).unwrap_or_default();
    // One of its characters may be there to repeat.
    let stretched = |(at, own): (usize, char)| {
        let padding = own.to_string().repeat(length.checked_sub(shortest.chars().count())?);
        Some(format!("{}{padding}{}", &shortest[..at], &shortest[at..]))
    };
    let plain = "a".repeat(length);
    let mut all = [plain.clone()].into_iter().chain(shortest.char_indices().filter_map(stretched));
    all.find(|text| matches(schema, text)).unwrap_or(plain)
}

fn of_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "date-time" | "datetime" => "2024-01-02T03:04:05Z",
        "date" => "2024-01-02",
        "duration" => "1m",
        "byte" => "c2FtcGxl",
        "uri" => "https://example.com",
        "email" => "a@example.com",
        "hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "cidr" => "192.0.2.0/24",
        "mac" => "00:00:5e:00:53:01",
        "uuid" | "uuid4" => "123e4567-e89b-42d3-a456-426614174000",
        _ => return None,
    })
}

/// `nth` chooses among alternatives and characters, and each repetition comes `extra` times more than it must.
fn written(hir: &Hir, nth: usize, extra: usize) -> String {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |own: &char| class.iter().any(|range| (range.start()..=range.end()).contains(own));
            let usual: Vec<char> = "a1Z0-_./:".chars().filter(has).collect();
            let all = if usual.is_empty() { class.iter().map(|range| range.start()).collect() } else { usual };
            all.get(nth % all.len().max(1)).map(char::to_string).unwrap_or_default()
        }
        HirKind::Repetition(own) => {
            let count = (own.min as usize + extra).min(own.max.map_or(usize::MAX, |most| most as usize));
            written(&own.sub, nth, extra).repeat(count.min(1024))
        }
        HirKind::Capture(own) => written(&own.sub, nth, extra),
        HirKind::Concat(parts) => parts.iter().map(|part| written(part, nth, extra)).collect(),
        HirKind::Alternation(parts) => written(&parts[nth % parts.len()], nth, extra),
    }
}
