//! Whether each Kubernetes Service's calls will be compressed, and if not why.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{self, Display, Formatter};

use jwt_split_core::Config;
use serde::Serialize;
use serde_json::{Value, json};

use super::hazards::{Hazard, Kind, has_one_request};
use super::json::{Json, descendants, field, identity, list, members, text};
use super::mesh::{Mesh, Proxy};
use super::plugin::Plugin;
use super::reach::{Reach, selects};
use super::scope::Scope;
use super::site::Place;

#[derive(Serialize)]
pub(super) struct Verdict {
    namespace: &'static str,
    name: &'static str,
    /// `yes`, `partly` or `no`.
    compressed: &'static str,
    reasons: BTreeSet<Reason>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    OutOfScope,
    ObserveOnly,
    NoSidecar,
    OldProxy,
    TcpPort,
    OneRequest,
    NotCovered,
    Gateway,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let degree = match self.compressed {
            "yes" => "",
            "no" => "not ",
            _ => "partly ",
        };
        write!(f, "service: {}/{}: {degree}compressed", self.namespace, self.name)?;
        self.reasons.iter().try_for_each(|reason| {
            f.write_str(match reason {
                Reason::OutOfScope => "; out of scope",
                Reason::ObserveOnly => "; `observe_only` is on",
                Reason::NoSidecar => "; a pod has no sidecar",
                Reason::OldProxy => "; an old proxy gets no filter",
                Reason::TcpPort => "; no HTTP filter runs on a `tcp` port",
                Reason::OneRequest => "; one request a connection",
                Reason::NotCovered => "; it must be in `covered_destinations`",
                Reason::Gateway => "; a gateway runs no Wasm, and needs the native image",
            })
        })
    }
}

pub(super) fn verdicts(scope: &Scope<'_>, mesh: &Mesh, hazards: &[Hazard<'_>]) -> Vec<Verdict> {
    let hosts_with = |kind| {
        let hazards = hazards.iter().filter(|hazard| hazard.kind == kind);
        hazards.map(|hazard| hazard.origin.destination.as_deref().unwrap_or_default()).collect()
    };
    let by_host = |(_, rule): (_, Json)| {
        (scope.host(text(&rule["spec"]["host"]), &Value::Null, rule), &rule["spec"])
    };
    let mut index = Index {
        tunnels: hosts_with(Kind::Tunnel),
        one_request: hosts_with(Kind::OneRequest),
        rules: mesh.of_kind("DestinationRule").map(by_host).collect(),
        behind_gateways: behind_idle_gateways(scope, mesh),
        pods: HashMap::new(),
    };
    for (_, pod) in mesh.of_kind("Pod") {
        for (key, value) in members(&pod["metadata"]["labels"]) {
            index.pods.entry((identity(pod)[0], key, value)).or_default().push(pod);
        }
    }
    let verdict = |(_, service)| Verdict::new(service, &index.obstacles(scope, service));
    mesh.of_kind("Service").map(verdict).collect()
}

/// So that no service takes a pass over all resources. The sets hold hosts and wildcards, and an
/// empty one stands for the mesh's default.
struct Index<'a> {
    tunnels: HashSet<&'a str>,
    one_request: HashSet<&'a str>,
    rules: HashMap<String, Json>,
    behind_gateways: HashSet<String>,
    /// By namespace and label.
    pods: HashMap<(&'a str, &'a String, Json), Vec<Json>>,
}

/// What stops a call at each of several filters, pods or ports, of which it meets one.
type Choices = Vec<Option<Reason>>;

impl Index<'_> {
    fn obstacles(&self, scope: &Scope<'_>, service: Json) -> [Choices; 6] {
        let host = scope.host(identity(service)[1], &Value::Null, service);
        let wildcards = host.match_indices('.').map(|(at, _)| format!("*{}", &host[at..]));
        let patterns = [vec![host.clone()], wildcards.collect(), vec!["*".into()]].concat();
        // Istio takes only the most specific rule.
        let rule = patterns.iter().find_map(|it| self.rules.get_key_value(it));
        let may_be_short = self.one_request.contains(rule.map_or("", |(host, _)| host));
        let is_tunnelled = patterns.iter().any(|it| self.tunnels.contains(&**it));
        let ports = list(&service["spec"]["ports"]);
        [
            scope.egresses().map(|(plugin, config)| caller(plugin, config, &host)).collect(),
            self.pods_of(service).into_iter().map(|pod| receiver(scope, pod)).collect(),
            ports.iter().map(|port| is_opaque(port).then_some(Reason::TcpPort)).collect(),
            if may_be_short { short_connections(rule.map(|it| *it.1), ports) } else { Vec::new() },
            vec![is_tunnelled.then_some(Reason::NotCovered)],
            vec![None, self.behind_gateways.contains(&host).then_some(Reason::Gateway)],
        ]
    }

    /// The Service itself, if none were given.
    fn pods_of(&self, service: Json) -> Vec<Json> {
        let ([namespace, _], selector) = (identity(service), &service["spec"]["selector"]);
        let labelled =
            members(selector).map(|(key, value)| self.pods.get(&(namespace, key, value)));
        let fewest = labelled.min_by_key(|pods| pods.map_or(0, Vec::len)).flatten();
        let mut pods = fewest.cloned().unwrap_or_default();
        pods.retain(|pod| selects(selector, &pod["metadata"]["labels"]));
        if pods.is_empty() { vec![service] } else { pods }
    }
}

