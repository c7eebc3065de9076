//! Getting programs, from a local site that is laid out like the official ones.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use crate::support::{CONFIG_MAP, K8S, Project, Ran, assert_has, eventually};

const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

#[derive(Clone, Copy)]
enum Fault {
    Unavailable,
    CutShort,
    Corrupt,
    Stall,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    /// What the next requests for the API server's binary meet.
    faults: Vec<Fault>,
    requests: Vec<String>,
}

pub struct Site {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Site {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = site.state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(&client, &state));
            }
        });
        site.kubernetes("1.27.16");
        let etcd = format!("etcd-v3.5.33-linux-{ARCH}");
        let archive = archive(&[(&format!("{etcd}/etcdctl"), "other"), (&format!("{etcd}/etcd"), "etcd")]);
        let sums = format!("{}  ./another.tar.gz\n{}  ./{etcd}.tar.gz\n", sha256(b""), sha256(&archive));
        site.put("/etcd-io/etcd/releases/download/v3.5.33/SHA256SUMS", sums);
        site.put(&format!("/etcd-io/etcd/releases/download/v3.5.33/{etcd}.tar.gz"), archive);
        site
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), content.into());
    }

    fn put_with_checksum(&self, path: &str, content: Vec<u8>) {
        self.put(&format!("{path}.sha256"), sha256(&content));
        self.put(path, content);
    }

    fn kubernetes(&self, version: &str) {
        for name in ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] {
            self.put_with_checksum(&format!("/release/v{version}/bin/linux/{ARCH}/{name}"), name.repeat(1000).into());
        }
    }

    fn downloads(&self) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|path| path.ends_with("/kube-apiserver")).count()
    }

    fn project(&self, faults: &[Fault]) -> Project {
        self.state.lock().unwrap().faults = faults.iter().rev().copied().collect();
        let mut project = Project::new();
        project.write("matrix.toml", "k8s = ['1.27']");
        project.set_env("KUBECOMPAT_CACHE", project.path("cache"));
        project.set_env("KUBECOMPAT_SOURCE", &self.url);
        project.set_env("NO_PROXY", "127.0.0.1");
        project
    }
}

