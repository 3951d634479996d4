//! From a request's `:authority` to a pattern for the `destinations` key.

use std::net::Ipv4Addr;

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
