//! Loads the plugin's configuration and reports on it.

use jwt_split_core::{Config, ConfigError};
use proxy_wasm::{hostcalls, traits::RootContext, types::MetricType};

use crate::metrics::define;

/// Logs what is wrong and sets the `config_error` gauge.
///
/// The caller must accept the configuration either way: under Istio, a rejected one makes every
/// new pod answer 500.
pub fn load_config(role: &str, root: &impl RootContext) -> Result<Config, ConfigError> {
    let result = Config::from_json(&root.get_plugin_configuration().unwrap_or_default());
    let version = env!("CARGO_PKG_VERSION");
    match &result {
        Ok(config) => log::info!("jwt-split {role} {version} holds {:?}", config.dictionaries),
        Err(error) => log::error!("jwt-split {role} {version} has a wrong configuration: {error}"),
    }
    if let Some(gauge) = define(MetricType::Gauge, role, "config_error") {
        let _ = hostcalls::record_metric(gauge, result.is_err().into());
    }
    result
}
