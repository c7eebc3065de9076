//! Works out what a kubelet would give one container of a workload: arguments, environment, files and an account.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::api::{Api, Request, segment};
use crate::cluster::kubeconfig;
use crate::engine::session::Session;
use crate::host::files;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::Obstacle;
use crate::model::pattern;
use crate::model::serve::Workload;
use crate::model::{list, quantity};

pub const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Either goes on, or tells why the job cannot: a fault of the user's objects or program, not of the cluster.
pub type Attempt<T> = Result<Result<T, Obstacle>>;

type Contents = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Pod {
    pub namespace: String,
    pub user: String,
    pub token: String,
    /// The container's `command` up to its first long flag, which only an image can run.
    pub program: Vec<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub mounts: Vec<String>,
    /// The container's `ports`.
    pub ports: Vec<Value>,
    /// By their paths in the container.
    files: Contents,
    pub secrets: Vec<Value>,
}

pub fn label(session: &Session, workload: &Workload) -> String {
    let elsewhere = workload
        .namespace
        .iter()
        .map(|namespace| session.fill_text(namespace))
        .find(|namespace| *namespace != session.namespace);
    format!(
        "{}{}/{}",
        elsewhere.map_or(String::new(), |namespace| namespace + "/"),
        workload.kind.kind,
        session.fill_text(&workload.name)
    )
}

/// Like a kubelet, this waits for what a Job or another program has yet to make.
pub async fn wait_for(api: &Api, namespace: &str, plural: &str, name: &str, wait: &Wait) -> Attempt<Value> {
    loop {
        if let Some(object) = api.find(&core_path(namespace, plural, name)).await? {
            return Ok(Ok(object));
        }
        if !wait.again().await {
            return Ok(Err(Obstacle::NotStarted(format!(
                "it needs {plural}/{name}, which does not exist in {namespace}"
            ))));
        }
    }
}

fn core_path(namespace: &str, plural: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{}/{plural}/{}", segment(namespace), segment(name))
}

impl Pod {
    pub async fn of(session: &Session<'_>, workload: &Workload, wait: &Wait) -> Attempt<Self> {
        let api = session.api();
        let namespace =
            workload.namespace.as_ref().map_or(session.namespace.clone(), |namespace| session.fill_text(namespace));
        let (name, mut object) = (session.fill_text(&workload.name), None);
        for api_version in workload.kind.api_versions {
            if let Some(resource) = api.resource(api_version, workload.kind.kind).await?.filter(|_| object.is_none()) {
                object = api.find(&resource.path(&namespace, &name)).await?;
            }
        }
        let object = or_tell!(object.ok_or_else(|| Obstacle::NoWorkload(format!(
            "{} does not exist; apply it before it is served",
            label(session, workload)
        ))));
        let mut template = object.pointer(workload.kind.template).cloned().unwrap_or_default();
        let containers = template.items("/spec/containers").to_vec();
        let container = containers
            .iter()
            .find(|container| workload.container.as_ref().is_none_or(|name| container["name"] == *name));
        let container = or_tell!(container.ok_or_else(|| Obstacle::NoWorkload(format!(
            "its containers are {}",
            list(containers.iter().map(|c| c.text("/name")))
        ))));

        let account = Some(template.text("/spec/serviceAccountName"))
            .filter(|name| !name.is_empty())
            .unwrap_or("default")
            .to_owned();
        or_tell!(wait_for(api, &namespace, "serviceaccounts", &account, wait).await?);
        let request = json!({ "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": { "expirationSeconds": 86400 } });
        let token = api
            .require(
                Request::create(core_path(&namespace, "serviceaccounts", &account) + "/token", &request).into_probe(),
            )
            .await?;
        let facts = [
            (["metadata", "name"], name.as_str()),
            (["metadata", "namespace"], &namespace),
            (["spec", "serviceAccountName"], &account),
            (["spec", "nodeName"], "localhost"),
            (["status", "podIP"], "127.0.0.1"),
            (["status", "hostIP"], "127.0.0.1"),
            (["metadata", "uid"], object.text("/metadata/uid")),
        ];
        facts.iter().for_each(|(path, value)| template.set(path, *value));

        let pod = Self {
            user: format!("system:serviceaccount:{namespace}:{account}"),
            token: token.text("/status/token").to_owned(),
            ports: container.items("/ports").to_vec(),
            namespace,
            ..Self::default()
        };
        let mut kubelet = Kubelet { api, wait, template: &template, container, pod };
        or_tell!(kubelet.environment().await?);
        or_tell!(kubelet.volumes().await?);
        kubelet.command();
        kubelet.account(&kubeconfig::endpoint(session.cluster().kubeconfig())?);
        Ok(Ok(kubelet.pod))
    }

