//! Loads the plugin's configuration and reports on it.

use jwt_split_core::{Config, ConfigError, Side};
use proxy_wasm::{hostcalls, traits::RootContext, types::MetricType};

/// Logs what it holds, or what is wrong with it, and sets its gauges.
///
/// The caller must accept the configuration either way: under Istio, a rejected one makes every
/// new pod answer 500.
pub fn load_config(side: Side, root: &impl RootContext) -> Result<Config, ConfigError> {
    let result = Config::from_json(&root.get_plugin_configuration().unwrap_or_default());
    let level = if result.is_ok() { log::Level::Info } else { log::Level::Error };
    log::log!(level, "{}", side.describe(&result));
    for (name, value) in side.gauges(&result) {
        if let Ok(gauge) = hostcalls::define_metric(MetricType::Gauge, &name) {
            let _ = hostcalls::record_metric(gauge, value);
        }
    }
    result
}
