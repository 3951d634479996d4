//! One pod's containers, each with its own root folder and user, as its specification says.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jwt_split_harness::{Process, wait_for};
use serde_json::Value;

use super::images::Image;
use super::network::{KUBERNETES, Sandbox};
use super::volumes::{Volumes, downward};
use crate::servers::answers;
use crate::tools::{items, run, text};

pub(super) struct Pod {
    containers: Vec<(String, Process)>,
    pub(super) sandbox: Sandbox,
    pub(super) manifest: Value,
    images: HashMap<String, Image>,
    volumes: HashMap<String, PathBuf>,
    folder: PathBuf,
    api_port: u16,
}

impl Pod {
    /// Runs the containers in order, each once the last has ended or is ready. `folder` holds `hosts`
    /// and `resolv.conf`.
    pub(super) async fn start(
        sandbox: Sandbox,
        images: HashMap<String, Image>,
        source: &Volumes<'_>,
        folder: PathBuf,
    ) -> Result<Self> {
        let spec = &source.pod["spec"];
        let mut volumes = HashMap::new();
        for volume in items(&spec["volumes"]) {
            volumes.insert(text(&volume["name"]).into(), source.create(volume, &folder).await?);
        }
        let (manifest, api_port) = (source.pod.clone(), source.api.address().port());
        let mut pod =
            Self { containers: Vec::new(), sandbox, manifest, images, volumes, folder, api_port };
        for container in items(&spec["initContainers"]) {
            match container["restartPolicy"] == "Always" {
                true => pod.serve(container).await?,
                false => drop(run(&mut pod.main_command(container)?)?),
            }
        }
        for container in items(&spec["containers"]) {
            pod.serve(container).await?;
        }
        Ok(pod)
    }

    /// What `kubectl exec` would print.
    pub(super) fn exec(&self, container: &str, arguments: &[&str]) -> Result<String> {
        let spec = &self.manifest["spec"];
        let mut all = items(&spec["initContainers"]).iter().chain(items(&spec["containers"]));
        let found = all.find(|one| one["name"] == container).context("no such container")?;
        run(self.enter(found)?.args(arguments))
    }

    /// What `kubectl logs` would print.
    pub(super) fn log(&self, container: &str) -> Result<String> {
        Ok(fs::read_to_string(self.log_file(container))?)
    }

    /// Fails if a container has stopped.
    pub(super) fn check(&mut self) -> Result<()> {
        for (name, process) in &mut self.containers {
            if let Some(status) = process.exit_status()? {
                bail!("{name} stopped ({status}); its log is in {}", self.folder.display());
            }
        }
        Ok(())
    }

    async fn serve(&mut self, container: &Value) -> Result<()> {
        let name = text(&container["name"]);
        // Envoy opens /dev/stdout again for its access log, as another user.
        let log = File::options().create(true).append(true).open(self.log_file(name))?;
        log.set_permissions(Permissions::from_mode(0o666))?;
        let mut command = self.main_command(container)?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.containers.push((name.into(), Process::spawn(command)?));

        let probe = &container["readinessProbe"];
        wait_for(&format!("{name} in {}", self.folder.display()), async || {
            self.check()?;
            let is_ready = match probe["httpGet"]["port"].as_u64() {
                Some(port) => {
                    let address = SocketAddr::from((self.sandbox.address, port.try_into()?));
                    answers(address, text(&probe["httpGet"]["path"])).await
                }
                None => self.listens_on(&container["ports"][0]["containerPort"])?,
            };
            tokio::time::sleep(Duration::from_millis(200)).await;
            Ok(is_ready.then_some(()))
        })
        .await
    }

    /// A connection would not tell, since the sidecar accepts it.
    fn listens_on(&self, port: &Value) -> Result<bool> {
        let sockets = run(self.sandbox.command("ss").args(["-Hlt", &format!("sport = {port}")]))?;
        Ok(!sockets.is_empty())
    }

    fn main_command(&self, container: &Value) -> Result<Command> {
        let variables = self.variables(container)?;
        let expand = |argument: &Value| {
            let replace = |text: String, (name, value): &(String, String)| {
                text.replace(&format!("$({name})"), value)
            };
            variables.iter().fold(text(argument).to_owned(), replace)
        };
        let mut command = self.enter(container)?;
        command.args(&self.image(container).entry_point);
        command.args(items(&container["args"]).iter().map(expand));
        Ok(command)
    }

    /// A command that lacks only the program to run in the container.
    fn enter(&self, container: &Value) -> Result<Command> {
        let mut command = self.sandbox.command("bwrap");
        command.args(ROOT_FOLDER.split_whitespace());
        command.args(["--hostname", text(&self.manifest["metadata"]["name"])]);
        let names = ["hosts", "resolv.conf"]
            .map(|name| (self.folder.join(name), Path::new("/etc").join(name)));
        for (source, path) in self.image(container).files.iter().cloned().chain(names) {
            mount(&mut command, "--ro-bind", &source, &path);
        }
        for wanted in items(&container["volumeMounts"]) {
            let how = if wanted["readOnly"] == true { "--ro-bind" } else { "--bind" };
            mount(
                &mut command,
                how,
                &self.volumes[text(&wanted["name"])],
                text(&wanted["mountPath"]).as_ref(),
            );
        }
        for (name, value) in self.variables(container)? {
            command.args(["--setenv", &name, &value]);
        }

        let security = &container["securityContext"];
        if security["readOnlyRootFilesystem"] == true {
            command.args(["--remount-ro", "/"]);
        }
        // Istio's iptables rules tell the proxy from the application by its user.
        let user = security["runAsUser"].as_u64().unwrap_or(1000).to_string();
        command.args(["setpriv", "--clear-groups", "--reuid", &user, "--regid", &user]);
        Ok(command)
    }

    fn variables(&self, container: &Value) -> Result<Vec<(String, String)>> {
        let mut variables = vec![
            ("PATH".into(), "/usr/local/bin:/usr/sbin:/usr/bin".into()),
            ("KUBERNETES_SERVICE_HOST".into(), KUBERNETES.to_string()),
            ("KUBERNETES_SERVICE_PORT".into(), self.api_port.to_string()),
            // Or pilot-agent asks the metadata addresses of clouds.
            ("CLOUD_PLATFORM".into(), "none".into()),
        ];
        variables.extend(self.image(container).variables.clone());
        for variable in items(&container["env"]) {
            let value = match variable.get("valueFrom") {
                Some(source) => downward(&self.manifest, source)?,
                None => text(&variable["value"]).into(),
            };
            variables.push((text(&variable["name"]).into(), value));
        }
        Ok(variables)
    }

    fn image(&self, container: &Value) -> &Image {
        &self.images[text(&container["image"])]
    }

    fn log_file(&self, container: &str) -> PathBuf {
        self.folder.join(format!("{container}.log"))
    }
}

/// Left to itself, bwrap would make the folders above `path` for root alone.
fn mount(command: &mut Command, how: &str, source: &Path, path: &Path) {
    command.arg("--dir").arg(path.parent().unwrap_or(path)).arg(how).arg(source).arg(path);
}

const ROOT_FOLDER: &str = "--die-with-parent --unshare-pid --unshare-uts --clearenv --chdir / \
    --ro-bind /usr /usr --tmpfs /usr/local --symlink usr/bin /bin --symlink usr/sbin /sbin \
    --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dir /run --dir /tmp --proc /proc --dev /dev";
