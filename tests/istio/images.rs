//! `make images` and `make push`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use jwt_split_harness::modules;

use crate::checkout::Checkout;
use crate::servers::Registry;

const PINS: &str = "istio/base/images.env";

#[test]
#[ignore = "needs make and GNU tar"]
fn the_digest_depends_on_the_module_alone() -> Result<()> {
    let (first, second) = (Checkout::new()?, Checkout::new()?);
    let module = second.path("dist/egress.wasm");
    fs::set_permissions(&module, PermissionsExt::from_mode(0o700))?;
    fs::File::open(&module)?.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
    let digests = first.make(&["images"])?;
    assert!(digests.contains("dist/images/egress sha256:"), "{digests}");
    assert_eq!(second.make(&["images", "TZ=Asia/Tokyo", "GZIP=--rsyncable"])?, digests);

    fs::write(module, modules::INGRESS)?;
    assert_ne!(second.make(&["images"])?, digests);
    Ok(())
}

#[tokio::test]
#[ignore = "needs docker-registry and skopeo"]
async fn the_pinned_digests_lead_to_the_modules() -> Result<()> {
    let registry = Registry::start().await?;
    let checkout = Checkout::new()?;
    checkout.push(&format!("oci://{}/team/mesh/", registry.address()))?;
    let pins = checkout.read(PINS)?;
    for (key, module) in [("egress=", modules::EGRESS), ("ingress=", modules::INGRESS)] {
        let url = pins.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        assert!(fs::read(registry.pull(url)?)? == module, "{url}");
    }

    let stopped = registry.address().to_string();
    drop(registry);
    for (registry, complaint) in [(&*stopped, "cannot push"), ("", "set REGISTRY")] {
        let error = checkout.push(registry).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
        assert_eq!(checkout.read(PINS)?, pins);
    }
    Ok(())
}
