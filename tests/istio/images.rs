//! `make images` and `make push`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use jwt_split_harness::modules;
use serde_json::json;

use crate::checkout::{Checkout, PINS};
use crate::servers::Registry;
use crate::tools::run;

#[test]
#[ignore = "needs make and GNU tar"]
fn the_digest_depends_on_the_module_alone() -> Result<()> {
    let (first, second) = (Checkout::new()?, Checkout::new()?);
    let module = second.path("dist/egress.wasm");
    fs::set_permissions(&module, PermissionsExt::from_mode(0o700))?;
    fs::File::open(&module)?.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
    let digests = first.make(&["images"])?;
    assert!(digests.contains("dist/images/egress sha256:"), "{digests}");
    fs::set_permissions(second.path("dist/libjwt_split.so"), PermissionsExt::from_mode(0o700))?;
    assert_eq!(second.make(&["images", "TZ=Asia/Tokyo", "GZIP=--rsyncable"])?, digests);
    let layer = |of: &Checkout| fs::read(of.path("dist/images/native-1.31-amd64.tar"));
    assert!(layer(&first)? == layer(&second)?);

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
    }
    Ok(())
}

const MODULE: &str = "var/local/lib/jwt-split/libjwt_split.so";

/// A checkout with a module for each architecture, and a registry with stand-ins for Istio's images.
async fn with_proxy_images() -> Result<(Checkout, Registry, [(&'static str, Vec<u8>); 2])> {
    const ELF_MACHINE: usize = 18;
    let (checkout, registry) = (Checkout::new()?, Registry::start().await?);
    let mut builds = [("amd64", modules::NATIVE.to_vec()), ("arm64", modules::NATIVE.to_vec())];
    (builds[0].1[ELF_MACHINE], builds[1].1[ELF_MACHINE]) = (62, 183);
    fs::write(checkout.path("dist/libjwt_split.so"), &builds[0].1)?;
    fs::write(checkout.path("dist/libjwt_split-aarch64.so"), &builds[1].1)?;

    let layer = tempfile::NamedTempFile::new()?;
    let mut tar = Command::new("tar");
    run(tar.current_dir(checkout.path("istio")).arg("-cf").arg(layer.path()).arg("generate.sh"))?;
    let (proxy, layer) = (format!("{}/proxyv2", registry.address()), layer.path().display());
    for architecture in ["amd64", "arm64"] {
        let image = format!("{proxy}:1.31.0-{architecture}");
        registry.crane(&format!("append -f {layer} -t {image}"))?;
        let settings = format!("--set-platform linux/{architecture} -e THEIRS=kept -u 1337");
        registry.crane(&format!("mutate {image} {settings} -t {image}"))?;
    }
    for version in ["1.31.0", "1.30.3"] {
        let both = format!("-m {proxy}:1.31.0-amd64 -m {proxy}:1.31.0-arm64");
        registry.crane(&format!("index append {both} -t {proxy}:{version}"))?;
    }
    Ok((checkout, registry, builds))
}

fn assert_native(registry: &Registry, image: &str, build: &(&str, Vec<u8>)) -> Result<()> {
    let (root, config) = registry.unpack(image, build.0)?;
    assert!(fs::read(root.join(MODULE))? == build.1 && root.join("generate.sh").exists());
    let variables = &config["Env"];
    for variable in ["THEIRS=kept", "ISTIO_META_JWT_SPLIT=native"] {
        assert!(variables.as_array().unwrap().contains(&json!(variable)), "{variables}");
    }
    assert_eq!(config["User"], "1337");
    Ok(())
}

#[tokio::test]
#[ignore = "needs docker-registry, skopeo and crane"]
async fn the_native_image_is_istios_with_one_more_layer() -> Result<()> {
    let (checkout, registry, builds) = with_proxy_images().await?;
    let host = registry.address();
    let push = |tag| checkout.push_native(&format!("{host}/mesh"), &format!("{host}/proxyv2{tag}"));

    for (tag, complaint) in [
        (":1.30.3", "not built for Istio 1.30"),
        (":1.310.0", "not built for Istio 1.310"),
        (":latest", "starts with Istio's version"),
        ("", "starts with Istio's version"),
        (":1.31.9", "cannot read"),
    ] {
        let error = push(tag).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    assert_eq!(registry.crane(&format!("catalog {host}"))?, "proxyv2");

    let image = push(":1.31.0")?;
    builds.iter().try_for_each(|build| assert_native(&registry, &image, build))?;
    assert_eq!(push(":1.31.0")?, image);
    let arm_only = push(":1.31.0-arm64")?;
    assert_native(&registry, &arm_only, &builds[1])?;
    assert!(registry.unpack(&arm_only, "amd64").is_err());
    Ok(())
}

#[tokio::test]
#[ignore = "needs docker-registry, crane and buildah, as root"]
async fn the_dockerfile_gives_the_same() -> Result<()> {
    let (checkout, registry, builds) = with_proxy_images().await?;
    checkout.make(&["images"])?;
    let (host, storage) = (registry.address(), tempfile::tempdir()?);
    let buildah = |arguments: &str| {
        let storage = storage.path().display();
        let arguments =
            format!("--storage-driver vfs --root {storage}/a --runroot {storage}/b {arguments}");
        let mut buildah = Command::new("buildah");
        buildah.current_dir(checkout.path(""));
        run(buildah.args(arguments.split_whitespace()).arg("dist/images"))
    };
    let build = format!(
        "build --isolation chroot --tls-verify=false -f istio/images/Dockerfile --build-arg HUB={host}"
    );
    for one in &builds {
        let image = format!("{host}/built:{}", one.0);
        buildah(&format!("{build} --platform linux/{} -t docker://{image}", one.0))?;
        assert_native(&registry, &image, one)?;
    }
    let error =
        buildah(&format!("{build} --build-arg ISTIO=1.30 --build-arg PATCH=3")).unwrap_err();
    assert!(error.to_string().contains("native-1.30-"), "{error}");
    Ok(())
}
