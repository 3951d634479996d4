//! What the filters of one configuration share, over all listeners and workers.

use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use jwt_split_core::{Config, ConfigError, Ingress, Learner, Side};
use serde_json::Value;

use crate::envoy::{self, Level};
use crate::lock::lock;

pub(crate) struct Plugin {
    side: Side,
    source: Source,
    pub(crate) gauges: Vec<(String, u64)>,
    pub(crate) role: Role,
    pub(crate) learner: Option<Mutex<Learner>>,
    pub(crate) needs_janitor: bool,
}

/// A configuration as JSON, or else as it came. Envoy writes a `Struct`'s keys in any order.
type Source = Result<Value, Vec<u8>>;

pub(crate) enum Role {
    /// `None` if it is wrong. Its clones share its dictionaries.
    Egress(Option<Config>),
    Ingress(Box<Ingress>),
}

/// Oldest first.
static PLUGINS: Mutex<Vec<Weak<Plugin>>> = Mutex::new(Vec::new());
/// Held even once Envoy has dropped it, so that the next one has a predecessor.
static LATEST_RECEIVER: Mutex<Option<Arc<Plugin>>> = Mutex::new(None);

impl Plugin {
    /// Envoy configures a filter again for each listener, and each time that a listener changes.
    pub(crate) fn get(side: Side, json: &[u8]) -> Arc<Self> {
        let source = serde_json::from_slice(json).map_err(|_| json.to_vec());
        let mut plugins = lock(&PLUGINS);
        plugins.retain(|plugin| plugin.strong_count() > 0);
        let earlier: Vec<_> =
            plugins.iter().filter_map(Weak::upgrade).filter(|plugin| plugin.side == side).collect();
        // An older receiver knows nothing of what has been promised since.
        let reusable = if side == Side::Ingress { 1 } else { earlier.len() };
        if let Some(same) = earlier.iter().rev().take(reusable).find(|it| it.source == source) {
            return Arc::clone(same);
        }

        let plugin = Arc::new(Self::new(side, json, source, &earlier));
        plugins.push(Arc::downgrade(&plugin));
        if side == Side::Ingress {
            *lock(&LATEST_RECEIVER) = Some(Arc::clone(&plugin));
        }
        plugin
    }

    pub(crate) fn all() -> Vec<Arc<Self>> {
        lock(&PLUGINS).iter().filter_map(Weak::upgrade).collect()
    }

    /// What the kept tokens of the whole process take.
    pub(crate) fn store_bytes() -> usize {
        lock(&LATEST_RECEIVER).as_deref().and_then(Self::ingress).map_or(0, Ingress::store_bytes)
    }

    /// A wrong configuration is accepted: under Istio, a rejected one makes new pods answer 500.
    fn new(side: Side, json: &[u8], source: Source, earlier: &[Arc<Self>]) -> Self {
        let config = Config::from_json(json);
        let level = if config.is_ok() { Level::Info } else { Level::Error };
        envoy::log(level, &side.describe(&config));
        let gauges = side.gauges(&config);
        let (role, learner, needs_janitor) = match side {
            Side::Egress => {
                let learner = config.as_ref().ok().and_then(Learner::new).map(Mutex::new);
                let needs_janitor = learner.is_some();
                (Role::Egress(config.ok()), learner, needs_janitor)
            }
            Side::Ingress => {
                // Callers may be compressing already, so a wrong key must not stop the restoring.
                let config = config.unwrap_or_else(ConfigError::into_valid_part);
                let needs_janitor = config.references || config.learn;
                let earlier = Vec::from_iter(earlier.iter().filter_map(|plugin| plugin.ingress()));
                let ingress = Ingress::succeeding(&earlier, config, now()).into();
                (Role::Ingress(ingress), None, needs_janitor)
            }
        };
        Self { side, source, gauges, role, learner, needs_janitor }
    }

    fn ingress(&self) -> Option<&Ingress> {
        match &self.role {
            Role::Egress(_) => None,
            Role::Ingress(ingress) => Some(ingress),
        }
    }
}

pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
