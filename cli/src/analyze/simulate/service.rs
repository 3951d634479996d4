//! The Kubernetes Service that a host names.

/// The host alone, in lower case.
pub(super) fn host(authority: &str) -> String {
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = match address.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => address,
    };
    host.trim_end_matches('.').to_ascii_lowercase()
}

/// Its host holds only letters, digits, `-` and `.`, so it is safe in a shell and in YAML.
#[derive(Debug, PartialEq)]
pub(crate) struct Service<'a> {
    /// Callers leave out what Kubernetes' search domains add.
    pub(crate) namespace: Option<&'a str>,
    pub(crate) domain: Option<&'a str>,
}

impl<'a> Service<'a> {
    /// `None` for an address, a public name or odd text.
    pub(crate) fn of(host: &'a str) -> Option<Self> {
        let is_label = |label: &str| {
            let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
            !label.is_empty() && !label.starts_with('-') && label.bytes().all(is_usual)
        };
        let labels: Vec<_> = host.splitn(4, '.').collect();
        let is_service = match labels[..] {
            ["localhost"] | [_, "com" | "net" | "org" | "io"] => false,
            [_] | [_, _] | [_, _, "svc", ..] => host.split('.').all(is_label),
            _ => false,
        };
        let [namespace, domain] = [1, 3].map(|position| labels.get(position).copied());
        is_service.then_some(Self { namespace, domain })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_of_a_service_is_known_and_nothing_else() {
        for (authority, namespace, domain) in [
            ("Cart:80", None, None),
            ("ann:secret@cart.shop.svc", Some("shop"), None),
            ("cart.shop.svc.corp.example.", Some("shop"), Some("corp.example")),
        ] {
            let expected = Service { namespace, domain };
            assert_eq!(Service::of(&host(authority)), Some(expected));
        }
        for authority in ["", "*.shop", "10.0.0.7:80", "[::1]:80", "example.com", "a\"\n- b"] {
            assert_eq!(Service::of(&host(authority)), None, "{authority}");
        }
    }
}