    /// No path of the user's objects can lead out of `root`.
    pub fn write_files(&self, root: &Path) -> Result<()> {
        let below = |path: &str| {
            root.join(
                Path::new(path)
                    .components()
                    .filter(|part| matches!(part, Component::Normal(_)))
                    .collect::<std::path::PathBuf>(),
            )
        };
        self.files.iter().try_for_each(|(path, content)| files::write(&below(path), content))?;
        self.mounts
            .iter()
            .map(|path| below(path))
            .filter(|path| !path.exists())
            .try_for_each(|path| files::create_open_folder(&path))
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.files.values().filter_map(|content| String::from_utf8(content.clone()).ok())
    }
}

struct Kubelet<'a> {
    api: &'a Api,
    wait: &'a Wait,
    template: &'a Value,
    container: &'a Value,
    pod: Pod,
}

impl Kubelet<'_> {
    /// The data of the Secret or ConfigMap that a reference names. An optional one that is missing is empty.
    async fn data(&mut self, is_secret: bool, reference: &Value) -> Attempt<Contents> {
        let name = reference["secretName"].as_str().unwrap_or(reference.text("/name"));
        let plural = if is_secret { "secrets" } else { "configmaps" };
        let object = if reference["optional"] == true {
            self.api.find(&core_path(&self.pod.namespace, plural, name)).await?.unwrap_or_default()
        } else {
            or_tell!(wait_for(self.api, &self.pod.namespace, plural, name, self.wait).await?)
        };
        let encoded = object
            .entries(if is_secret { "/data" } else { "/binaryData" })
            .map(|(key, value)| (key.clone(), BASE64_STANDARD.decode(value.text("")).unwrap_or_default()));
        let plain =
            object.entries("/data").filter(|_| !is_secret).map(|(key, value)| (key.clone(), value.text("").into()));
        let contents = encoded.chain(plain).collect();
        self.pod.secrets.extend(is_secret.then_some(object));
        Ok(Ok(contents))
    }

    async fn environment(&mut self) -> Attempt<()> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for source in self.container.items("/envFrom") {
            let is_secret = source["secretRef"].is_object();
            let data =
                or_tell!(self.data(is_secret, &source[if is_secret { "secretRef" } else { "configMapRef" }]).await?);
            self.pod
                .env
                .extend(data.iter().map(|(key, value)| (format!("{}{key}", source.text("/prefix")), text(value))));
        }
        for variable in self.container.items("/env") {
            let from = &variable["valueFrom"];
            let value = match from.get("secretKeyRef").or(from.get("configMapKeyRef")) {
                Some(reference) => match or_tell!(self.data(from["secretKeyRef"].is_object(), reference).await?)
                    .get(reference.text("/key"))
                {
                    Some(value) => text(value),
                    None if reference["optional"] == true => continue,
                    None => {
                        return Ok(Err(Obstacle::NotStarted(format!(
                            "it needs the key `{}`, which {} lacks",
                            reference.text("/key"),
                            reference.text("/name")
                        ))));
                    }
                },
                None if from.is_object() => self.downward(from),
                None => self.expand(variable.text("/value")),
            };
            self.pod.env.insert(variable.text("/name").to_owned(), value);
        }
        Ok(Ok(()))
    }

    /// A `fieldRef` or a `resourceFieldRef`.
    fn downward(&self, source: &Value) -> String {
        if let Some((bound, resource)) = source.text("/resourceFieldRef/resource").split_once('.') {
            // With no limit, a kubelet gives what the node has.
            let whole_node = quantity::nanos(if resource == "cpu" { "2" } else { "4Gi" });
            let amount = quantity::of(&self.container["resources"][bound][resource])
                .or(whole_node.filter(|_| bound == "limits"))
                .unwrap_or(0);
            let divisor = quantity::of(&source["resourceFieldRef"]["divisor"])
                .filter(|divisor| *divisor > 0)
                .unwrap_or(1_000_000_000);
            return ((amount + divisor - 1) / divisor).to_string();
        }
        let path = source.text("/fieldRef/fieldPath");
        let (field, key) = path.split_once("['").map_or((path, None), |(field, key)| (field, key.strip_suffix("']")));
        let found = self.template.pointer(&format!("/{}", field.replace('.', "/"))).unwrap_or(&Value::Null);
        match key {
            Some(key) => found[key].text("").to_owned(),
            None if found.is_object() => {
                found.entries("").map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("\n")
            }
            None => found.text("").to_owned(),
        }
    }

    /// `$(NAME)` is a variable so far, and `$$` a dollar.
    fn expand(&self, text: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$\(([^)]*)\)"));
        let value = |found: &Captures| {
            found
                .get(1)
                .map_or("$", |name| self.pod.env.get(name.as_str()).map_or(&found[0], String::as_str))
                .to_owned()
        };
        REFERENCE.replace_all(text, value).into_owned()
    }

    /// Many manifests put their flags into `command`, and those are arguments all the same.
    fn command(&mut self) {
        let words = |list: &str| {
            self.container.items(list).iter().map(|word| self.expand(word.text(""))).collect::<Vec<String>>()
        };
        let (mut program, args) = (words("/command"), words("/args"));
        let flags = program.split_off(
            program.iter().position(|word| word.starts_with('-') && word.len() > "-ec".len()).unwrap_or(program.len()),
        );
        (self.pod.program, self.pod.args) = (program, [flags, args].concat());
    }

    async fn volumes(&mut self) -> Attempt<()> {
        for mount in self.container.items("/volumeMounts") {
            let volume = self
                .template
                .items("/spec/volumes")
                .iter()
                .find(|volume| volume["name"] == mount["name"])
                .unwrap_or(&Value::Null);
            let mut contents = Contents::new();
            for source in volume.items("/projected/sources").iter().chain([volume]) {
                contents.extend(or_tell!(self.projection(source).await?));
            }
            let (place, part) = (mount.text("/mountPath").trim_end_matches('/'), mount.text("/subPath"));
            for (path, content) in contents {
                let Ok(rest) = Path::new(&path).strip_prefix(part) else { continue };
                self.pod.files.insert(format!("{place}/{}", rest.display()).trim_end_matches('/').to_owned(), content);
            }
            if place.starts_with('/') && !place.contains("..") && place != ACCOUNT_FOLDER {
                self.pod.mounts.push(place.to_owned());
            }
        }
        Ok(Ok(()))
    }

    /// The files of one source. Any other kind of volume is an empty folder.
    async fn projection(&mut self, source: &Value) -> Attempt<Contents> {
        if let Some(reference) = source.get("secret").or(source.get("configMap")) {
            let data = or_tell!(self.data(source["secret"].is_object(), reference).await?);
            let chosen = |item: &Value| Some((item.text("/path").to_owned(), data.get(item.text("/key"))?.clone()));
            return Ok(Ok(if reference.items("/items").is_empty() {
                data
            } else {
                reference.items("/items").iter().filter_map(chosen).collect()
            }));
        }
        let downward = source
            .items("/downwardAPI/items")
            .iter()
            .map(|item| (item.text("/path").to_owned(), self.downward(item).into()));
        let token = source
            .get("serviceAccountToken")
            .map(|token| (token.text("/path").to_owned(), self.pod.token.clone().into()));
        Ok(Ok(downward.chain(token).collect()))
    }

    fn account(&mut self, endpoint: &kubeconfig::Endpoint) {
        let pod = &mut self.pod;
        for (name, content) in [("token", &pod.token), ("namespace", &pod.namespace), ("ca.crt", &endpoint.authority)] {
            pod.files.insert(format!("{ACCOUNT_FOLDER}/{name}"), content.clone().into());
        }
        pod.mounts.push(ACCOUNT_FOLDER.to_owned());
        pod.env.extend([
            ("KUBERNETES_SERVICE_HOST".to_owned(), endpoint.host.clone()),
            ("KUBERNETES_SERVICE_PORT".to_owned(), endpoint.port.to_string()),
        ]);
    }
}
