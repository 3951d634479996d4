use std::net::SocketAddr;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Envoy, Options, Place, filter};

const PROTOCOL_OPTIONS: &str = "/typed_extension_protocol_options\
    /envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/// An Envoy to start: one of the files in `envoy/`, as data that can be changed first.
#[derive(Clone, Debug)]
pub struct Sidecar {
    /// Applied when it starts.
    pub options: Options,
    /// The HTTP filters; at first, the file's jwt-split filter. They run ahead of the router, but
    /// for [`filter::egress`], which goes where [`Options::place`] says.
    pub filters: Vec<Value>,
    /// Any other filters for the router's `upstream_http_filters`, such as slots for discovery.
    pub upstream_filters: Vec<Value>,
    /// The rest of the configuration. The methods lead to the parts that are most often changed.
    pub bootstrap: Value,
}

impl Sidecar {
    /// `envoy/egress.yaml`.
    pub fn egress() -> Self {
        Self::parse(filter::EGRESS)
    }

    /// `envoy/ingress.yaml`.
    pub fn ingress() -> Self {
        Self::parse(filter::INGRESS)
    }

    /// `envoy/native/egress.yaml` and `envoy/native/ingress.yaml`.
    pub fn native() -> [Self; 2] {
        [filter::NATIVE_EGRESS, filter::NATIVE_INGRESS].map(Self::parse)
    }

    fn parse(yaml: &str) -> Self {
        let bootstrap = serde_yaml_ng::from_str(yaml).expect("the files in envoy/ are YAML");
        let (options, filters, upstream_filters) = Default::default();
        let mut sidecar = Self { options, filters, upstream_filters, bootstrap };
        let all_but_last = |filters: &mut Vec<_>| filters.drain(..filters.len() - 1).collect();
        sidecar.filters = all_but_last(list(&mut sidecar.manager()["http_filters"]));
        if let Some(upstream) = sidecar.router()["upstream_http_filters"].as_array_mut() {
            let upstream: Vec<_> = all_but_last(upstream);
            sidecar.filters.extend(upstream);
        }
        sidecar
    }

    /// Replaces [`filters`](Self::filters).
    pub fn with_filters(mut self, filters: impl IntoIterator<Item = Value>) -> Self {
        self.filters = filters.into_iter().collect();
        self
    }

    /// The `Listener`.
    pub fn listener(&mut self) -> &mut Value {
        &mut self.listeners()[0]
    }

    /// The listener's `HttpConnectionManager`.
    pub fn manager(&mut self) -> &mut Value {
        &mut self.listener()["filter_chains"][0]["filters"][0]["typed_config"]
    }

    /// The `Route`s; at first, one that sends everything to [`cluster`](Self::cluster).
    pub fn routes(&mut self) -> &mut Vec<Value> {
        list(&mut self.manager()["route_config"]["virtual_hosts"][0]["routes"])
    }

    /// The file's own `Cluster`.
    pub fn cluster(&mut self) -> &mut Value {
        &mut self.clusters()[0]
    }

    /// Has [`cluster`](Self::cluster) choose endpoints by a hash of `authorization`. Gives the
    /// route's `hash_policy`.
    pub fn balance_by_hash(&mut self) -> &mut Vec<Value> {
        self.cluster()["lb_policy"] = "RING_HASH".into();
        let policy = &mut self.routes()[0]["route"]["hash_policy"];
        *policy = json!([{"header": {"header_name": "authorization"}}]);
        list(policy)
    }

    /// Lets a [transparent](crate::Tap::transparent) tap stand in front of it. Others may still
    /// connect directly.
    pub fn accept_taps(&mut self) {
        let package = "type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3";
        self.listener()["listener_filters"] = json!([{"name": "proxy_protocol", "typed_config": {
            "@type": format!("{package}.ProxyProtocol"),
            "allow_requests_without_proxy_protocol": true,
        }}]);
    }

