//! What the filters of one configuration share, over all listeners and workers.

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard, Weak},
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use jwt_split_core::{
    Config, ConfigError, Ingress,
    host::{Side, Store},
};
use thread_local::ThreadLocal;

use crate::{
    abi::{self, Level},
    contain::lock,
};

pub(crate) struct Plugin {
    side: Side,
    json: Vec<u8>,
    pub(crate) gauges: Vec<(String, u64)>,
    pub(crate) role: Role,
}

pub(crate) enum Role {
    /// `None` if it is wrong. Its clones share its dictionaries.
    Egress(Option<Config>),
    Ingress(Box<Receiver>),
}

pub(crate) struct Receiver {
    pub(crate) ingress: Ingress,
    pub(crate) keeps_tokens: bool,
    /// No worker takes another's lock.
    stores: ThreadLocal<Mutex<Option<Store>>>,
}

static PLUGINS: Mutex<Vec<Weak<Plugin>>> = Mutex::new(Vec::new());

impl Plugin {
    /// Envoy configures a filter again for each listener, and each time that a listener changes.
    pub(crate) fn get(side: Side, json: &[u8]) -> Arc<Self> {
        let known =
            Self::all().into_iter().find(|plugin| plugin.side == side && plugin.json == json);
        known.unwrap_or_else(|| {
            let plugin = Arc::new(Self::new(side, json));
            let mut plugins = lock(&PLUGINS);
            plugins.retain(|plugin| plugin.strong_count() > 0);
            plugins.push(Arc::downgrade(&plugin));
            plugin
        })
    }

    pub(crate) fn all() -> Vec<Arc<Self>> {
        lock(&PLUGINS).iter().filter_map(Weak::upgrade).collect()
    }

    /// A wrong configuration is accepted: under Istio, a rejected one makes new pods answer 500.
    fn new(side: Side, json: &[u8]) -> Self {
        let config = Config::from_json(json);
        let level = if config.is_ok() { Level::Info } else { Level::Error };
        abi::log(level, &side.describe(&config));
        let gauges = side.gauges(&config);
        let role = match side {
            Side::Egress => Role::Egress(config.ok()),
            Side::Ingress => {
                // Callers may be splitting already, so a wrong key must not stop the rejoining.
                let config = config.unwrap_or_else(ConfigError::into_valid_part);
                let keeps_tokens = config.references;
                let (ingress, stores) = (Ingress::new(config), ThreadLocal::new());
                Role::Ingress(Box::new(Receiver { ingress, keeps_tokens, stores }))
            }
        };
        Self { side, json: json.to_vec(), gauges, role }
    }
}

impl Receiver {
    pub(crate) fn store(&self) -> MutexGuard<'_, Option<Store>> {
        let seed = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        lock(self.stores.get_or(|| Store::new(&self.ingress, seed() as u64).into()))
    }

    /// A busy worker sweeps its own store as it goes, so this holds it up for next to no time.
    pub(crate) fn sweep(&self) {
        for store in &self.stores {
            lock(store).iter_mut().for_each(|store| store.sweep(now()));
        }
    }
}

pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
