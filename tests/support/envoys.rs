//! Which Envoy a test runs on.

use anyhow::Result;
use jwt_split_harness::{Codec, Options, binary};

/// A pinned Envoy, installed if need be.
pub fn pinned(version: &str, codec: Codec) -> Result<Options> {
    Ok(Options { binary: Some(binary::install(version)?), codec, ..Options::default() })
}

/// For tests that run once: the `ENVOY` variable, or else the newest pinned Envoy.
pub fn default() -> Result<Options> {
    if std::env::var_os("ENVOY").is_some() {
        return Ok(Options::default());
    }
    pinned(binary::DEFAULT_VERSION, Codec::Nghttp2)
}

/// Makes four tests of each `async fn(Options) -> Result<()>`: newest and oldest Envoy, both codecs.
#[macro_export]
macro_rules! on_every_envoy {
    ($($(#[$attribute:meta])* $test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::on_every_envoy!(@case $(#[$attribute])* $test new_nghttp2 0 Nghttp2);
            $crate::on_every_envoy!(@case $(#[$attribute])* $test new_oghttp2 0 Oghttp2);
            $crate::on_every_envoy!(@case $(#[$attribute])* $test old_nghttp2 2 Nghttp2);
            $crate::on_every_envoy!(@case $(#[$attribute])* $test old_oghttp2 2 Oghttp2);
        }
    )+};
    (@case $(#[$attribute:meta])* $test:ident $case:ident $version:literal $codec:ident) => {
        #[tokio::test]
        $(#[$attribute])*
        async fn $case() -> anyhow::Result<()> {
            use jwt_split_harness::{Codec, binary::VERSIONS};
            super::$test($crate::envoys::pinned(VERSIONS[$version], Codec::$codec)?).await
        }
    };
}
