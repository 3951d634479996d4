//! The steps of the docs under a real istiod, with istio-agent, mutual TLS, grpc-go and grpc-java.
//!
//! Run them as root with `make test-istiod`. Each test has a cluster and a network of its own.

mod ambient;
mod changes;
mod cluster;
mod failures;
mod hashing;
mod http2;
mod images;
mod kubelet;
mod lifecycle;
mod load;
mod losses;
mod model;
mod monitoring;
mod native;
mod network;
mod operator;
mod pod;
mod proxy;
mod recommended;
mod variants;
mod volumes;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};

use self::cluster::{Cluster, Profile};
use self::images::Images;
use self::operator::Operator;

/// Runs a test in a new cluster. Its pods' logs stay in the target folder until it runs again.
fn in_a_cluster(
    name: &str,
    profile: Profile,
    test: impl AsyncFnOnce(Operator) -> Result<()>,
) -> Result<()> {
    static IMAGES: LazyLock<Result<Images>> = LazyLock::new(Images::prepare);
    let images = IMAGES.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("istiod").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;

    // First, so that the runtime's threads are born in that network.
    network::enter_node()?;
    let outcome = tokio::runtime::Runtime::new()?.block_on(async {
        test(Operator::new(Cluster::start(images, profile, &folder).await?)?).await
    });
    outcome.with_context(|| format!("the logs are in {}", folder.display()))
}

/// Makes a test of each `name: expression`, where the expression takes an [`Operator`].
macro_rules! in_clusters {
    ($($name:ident: $test:expr),+ $(,)?) => {
        super::in_clusters! { Sidecars => $($name: $test),+ }
    };
    ($profile:ident => $($name:ident: $test:expr),+ $(,)?) => {$(
        #[test]
        #[ignore = "needs Istio: make test-istiod"]
        fn $name() -> anyhow::Result<()> {
            super::in_a_cluster(stringify!($name), super::Profile::$profile, $test)
        }
    )+};
}
use in_clusters;
