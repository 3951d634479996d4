//! Container images, made of files on this machine.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::binary;

use crate::pods::envoy_of;
use crate::servers::Registry;
use crate::tools::{items, run, text};

const APPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/istio/istiod/apps");
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

#[derive(Clone)]
pub(super) struct Image {
    /// Each file or folder of this machine, and its path in the image.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
    pub(super) entry_point: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
}

pub(super) struct Images {
    /// The `x` of Istio 1.x.
    pub(super) istio: u32,
    /// The CRDs of the Gateway API.
    pub(super) gateway_api: PathBuf,
    charts: PathBuf,
    discovery: PathBuf,
    agent: PathBuf,
    bootstrap: PathBuf,
    envoy: PathBuf,
    go_relay: PathBuf,
    java_home: PathBuf,
}

impl Images {
    /// Finds Istio, fetches Envoy and builds the applications, so it needs the network.
    pub(super) fn prepare() -> Result<Self> {
        let [discovery, agent] =
            ["pilot-discovery", "pilot-agent"].map(|name| find("ISTIO_BIN", name));
        let (discovery, agent) = (discovery?, agent?);
        let template = find("ISTIO_SOURCE", "tools/packaging/common/envoy_bootstrap.json")?;
        // Stock Envoy has no such extension, and no setting turns it off for a waypoint.
        let bootstrap = Path::new(env!("CARGO_TARGET_TMPDIR")).join("envoy_bootstrap.json");
        fs::write(
            &bootstrap,
            fs::read_to_string(template)?.replace(".metadata_discovery", "false"),
        )?;
        let charts = find("ISTIO_SOURCE", "manifests/charts")?;
        let gateway_api =
            find("ISTIO_SOURCE", "tests/integration/pilot/testdata/gateway-api-crd.yaml")?;

        let version = run(Command::new(&agent).args(["version", "--short"]))?;
        let istio = version.split('.').nth(1).and_then(|minor| minor.parse().ok());
        let istio = istio.with_context(|| {
            format!(
                "pilot-agent has no version of the form 1.x.y, which manifests match on: {version}"
            )
        })?;
        let envoy = binary::install(envoy_of(istio))?;

        let go_relay = Path::new(env!("CARGO_TARGET_TMPDIR")).join("relay");
        run(Command::new("go")
            .args(["build", "-C", &format!("{APPS}/go"), "-trimpath", "-o"])
            .arg(&go_relay))?;
        let goals = ["--quiet", "compile", "dependency:copy-dependencies"];
        run(Command::new("mvn").current_dir(format!("{APPS}/java")).args(goals))?;
        let mut java_home = fs::canonicalize(which::which("java")?)?;
        java_home.pop();
        java_home.pop();
        Ok(Self {
            istio,
            gateway_api,
            charts,
            discovery,
            agent,
            bootstrap,
            envoy,
            go_relay,
            java_home,
        })
    }

    /// The manifests of one of Istio's charts.
    pub(super) fn render(&self, release: &str, chart: &str, flags: &str) -> Result<String> {
        run(Command::new("helm")
            .args(["template", release, "--namespace=istio-system", "--kube-version=1.34.0"])
            .arg("--include-crds")
            .args(flags.split_whitespace())
            .arg(self.charts.join(chart)))
    }

    /// Pushes a stand-in for Istio's proxy image, with stock Envoy in it, and gives its name.
    pub(super) fn push_proxy(&self, registry: &Registry) -> Result<String> {
        let root = tempfile::tempdir()?;
        for (source, path) in self.proxy_files() {
            let copy = root.path().join(path.strip_prefix("/")?);
            run(Command::new("install").arg("-D").arg(source).arg(copy))?;
        }
        let pack = ["-cf", "layer.tar", "--use-compress-program=gzip -1", "usr", "var"];
        run(Command::new("tar").current_dir(&root).args(pack))?;
        let image = format!("{}/proxyv2:1.{}.0", registry.address(), self.istio);
        registry.crane(&format!("append -f {}/layer.tar -t {image}", root.path().display()))?;
        registry
            .crane(&format!("mutate {image} --set-platform linux/{ARCHITECTURE} -t {image}"))?;
        Ok(image)
    }

    /// What is in the registry comes from there, and any other image from this machine.
    pub(super) fn pull(&self, reference: &str, registry: &Registry) -> Result<Image> {
        if !reference.contains("/jwt-split-proxyv2:") {
            return self.get(reference);
        }
        let (root, config) = registry.unpack(reference, ARCHITECTURE)?;
        let files = run(Command::new("find").arg(&root).args(["-type", "f", "-printf", "%P\n"]))?;
        let files = files.lines().map(|file| (root.join(file), Path::new("/").join(file)));
        let variables = items(&config["Env"]).iter().filter_map(|it| text(it).split_once('='));
        Ok(Image {
            files: files.chain(system_files()).collect(),
            entry_point: vec!["pilot-agent".into()],
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        })
    }

    fn proxy_files(&self) -> [(PathBuf, PathBuf); 3] {
        [
            (&self.agent, "/usr/local/bin/pilot-agent"),
            (&self.envoy, "/usr/local/bin/envoy"),
            (&self.bootstrap, "/var/lib/istio/envoy/envoy_bootstrap_tmpl.json"),
        ]
        .map(|(source, path)| (source.clone(), path.into()))
    }

    fn get(&self, reference: &str) -> Result<Image> {
        let name = reference.rsplit('/').next().and_then(|name| name.split(':').next());
        let file = |source: &Path, path: &str| (source.to_owned(), PathBuf::from(path));
        let as_it_is = |path: &Path| (path.to_owned(), path.to_owned());
        let java = self.java_home.join("bin/java").display().to_string();
        let (files, entry_point) = match name {
            Some("pilot") => (
                vec![file(&self.discovery, "/usr/local/bin/pilot-discovery")],
                vec!["pilot-discovery"],
            ),
            Some("proxyv2") => (
                self.proxy_files().into_iter().chain(system_files()).collect(),
                vec!["pilot-agent"],
            ),
            Some("go-relay") => (vec![file(&self.go_relay, "/usr/local/bin/relay")], vec!["relay"]),
            Some("java-relay") => {
                let app = file(format!("{APPS}/java/target").as_ref(), "/app");
                let files = vec![app, as_it_is(&self.java_home), as_it_is("/etc".as_ref())];
                let classes = "/app/classes:/app/dependency/*";
                (files, vec![&java, "-XX:TieredStopAtLevel=1", "-cp", classes, "shop.Relay"])
            }
            _ => bail!("there is no image {reference}"),
        };
        let entry_point = entry_point.into_iter().map(str::to_owned).collect();
        Ok(Image { files, entry_point, variables: Vec::new() })
    }
}

/// What the proxy's image takes from its base. Debian finds iptables through the second.
fn system_files() -> [(PathBuf, PathBuf); 2] {
    ["/etc/ssl", "/etc/alternatives"].map(|path| (path.into(), path.into()))
}

fn find(variable: &str, file: &str) -> Result<PathBuf> {
    let folder = env::var_os(variable).filter(|folder| !folder.is_empty());
    let folder = folder
        .with_context(|| format!("set {variable} to the folder that holds Istio's {file}"))?;
    let path = path::absolute(folder)?.join(file);
    ensure!(path.exists(), "{} is missing; see {variable} in docs/development.md", path.display());
    Ok(path)
}