    /// Adds a copy of [`cluster`](Self::cluster) with another name and other endpoints.
    pub fn add_cluster(&mut self, name: &str, endpoints: &[SocketAddr]) -> &mut Value {
        let mut cluster = self.cluster().clone();
        cluster["name"] = name.into();
        set_endpoints(&mut cluster, endpoints);
        let clusters = self.clusters();
        clusters.push(cluster);
        clusters.last_mut().expect("one was just added")
    }

    /// Starts Envoy on free ports, with these endpoints in [`cluster`](Self::cluster).
    pub async fn start(&self, endpoints: &[SocketAddr]) -> Result<Envoy> {
        Envoy::start(&self.finished(endpoints).bootstrap, &self.options).await
    }

    /// A copy whose bootstrap has the endpoints, the filters and the options in it.
    pub fn finished(&self, endpoints: &[SocketAddr]) -> Self {
        let mut sidecar = self.clone();
        set_endpoints(sidecar.cluster(), endpoints);
        sidecar.use_free_ports();
        sidecar.place_filters();

        self.options.apply_to(&mut sidecar.manager()["http2_protocol_options"]);
        for cluster in sidecar.clusters() {
            let protocols = cluster.pointer_mut(PROTOCOL_OPTIONS).and_then(Value::as_object_mut);
            let choices = protocols.into_iter().flat_map(|protocols| protocols.values_mut());
            for http2 in choices.filter_map(|choice| choice.get_mut("http2_protocol_options")) {
                self.options.apply_to(http2);
            }
        }
        sidecar
    }

    fn router(&mut self) -> &mut Value {
        let router = list(&mut self.manager()["http_filters"]).last_mut();
        &mut router.expect("the router is the last filter")["typed_config"]
    }

    fn place_filters(&mut self) {
        let (options, mut ahead) = (self.options.clone(), self.filters.clone());
        let goes_upstream = |filter: &mut Value| {
            options.place == Place::AfterLoadBalancing && filter::is_egress(filter)
        };
        let mut upstream: Vec<_> = ahead.extract_if(.., goes_upstream).collect();
        upstream.append(&mut self.upstream_filters);
        if !upstream.is_empty() {
            let codec = "upstream_codec.v3.UpstreamCodec";
            upstream.push(filter::built_in("envoy.filters.http.upstream_codec", codec, json!({})));
        }
        let adapt = |filter| options.adapt(filter);
        self.router()["upstream_http_filters"] = upstream.iter().map(adapt).collect();
        list(&mut self.manager()["http_filters"]).splice(..0, ahead.iter().map(adapt));
    }

    /// Every `Listener`.
    pub fn listeners(&mut self) -> &mut Vec<Value> {
        list(&mut self.bootstrap["static_resources"]["listeners"])
    }

    /// Every `Cluster`.
    pub fn clusters(&mut self) -> &mut Vec<Value> {
        list(&mut self.bootstrap["static_resources"]["clusters"])
    }

    fn use_free_ports(&mut self) {
        self.bootstrap["admin"]["address"]["socket_address"]["port_value"] = 0.into();
        let several_workers = self.options.workers > 1;
        let listener = self.listener();
        listener["address"]["socket_address"]["port_value"] = 0.into();
        // With SO_REUSEPORT, Linux may hand two Envoys the same "free" port.
        listener["enable_reuse_port"] = false.into();
        if several_workers {
            listener["connection_balance_config"] = json!({"exact_balance": {}});
        }
    }
}

fn set_endpoints(cluster: &mut Value, endpoints: &[SocketAddr]) {
    let endpoints = endpoints.iter().map(|endpoint| {
        let socket = json!({"address": endpoint.ip().to_string(), "port_value": endpoint.port()});
        json!({"endpoint": {"address": {"socket_address": socket}}})
    });
    cluster["load_assignment"]["endpoints"][0]["lb_endpoints"] = endpoints.collect();
}

fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().expect("Envoy's configuration has a list here")
}
