//! `make images` and `make push`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use jwt_split_harness::modules;
use serde_json::Value;

use crate::checkout::{Checkout, NATIVE, PINS};
use crate::pods::injected_volume;
use crate::servers::Registry;
use crate::tools::{run, text};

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

#[test]
#[ignore = "needs make and GNU tar"]
fn the_native_image_states_the_architecture_of_its_module() -> Result<()> {
    const ELF_MACHINE: usize = 18;
    let checkout = Checkout::new()?;
    let read = |file: &str| -> Result<Value> {
        Ok(serde_json::from_str(&checkout.read(&format!("dist/images/native/{file}"))?)?)
    };
    let blob = |of: &Value| read(&format!("blobs/{}", text(&of["digest"]).replace(':', "/")));

    for (machine, architecture) in [(62, Some("amd64")), (183, Some("arm64")), (243, None)] {
        let mut module = modules::NATIVE.to_vec();
        module[ELF_MACHINE] = machine;
        fs::write(checkout.path("dist/libjwt_split.so"), module)?;
        checkout.make(&["images"])?;
        match architecture {
            Some(name) => {
                let manifest = blob(&read("index.json")?["manifests"][0])?;
                assert_eq!(blob(&manifest["config"])?["architecture"], name);
            }
            None => assert!(!checkout.path("dist/images/native").exists()),
        }
    }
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
    let native_images = || -> Result<[Value; 2]> {
        let (volume, _) = injected_volume(&checkout.pod_template(NATIVE, "pod")?)?;
        let gateway = checkout.pod_template(NATIVE, "gateway")?;
        Ok([&volume, &gateway["spec"]["volumes"][0]].map(|one| one["image"]["reference"].clone()))
    };
    let native = native_images()?;
    for image in &native {
        let module = registry.unpack(text(image))?.join("libjwt_split.so");
        assert!(fs::read(module)? == modules::NATIVE, "{image}");
    }

    // What a chart with no pins pulls.
    let tagged =
        format!("{}/team/mesh/jwt-split-egress:{}", registry.address(), env!("CARGO_PKG_VERSION"));
    let inspect = "inspect --tls-verify=false --no-creds --format={{.Digest}}".split(' ');
    let digest = run(Command::new("skopeo").args(inspect).arg(format!("docker://{tagged}")))?;
    assert!(pins.contains(&format!("-egress@{digest}")), "{digest}");

    let stopped = registry.address().to_string();
    drop(registry);
    for (registry, complaint) in [(&*stopped, "cannot push"), ("", "set REGISTRY")] {
        let error = checkout.push(registry).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
        assert_eq!(checkout.read(PINS)?, pins);
        assert_eq!(native_images()?, native);
    }
    Ok(())
}