fn answer(mut client: &TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let head: Vec<String> =
        BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head[0].split(' ').nth(1).unwrap();
    let path = target.strip_prefix("http://mirror.invalid").unwrap_or(target);
    let mut state = state.lock().unwrap();
    state.requests.push(target.to_owned());
    let (file, fault) =
        (state.files.get(path).cloned(), path.ends_with("/kube-apiserver").then(|| state.faults.pop()).flatten());
    drop(state);
    let status = if file.is_none() {
        404
    } else if let Some(Fault::Unavailable) = fault {
        503
    } else {
        200
    };
    let mut body = file.unwrap_or_default();
    write!(client, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
    match fault {
        Some(Fault::Corrupt) => body[0] ^= 1,
        Some(Fault::CutShort | Fault::Stall) => body.truncate(100),
        _ => {}
    }
    client.write_all(&body)?;
    if let Some(Fault::Stall) = fault {
        std::io::copy(&mut client, &mut std::io::sink())?;
    }
    Ok(())
}

fn sha256(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn content(project: &Project, package: &str, program: &str) -> String {
    std::fs::read_to_string(project.fetched(package, "1.27").join(program)).unwrap()
}

#[test]
fn passing_faults_are_retried_and_the_cache_is_used_afterwards() {
    let site = Site::new();
    let project = site.project(&[Fault::Unavailable, Fault::CutShort, Fault::Corrupt]);
    assert_has(&project.run(0, &["fetch"]).stdout, &["kubernetes 1.27.16 (mirror)", "etcd 3.5.33 (mirror)"]);
    assert_eq!(content(&project, "kubernetes", "kube-apiserver"), "kube-apiserver".repeat(1000));
    assert_eq!(content(&project, "etcd", "etcd"), "etcd");
    assert_eq!(site.downloads(), 4);
}

#[test]
fn a_wrong_checksum_never_reaches_the_cache() {
    let project = Site::new().project(&[Fault::Corrupt; 4]);
    assert_has(&project.run(3, &["fetch"]).stderr, &["not the published"]);
    assert!(
        !walkdir::WalkDir::new(project.path("cache"))
            .into_iter()
            .flatten()
            .any(|file| file.file_name() == "kube-apiserver")
    );
}

#[test]
fn a_version_that_the_gate_chose_is_skipped_only_where_no_source_has_it() {
    let site = Site::new();
    site.kubernetes("1.37.3");
    for fault in [Fault::Unavailable, Fault::Corrupt] {
        let project = site.project(&[fault; 4]);
        std::fs::remove_file(project.path("matrix.toml")).unwrap();
        site.put_with_checksum(
            &format!("/helm-v3.21.4-linux-{ARCH}.tar.gz"),
            archive(&[(&format!("linux-{ARCH}/helm"), "")]),
        );
        project.write("map.yaml", CONFIG_MAP);
        let (_, report) = project.report(3, &["gate", "map.yaml"]);
        let outcomes: Vec<_> = report["results"].as_array().unwrap().iter().map(|result| &result["outcome"]).collect();
        assert_eq!(outcomes, ["skipped", "skipped", "skipped", "error"]);
    }
}

#[test]
fn a_killed_download_spoils_nothing_and_runs_at_once_download_once() {
    let site = Site::new();
    let project = site.project(&[Fault::Stall]);
    let killed = project.start(&["fetch"]);
    eventually("the download to begin", || (site.downloads() == 1).then_some(()));
    let waiting: Vec<_> = (0..3).map(|_| project.start(&["fetch"])).collect();
    killed.signal(Signal::KILL);
    waiting.into_iter().for_each(|run| assert_eq!(run.wait(), Some(0)));
    assert_eq!(site.downloads(), 2);
    assert_eq!(content(&project, "kubernetes", "kube-apiserver"), "kube-apiserver".repeat(1000));
}

#[test]
fn a_missing_version_lists_what_can_be_had_and_a_pinned_patch_is_never_swapped() {
    let project = Site::new().project(&[]);
    project.run(0, &["fetch"]);
    project.scenario("one", "steps: [run: 'true']");
    let ran = project.run(3, &["--k8s", "1.27.3"]);
    assert_has(&ran.stdout, &["no source has kubernetes 1.27.3", "404", "versions that can be had: 1.27.16"]);
}

#[test]
fn a_minor_newer_than_the_built_in_list_works_once_the_matrix_names_it() {
    let site = Site::new();
    site.kubernetes("1.60.2");
    site.put("/release/stable-1.60.txt", "v1.60.2\n");
    let project = site.project(&[]);
    project.write("matrix.toml", "k8s = ['1.60']");
    assert_has(&project.run(0, &["fetch"]).stdout, &["kubernetes 1.60.2"]);
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let site = Site::new();
    let files = archive(&[("../../../../escaped", "x"), (&format!("linux-{ARCH}/helm"), "helm")]);
    site.put_with_checksum(&format!("/helm-v3.21.4-linux-{ARCH}.tar.gz"), files);
    let project = site.project(&[]);
    assert_has(&project.run(0, &["fetch", "--helm", "3"]).stdout, &["helm 3.21.4 (mirror)"]);
    assert!(!walkdir::WalkDir::new(project.path("")).into_iter().flatten().any(|file| file.file_name() == "escaped"));
}

#[test]
fn the_environments_proxy_is_used() {
    let site = Site::new();
    let mut project = site.project(&[]);
    project.set_env("HTTP_PROXY", &site.url);
    project.set_env("KUBECOMPAT_SOURCE", "http://mirror.invalid");
    project.run(0, &["fetch"]);
    assert!(site.state.lock().unwrap().requests.iter().all(|target| target.starts_with("http://mirror.invalid/")));
}

#[test]
fn a_folder_of_real_programs_serves_an_empty_cache() {
    let mut project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    std::fs::create_dir(project.path("air gap")).unwrap();
    for package in ["kubernetes", "etcd"] {
        std::os::unix::fs::symlink(project.fetched(package, K8S), project.path(&format!("air gap/{package}"))).unwrap();
    }
    project.set_env("KUBECOMPAT_CACHE", project.path("cache"));
    let (_, report) = project.report(0, &["--update", "--source", "air gap"]);
    assert!(report["programs"].as_array().unwrap().iter().all(|program| program["source"] == "folder"), "{report}");
    assert_has(&project.run(3, &["--k8s", "1.23", "--source", "air gap"]).stdout, &["can be had: 1.34."]);
}

#[test]
fn a_crd_that_is_not_the_pinned_one_is_never_kept_and_fails_only_a_mirror_that_was_named() {
    let site = Site::new();
    let monitors = "v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml";
    site.put(&format!("/prometheus-operator/prometheus-operator/{monitors}"), "another");
    let project = site.project(&[]);
    assert_has(&project.run(3, &["fetch", "--crds", &site.url]).stderr, &["Prometheus Operator", "not the published"]);
    assert_eq!(project.list("cache/programs/kubecompat-crds"), [""; 0]);

    let by_the_sources = |command: &str| Ran::of(project.command(&[command]).env_remove("KUBECOMPAT_CRDS")).exits(0);
    assert_has(&by_the_sources("fetch").stderr, &["cannot download the CRDs of Prometheus Operator v0.93.0"]);
    assert_has(&by_the_sources("doctor").stdout, &["CRDs: not fetched yet: Prometheus Operator v0.93.0, cert-manager"]);
    assert_has(&project.run(2, &["fetch", "--crds", "nowhere"]).stderr, &["a directory that exists"]);
}
