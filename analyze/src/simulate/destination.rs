//! The hosts that requests go to: what each would save, and the pattern that selects it.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Serialize;

use super::form::Form;
use super::usage::Usage;
use crate::read::sums::rounded;

#[derive(Serialize)]
pub(crate) struct Destination {
    /// `None` gathers those whose names are withheld: one row for those that pay, one for the rest.
    pub(crate) name: Option<String>,
    /// What selects it in the `destinations` key, if its name tells.
    pub(crate) pattern: Option<String>,
    pub(crate) requests: u64,
    pub(crate) bytes: f64,
    pub(crate) saved_bytes: f64,
    pub(crate) saving: f64,
    pub(crate) pays: bool,
}

/// Those that save the most bytes first.
pub(crate) fn rank(destinations: &[(Option<String>, Usage)], form: Form) -> Vec<Destination> {
    let mut rows = BTreeMap::<_, Usage>::new();
    for (name, usage) in destinations.iter().filter(|(_, usage)| usage.requests > 0) {
        *rows.entry((name, usage.pays(form))).or_default() += usage;
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| b.1.saved_bytes(form).total_cmp(&a.1.saved_bytes(form)));
    let row = |((name, pays), usage): ((&Option<String>, _), Usage)| Destination {
        name: name.clone(),
        pattern: name.as_deref().and_then(pattern),
        requests: usage.requests,
        bytes: rounded(usage.for_each_request(usage.bytes(Form::Plain))),
        saved_bytes: rounded(usage.for_each_request(usage.saved_bytes(form))),
        saving: rounded(usage.saving(form)),
        pays,
    };
    rows.into_iter().map(row).collect()
}

/// The host alone, in lower case.
pub(super) fn host(authority: &str) -> String {
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = match address.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => address,
    };
    host.trim_end_matches('.').to_ascii_lowercase()
}

/// What matches the cluster that Istio would route `host` to. An address or odd text tells nothing.
pub(super) fn pattern(host: &str) -> Option<String> {
    let is_label = |label: &&str| {
        let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        !label.is_empty() && label.bytes().all(is_usual)
    };
    let labels: Vec<_> = host.split('.').collect();
    if !labels.iter().all(is_label) || host == "localhost" || host.parse::<Ipv4Addr>().is_ok() {
        return None;
    }
    // Callers leave out what Kubernetes' search domains add.
    Some(match labels[..] {
        [_] => format!("{host}.*.svc.cluster.local"),
        [_, _] => format!("{host}.svc.cluster.local"),
        [_, _, "svc"] => format!("{host}.cluster.local"),
        _ => host.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_of_a_service_gives_its_clusters_host() {
        let of = |authority: &str| pattern(&host(authority));
        for authority in
            ["Cart.shop:7070", "ann:secret@cart.shop.svc", "cart.shop.svc.cluster.local."]
        {
            assert_eq!(of(authority).unwrap(), "cart.shop.svc.cluster.local");
        }
        assert_eq!(of("cart:80").unwrap(), "cart.*.svc.cluster.local");
        assert_eq!(of("api.example.com").unwrap(), "api.example.com");
        for authority in ["", "*", "*.shop", "10.0.0.7:80", "[::1]:80", "localhost", "a\"\n- b"] {
            assert_eq!(of(authority), None, "{authority}");
        }
    }
}
