//! Finds the credentials in an object, and the spellings in which they can turn up elsewhere.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::model::object::{Json, secret_texts};

/// A Secret's values, and those of the environment variables that are named as credentials.
pub fn credentials_in(object: &Value) -> Vec<String> {
    if object["kind"] != "Secret" {
        let mut found = Vec::new();
        in_environments(&object["spec"], &mut found);
        return found;
    }
    // A value that is no text, such as a keystore, or one that is no base64, can only be seen as it was written.
    let is_text = |value: &str| BASE64_STANDARD.decode(value).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok());
    let written = object.entries("/data").map(|(_, value)| value.text("")).filter(|value| !is_text(value));
    let plain = object.entries("/stringData").map(|(_, value)| value.as_str().map_or(value.to_string(), str::to_owned));
    // A ServiceAccount's token Secret holds the name of its namespace, and a certificate is public.
    let is_token = object["type"] == "kubernetes.io/service-account-token";
    let texts = secret_texts(object).filter(|(key, _)| !(is_token && key == "namespace")).map(|(_, text)| text);
    texts.chain(plain).chain(written.map(str::to_owned)).filter(|text| !text.starts_with("-----BEGIN CERT")).collect()
}

fn in_environments(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            let own = value.items("/env").iter().map(|variable| (variable.text("/name"), variable.text("/value")));
            found.extend(own.filter(|(name, text)| is_credential(name, text)).map(|(_, text)| text.to_owned()));
            fields.values().for_each(|value| in_environments(value, found));
        }
        Value::Array(items) => items.iter().for_each(|item| in_environments(item, found)),
        _ => {}
    }
}

/// Whether a name such as `DB_PASSWORD` or `auth.apiKey` ends in a word for a credential, and its value can be one.
pub fn is_credential(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "password",
        "passwd",
        "passphrase",
        "dbpass",
        "dbpwd",
        "token",
        "credentials",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "licensekey",
        "clientsecret",
        "jwtsecret",
    ];
    let (lower, joined) = (name.to_lowercase(), name.to_lowercase().replace(['_', '-', '.'], ""));
    let is_named = match lower.rsplit(['_', '-', '.']).next() {
        Some("pass") => true,
        Some("pwd") => lower != "pwd",
        // As often as not, this is the name of a Secret.
        Some("secret") if !joined.ends_with("clientsecret") => {
            !value.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        }
        _ => ENDINGS.iter().any(|ending| joined.ends_with(ending)),
    };
    let is_a_flag_or_reference =
        value.parse::<bool>().is_ok() || value.starts_with("$(") || value.starts_with("/var/run/");
    is_named && !value.is_empty() && !is_a_flag_or_reference
}

/// As it is, in base64, and as JSON and Go write it within quotes.
pub fn spellings(value: &str) -> [String; 5] {
    let json = Value::from(value).to_string();
    let quoted = &json[1..json.len() - 1];
    let for_html = quoted.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
    let in_single_quotes = quoted.replace("\\\"", "\"").replace('\'', "\\'");
    [BASE64_STANDARD.encode(value), quoted.to_owned(), for_html, in_single_quotes, value.trim().to_owned()]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_variable_that_is_named_as_a_credential_holds_one() {
        let names =
            ["DB_PASSWORD", "apiKey", "MYSQL_PWD", "APP_SECRET", "PASSWORD_FILE", "SECRET_NAME", "BYPASS", "PWD"];
        let env = names.map(|name| json!({ "name": name, "value": name }));
        let pod = json!({ "kind": "Pod", "spec": { "containers": [{ "env": env }] } });
        assert_eq!(credentials_in(&pod), names[..4]);
        assert!(!is_credential("tls.secret", "web-tls"));
    }
}