impl Verdict {
    fn new(service: Json, obstacles: &[Choices]) -> Self {
        let mut reasons = BTreeSet::from_iter(obstacles.iter().flatten().flatten().copied());
        let stops_all = |is_it: fn(&Option<Reason>) -> bool| {
            obstacles.iter().any(|choices| !choices.is_empty() && choices.iter().all(is_it))
        };
        if stops_all(|reason| *reason == Some(Reason::OutOfScope)) {
            reasons = [Reason::OutOfScope].into();
        }
        let compressed = match (reasons.is_empty(), stops_all(Option::is_some)) {
            (true, _) => "yes",
            (false, false) => "partly",
            (false, true) => "no",
        };
        let [namespace, name] = identity(service);
        Self { namespace, name, compressed, reasons }
    }
}

/// For each port, of the rule's own policy and of each subset's that replaces it. With no `rule`,
/// the limit is the mesh's default.
fn short_connections(rule: Option<Json>, ports: &[Value]) -> Choices {
    let Some(rule) = rule else { return vec![Some(Reason::OneRequest)] };
    let (own, mut choices) = (field(rule, "traffic_policy"), Vec::new());
    for port in if ports.is_empty() { &[Value::Null] } else { ports } {
        let at_port = |policy: Json| {
            let mut settings = list(field(policy, "port_level_settings")).iter();
            settings.find(|it| it["port"]["number"] == port["port"]).unwrap_or(policy)
        };
        let subsets = list(&rule["subsets"]).iter().map(|it| at_port(field(it, "traffic_policy")));
        let subsets = subsets.filter(|it| field(it, "connection_pool").is_object());
        let policies = subsets.chain([at_port(own)]);
        choices.extend(policies.map(|it| has_one_request(it).then_some(Reason::OneRequest)));
    }
    choices
}

/// What keeps an egress filter from compressing for `host`.
fn caller(plugin: &Plugin, config: &Config, host: &str) -> Option<Reason> {
    let needs_cover = config.negotiate && !plugin.runs(Place::AfterLoadBalancing);
    let obstacles = [
        (!config.is_destination(host.as_bytes()), Reason::OutOfScope),
        (config.observe_only, Reason::ObserveOnly),
        (needs_cover && !config.covers(host.as_bytes()), Reason::NotCovered),
    ];
    obstacles.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// What keeps a pod, or the unknown pods of a Service, from having the ingress filter.
fn receiver(scope: &Scope<'_>, resource: &Value) -> Option<Reason> {
    let (proxy, [namespace, _]) = (Proxy::of(resource), identity(resource));
    let runtime = proxy.as_ref().map(|it| if it.is_native() { "native" } else { "" });
    let has_filter = |version: Option<(u32, u32)>| {
        let version = version.map(|(minor, patch)| format!(r"^1\.{minor}\.{patch}$"));
        let metadata = json!({"NAMESPACE": namespace, "JWT_SPLIT": runtime});
        let conditions = &json!({"context": "SIDECAR_INBOUND", "proxy": {"metadata": metadata, "proxyVersion": version}});
        scope.has_ingress(Reach { resource, conditions })
    };
    let is_ambient =
        resource["metadata"]["annotations"]["ambient.istio.io/redirection"] == "enabled";
    match proxy {
        _ if !has_filter(None) || resource["spec"]["type"] == "ExternalName" => {
            Some(Reason::OutOfScope)
        }
        None => (resource["kind"] == "Pod" && !is_ambient).then_some(Reason::NoSidecar),
        Some(proxy) => (!has_filter(proxy.version())).then_some(Reason::OldProxy),
    }
}

/// Istio reads `appProtocol`, or else the start of the name, and sniffs what it does not know.
fn is_opaque(port: &Value) -> bool {
    let name = port["appProtocol"].as_str().or(text(&port["name"]).split('-').next());
    let opaque = ["tcp", "tls", "https", "mongo", "mysql", "redis"];
    port["protocol"] == "UDP"
        || name.is_some_and(|name| opaque.contains(&&*name.to_ascii_lowercase()))
}

/// The hosts that gateways route to, unless every gateway is known to have the egress filter.
fn behind_idle_gateways(scope: &Scope<'_>, mesh: &Mesh) -> HashSet<String> {
    let proxies = mesh.of_kind("Pod").filter_map(|(_, pod)| Proxy::of(pod));
    let gateways = Vec::from_iter(proxies.filter(|proxy| proxy.arguments.contains(&"router")));
    let mut in_wasm = scope.egresses().filter(|(it, _)| it.is_wasm).flat_map(|(it, _)| &it.sites);
    let has_gateways = |reach| Reach::any_gateway().overlaps(reach, scope.root_namespace);
    let mut hosts = HashSet::new();
    if in_wasm.any(|site| site.reach.is_none_or(has_gateways))
        || !gateways.is_empty() && gateways.iter().all(Proxy::is_native)
    {
        return hosts;
    }
    let is_gateway = |parent: &Value| parent.get("kind").is_none_or(|kind| kind == "Gateway");
    let is_bound = |spec: &Value| {
        list(&spec["gateways"]).iter().any(|gateway| gateway != "mesh")
            || list(&spec["parentRefs"]).iter().any(is_gateway)
    };
    for (_, resource) in mesh.all().filter(|(_, it)| is_bound(&it["spec"])) {
        for part in descendants(&resource["spec"]) {
            let backends = list(&part["backendRefs"]).iter().map(|it| (&it["name"], it));
            let targets = backends.chain([(&part["destination"]["host"], &Value::Null)]);
            hosts.extend(targets.map(|(name, it)| scope.host(text(name), it, resource)));
        }
    }
    hosts
}
