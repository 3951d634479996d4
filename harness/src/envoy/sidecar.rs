use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::Envoy;

const PROTOCOL_OPTIONS: &str = "/typed_extension_protocol_options\
    /envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/// One of Envoy's two HTTP/2 implementations. The sender's decides what HPACK indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// Never indexes `authorization`. Envoy's default, but for 1.34 to 1.36.
    Nghttp2,
    /// Indexes every header.
    Oghttp2,
}

/// Which Envoy runs, and how it speaks HTTP/2 on its listener and clusters.
#[derive(Clone, Debug)]
pub struct Options {
    /// By default, the one that [`binary::find`](super::binary::find) gives.
    pub binary: Option<PathBuf>,
    /// Worker threads; by default 1. Open connections are spread evenly over them.
    pub workers: usize,
    /// By default nghttp2, whatever the version.
    pub codec: Codec,
    /// By default 4,096. A size that the bootstrap states is kept.
    pub hpack_table_size: u32,
    /// Turning Huffman coding off needs Envoy 1.37 or later.
    pub huffman: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            binary: None,
            workers: 1,
            codec: Codec::Nghttp2,
            hpack_table_size: 4096,
            huffman: true,
        }
    }
}

impl Options {
    fn apply_to(&self, http2: &mut Value) {
        http2["use_oghttp2_codec"] = (self.codec == Codec::Oghttp2).into();
        if http2.get("hpack_table_size").is_none() {
            http2["hpack_table_size"] = self.hpack_table_size.into();
        }
        if !self.huffman {
            http2["enable_huffman_encoding"] = false.into();
        }
    }
}

/// An Envoy to start: one of the files in `envoy/`, as data that can be changed first.
#[derive(Clone, Debug)]
pub struct Sidecar {
    /// Applied when it starts.
    pub options: Options,
    /// The HTTP filters ahead of the router; at first, the file's jwt-split filter.
    pub filters: Vec<Value>,
    /// The rest of the configuration. The methods lead to the parts that are most often changed.
    pub bootstrap: Value,
}

impl Sidecar {
    /// `envoy/egress.yaml`.
    pub fn egress() -> Self {
        Self::parse(include_str!("../../../envoy/egress.yaml"))
    }

    /// `envoy/ingress.yaml`.
    pub fn ingress() -> Self {
        Self::parse(include_str!("../../../envoy/ingress.yaml"))
    }

    fn parse(yaml: &str) -> Self {
        let bootstrap = serde_yaml_ng::from_str(yaml).expect("the files in envoy/ are YAML");
        let mut sidecar = Self { options: Options::default(), filters: Vec::new(), bootstrap };
        let filters = list(&mut sidecar.manager()["http_filters"]);
        sidecar.filters = filters.drain(..filters.len() - 1).collect();
        sidecar
    }

    /// Replaces [`filters`](Self::filters).
    pub fn with_filters(mut self, filters: impl IntoIterator<Item = Value>) -> Self {
        self.filters = filters.into_iter().collect();
        self
    }

    /// The `Listener`.
    pub fn listener(&mut self) -> &mut Value {
        &mut self.bootstrap["static_resources"]["listeners"][0]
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

    /// Adds a copy of [`cluster`](Self::cluster) with another name and other endpoints.
    pub fn add_cluster(&mut self, name: &str, endpoints: &[SocketAddr]) -> &mut Value {
        let mut cluster = self.cluster().clone();
        cluster["name"] = name.into();
        set_endpoints(&mut cluster, endpoints);
        let clusters = self.clusters();
        clusters.push(cluster);
        clusters.last_mut().expect("one was just added")
    }

    /// Starts Envoy on free ports, with these endpoints in [`cluster`](Self::cluster), and waits
    /// until it serves. If Envoy refuses the configuration, the error holds its log.
    pub async fn start(&self, endpoints: &[SocketAddr]) -> Result<Envoy> {
        let mut sidecar = self.clone();
        set_endpoints(sidecar.cluster(), endpoints);
        sidecar.use_free_ports();
        list(&mut sidecar.manager()["http_filters"]).splice(..0, self.filters.iter().cloned());

        self.options.apply_to(&mut sidecar.manager()["http2_protocol_options"]);
        for cluster in sidecar.clusters() {
            let protocols = cluster.pointer_mut(PROTOCOL_OPTIONS).and_then(Value::as_object_mut);
            let choices = protocols.into_iter().flat_map(|protocols| protocols.values_mut());
            for http2 in choices.filter_map(|choice| choice.get_mut("http2_protocol_options")) {
                self.options.apply_to(http2);
            }
        }
        Envoy::start(&sidecar.bootstrap, &self.options).await
    }

    fn clusters(&mut self) -> &mut Vec<Value> {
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
