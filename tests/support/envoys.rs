//! Which Envoy a test runs on, with which build of the filters, and in which place.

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

/// Runs each `async fn(Options) -> Result<()>` on every Envoy, in each runtime and in each place,
/// though not in every combination.
#[macro_export]
macro_rules! on_each_runtime {
    ($($tests:tt)+) => {
        $crate::cases!(
            [upstream_wasm_1_40 upstream_native_1_40]
            [upstream_native_1_39 ahead_wasm_1_36]
            $($tests)+
        );
    };
}

/// The same in all combinations that matter, for tests of what Envoy does around the filter.
#[macro_export]
macro_rules! on_every_envoy {
    ($($tests:tt)+) => {
        $crate::cases!(
            [upstream_wasm_1_40 upstream_native_1_40]
            [ahead_wasm_1_40 ahead_native_1_40 upstream_wasm_1_39 upstream_wasm_1_36
                upstream_native_1_39 ahead_wasm_1_36]
            $($tests)+
        );
    };
}

/// The same, with the egress filter in the router's `upstream_http_filters` only.
#[macro_export]
macro_rules! upstream_of_the_router {
    ($($tests:tt)+) => {
        $crate::cases!(
            [upstream_wasm_1_40 upstream_native_1_40]
            [upstream_wasm_1_39 upstream_wasm_1_36 upstream_native_1_39]
            $($tests)+
        );
    };
}

/// The same, with the egress filter in a WasmPlugin's place only, and every destination covered.
#[macro_export]
macro_rules! ahead_of_the_router {
    ($($tests:tt)+) => {
        $crate::cases!(
            [ahead_wasm_1_40 ahead_native_1_40]
            [ahead_wasm_1_36]
            $($tests)+
        );
    };
}

/// The same upstream on one Envoy, for slow tests that no Envoy's behaviour bears on.
#[macro_export]
macro_rules! on_the_newest_envoy {
    ($test:ident) => {
        mod $test {
            use super::$test as test;

            $crate::set_ups!([upstream_wasm_1_40 upstream_native_1_40] [#[ignore = "slow"]]);
        }
    };
}

/// The first list has one set-up of each runtime. `make test` skips the second.
#[doc(hidden)]
#[macro_export]
macro_rules! cases {
    ($usual:tt $matrix:tt $($(#[$attribute:meta])* $test:ident),+ $(,)?) => {$(
        mod $test {
            use super::$test as test;

            $crate::set_ups!($usual [$(#[$attribute])*]);

            mod matrix {
                use super::test;

                $crate::set_ups!($matrix [$(#[$attribute])*]);
            }
        }
    )+};
}

/// Each runtime meets each Envoy that it supports, and both codecs.
#[doc(hidden)]
#[macro_export]
macro_rules! set_ups {
    ([$($case:ident)+] $attributes:tt) => { $($crate::set_ups!($case $attributes);)+ };
    (upstream_wasm_1_40 $with:tt) => { $crate::set_ups!(upstream_wasm_1_40 AfterLoadBalancing Wasm "1.40.2" Nghttp2 $with); };
    (upstream_wasm_1_39 $with:tt) => { $crate::set_ups!(upstream_wasm_1_39 AfterLoadBalancing Wasm "1.39.3" Nghttp2 $with); };
    (upstream_wasm_1_36 $with:tt) => { $crate::set_ups!(upstream_wasm_1_36 AfterLoadBalancing Wasm "1.36.4" Oghttp2 $with); };
    (upstream_native_1_40 $with:tt) => { $crate::set_ups!(upstream_native_1_40 AfterLoadBalancing Native "1.40.2" Oghttp2 $with); };
    (upstream_native_1_39 $with:tt) => { $crate::set_ups!(upstream_native_1_39 AfterLoadBalancing Native "1.39.3" Nghttp2 $with); };
    (ahead_wasm_1_40 $with:tt) => { $crate::set_ups!(ahead_wasm_1_40 BeforeRouting Wasm "1.40.2" Nghttp2 $with); };
    (ahead_wasm_1_36 $with:tt) => { $crate::set_ups!(ahead_wasm_1_36 BeforeRouting Wasm "1.36.4" Oghttp2 $with); };
    (ahead_native_1_40 $with:tt) => { $crate::set_ups!(ahead_native_1_40 BeforeRouting Native "1.40.2" Nghttp2 $with); };
    ($case:ident $place:ident $runtime:ident $version:literal $codec:ident [$($attribute:tt)*]) => {
        #[tokio::test]
        $($attribute)*
        async fn $case() -> anyhow::Result<()> {
            use jwt_split_harness::{Codec, Options, Place, Runtime};
            let envoy = $crate::envoys::pinned($version, Codec::$codec)?;
            test(Options { runtime: Runtime::$runtime, ..envoy.placed(Place::$place) }).await
        }
    };
}
