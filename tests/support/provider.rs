//! Users' claims as three common identity providers lay them out.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::workload::{self, LIFETIME_SECONDS, pick, recently, uuid};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// An identity provider with one tenant.
#[derive(Clone, Copy, Debug)]
pub enum Provider {
    /// About 1.7 KB with RS256, most of it roles and a profile.
    Keycloak,
    /// About 1.6 KB, much of it opaque values that no dictionary can predict.
    Entra,
    /// About 1.1 KB, with a list of permissions.
    Auth0,
}

impl Provider {
    /// Each of them.
    pub const ALL: [Self; 3] = [Self::Keycloak, Self::Entra, Self::Auth0];

    /// The `iss` of its tokens.
    pub fn issuer(self) -> String {
        match self {
            Self::Keycloak => workload::ISSUER.into(),
            Self::Entra => format!("https://login.microsoftonline.com/{TENANT}/v2.0"),
            Self::Auth0 => "https://shop.eu.auth0.example/".into(),
        }
    }

    /// The claims of one user's access token. Only the current time differs between runs.
    pub fn claims(self, user: u64) -> Value {
        let random = &mut StdRng::seed_from_u64(user);
        let (issued, person) = (recently(random), Person::new(random));
        let mut claims = match self {
            Self::Keycloak => keycloak(&person, issued, random),
            Self::Entra => entra(&person, issued, random),
            Self::Auth0 => auth0(&person, random),
        };
        claims["iss"] = self.issuer().into();
        (claims["iat"], claims["exp"]) = (issued.into(), (issued + LIFETIME_SECONDS).into());
        claims
    }
}

fn keycloak(person: &Person, issued: u64, random: &mut StdRng) -> Value {
    let mut realm_roles = pairs(&AREAS, "-", &["viewer", "editor", "approver"], 5, random);
    let defaults = ["default-roles-customers", "offline_access", "uma_authorization"];
    realm_roles.splice(..0, defaults.map(String::from));
    let account = ["manage-account", "manage-account-links", "view-profile"];
    let mut clients = json!({"account": {"roles": account}});
    let mut audiences = vec!["account".to_owned()];
    for client in pairs(&AREAS, "-", &["service"], 2, random) {
        clients[&client] = json!({"roles": pairs(&VERBS, "-", &AREAS, 4, random)});
        audiences.insert(0, client);
    }
    let teams = pairs(&AREAS, "/", &["north", "south", "online"], 4, random);
    json!({
        "auth_time": issued - random.random_range(0..7200),
        "jti": format!("onrtac:{}", uuid(random)),
        "aud": audiences,
        "sub": uuid(random),
        "typ": "Bearer",
        "azp": pick(random, &["shop-web", "shop-android", "shop-ios"]),
        "sid": uuid(random),
        "acr": pick(random, &["0", "1"]),
        "allowed-origins": ["https://www.shop.example"],
        "realm_access": {"roles": realm_roles},
        "resource_access": clients,
        "scope": "openid email profile",
        "email_verified": random.random_bool(0.9),
        "name": person.name(),
        "groups": Vec::from_iter(teams.iter().map(|team| format!("/teams/{team}"))),
        "preferred_username": person.login(),
        "given_name": person.given,
        "family_name": person.family,
        "email": person.email(),
    })
}

fn entra(person: &Person, issued: u64, random: &mut StdRng) -> Value {
    let hint_len = random.random_range(70..150);
    let mut opaque = |len| Vec::from_iter((0..len).map(|_| random.random::<u8>()));
    let hint = BASE64_STANDARD.encode(opaque(hint_len));
    let [subject, id, refresh, trace] =
        [32, 16, 6, 45].map(|len| BASE64_URL_SAFE_NO_PAD.encode(opaque(len)));
    json!({
        "aud": "5d1c7e0a-93b4-4f68-8a27-c6e19b3f40d2",
        "nbf": issued,
        "aio": hint,
        "azp": "b84f2a61-0c7d-4e35-9f18-7a52d3c6e90b",
        "azpacr": "0",
        "name": person.name(),
        "oid": uuid(random),
        "preferred_username": person.email(),
        "rh": format!("1.AQsA9zJ7PkHYXE6bBmHkqC1c9wp-HF20k2hPiifG4Zs_QN{refresh}."),
        "roles": pairs(&AREAS, ".", &VERBS, 3, random),
        "scp": "access_as_user",
        "sid": uuid(random),
        "sub": subject,
        "tid": TENANT,
        "uti": id,
        "ver": "2.0",
        "xms_ftd": trace,
    })
}

fn auth0(person: &Person, random: &mut StdRng) -> Value {
    json!({
        "https://shop.example/email": person.email(),
        "https://shop.example/roles": [pick(random, &["member", "manager", "owner"])],
        "sub": format!("auth0|{:024x}", random.random::<u128>() >> 32),
        "aud": ["https://api.shop.example", "https://shop.eu.auth0.example/userinfo"],
        "scope": "openid profile email",
        "azp": "Xq4mT7bNc2VzR9kLw5HyJd8sPf3GaE6u",
        "permissions": pairs(&VERBS, ":", &AREAS, 12, random),
    })
}

/// Up to `most` names, each of one word from either list.
fn pairs(
    firsts: &[&str],
    joint: &str,
    seconds: &[&str],
    most: usize,
    random: &mut StdRng,
) -> Vec<String> {
    let join = |first| seconds.iter().map(move |second| format!("{first}{joint}{second}"));
    let (all, count) =
        (Vec::from_iter(firsts.iter().flat_map(join)), random.random_range(0..=most));
    all.sample(random, count).cloned().collect()
}

struct Person {
    given: String,
    family: String,
}

impl Person {
    fn new(random: &mut StdRng) -> Self {
        let mut word = |syllables| {
            let letters = [&b"bcdfghjklmnprstvwz"[..], b"aeiou"].into_iter().cycle();
            let letters = letters.take(2 * random.random_range(2..=syllables));
            let word: String = letters.map(|choices| char::from(pick(random, choices))).collect();
            word[..1].to_uppercase() + &word[1..]
        };
        Self { given: word(4), family: word(6) }
    }

    fn name(&self) -> String {
        format!("{} {}", self.given, self.family)
    }

    fn login(&self) -> String {
        format!("{}.{}", self.given, self.family).to_lowercase()
    }

    fn email(&self) -> String {
        format!("{}@example.com", self.login())
    }
}

const TENANT: &str = "3e7b32f7-d841-4e5c-9b06-61e4a82d5cf7";
const VERBS: [&str; 6] = ["read", "write", "delete", "approve", "export", "manage"];
const AREAS: [&str; 12] = [
    "basket",
    "campaigns",
    "catalogue",
    "customers",
    "deliveries",
    "invoices",
    "orders",
    "prices",
    "refunds",
    "reviews",
    "stock",
    "vouchers",
];
