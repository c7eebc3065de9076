//! A project in a folder of its own, and the command run in it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubecompat");
/// The version that starts fastest.
pub const K8S: &str = "1.34";
pub const CONFIG_MAP: &str = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: web }, data: { a: b } }";

pub struct Project {
    folder: TempDir,
    pub env: Vec<(String, String)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { folder: tempfile::Builder::new().prefix("kc tést ").tempdir().unwrap(), env: Vec::new() };
        fs::create_dir(project.path("tmp")).unwrap();
        project.write("matrix.toml", format!("k8s = [\"{K8S}\"]\n"));
        project
    }

    /// A project with one scenario, named `one`.
    pub fn with_scenario(text: &str) -> Self {
        let project = Self::new();
        project.scenario("one", text);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn scenario(&self, name: &str, text: &str) {
        self.write(&format!("scenarios/{name}/scenario.yaml"), text);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.push((name.to_owned(), value.as_ref().to_str().unwrap().to_owned()));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(BINARY, arguments)
    }

    /// Each project has its own temporary folder, which shows what its runs leave.
    pub fn command_of(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        for name in ["K8S", "BACKEND", "UPDATE", "FAIL_ON_SKIP"] {
            command.env_remove(format!("KUBECOMPAT_{name}"));
        }
        command.env_remove("GITHUB_ACTIONS").env("KUBECOMPAT_CRDS", "off").env("KUBECOMPAT_NO_CACHE", "1");
        command.args(arguments).current_dir(self.path("")).env("TMPDIR", self.path("tmp")).env("NO_COLOR", "1");
        command.envs(self.env.iter().cloned()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, code: i32, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments)).exits(code)
    }

    /// Runs with a JSON report, and gives that too.
    #[track_caller]
    pub fn report(&self, code: i32, arguments: &[&str]) -> (Ran, Value) {
        let ran = self.run(code, &[arguments, &["--report", "json=report.json"]].concat());
        (ran, serde_json::from_str(&self.read("report.json")).unwrap())
    }

    /// Starts a run whose output goes to the files `stdout` and `stderr`.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let file = |name| fs::File::create(self.path(name)).unwrap();
        Running(self.command(arguments).stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap())
    }

    /// Starts `up`, and gives the path of its kubeconfig.
    pub fn up(&self, arguments: &[&str]) -> (Running, String) {
        let mut running = self.start(&[&["up"], arguments].concat());
        let line = eventually("the cluster to be up", || {
            assert!(running.0.try_wait().unwrap().is_none(), "{}", self.read("stderr"));
            self.read("stdout").split_once('\n').map(|(line, _)| line.to_owned())
        });
        (running, shlex::split(&line).unwrap()[1].strip_prefix("KUBECONFIG=").unwrap().to_owned())
    }

    /// The processes that work in this project's folder, each with its command line.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let process = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            fs::read_link(entry.path().join("cwd")).ok()?.starts_with(self.folder.path()).then_some(())?;
            Some((pid, fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ")))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert_eq!((self.processes(), self.list("tmp")), (vec![], vec![]));
    }

    /// The folder of a program in the cache, fetched if need be.
    pub fn fetched(&self, name: &str, k8s: &str) -> PathBuf {
        let helm: &[&str] = if name == "helm" { &["--helm", "3"] } else { &[] };
        let ran = self.run(0, &[&["fetch", "--k8s", k8s, "--backend", "process"], helm].concat());
        ran.stdout
            .lines()
            .find(|line| line.starts_with(&format!("{name} ")))
            .unwrap()
            .split_once(" in ")
            .unwrap()
            .1
            .into()
    }

    pub fn helm(&self, arguments: &[&str]) {
        Ran::of(&mut self.command_of(self.fetched("helm", K8S).join("helm"), arguments)).exits(0);
    }

    /// Makes the project a git repository, with all its files on `main`.
    pub fn commit_all(&self) {
        self.commit_all_in("");
    }

    pub fn commit_all_in(&self, folder: &str) {
        for arguments in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "all"]] {
            self.git(&[&["-C", folder], arguments].concat());
        }
    }

    pub fn git(&self, arguments: &[&str]) {
        let settings =
            ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"];
        Ran::of(self.command_of("git", &settings).args(arguments)).exits(0);
    }

    /// Puts a shell script first on PATH.
    pub fn stand_in_for(&mut self, program: &str, script: &str) {
        self.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path("bin").join(program), PermissionsExt::from_mode(0o755)).unwrap();
        self.set_env("PATH", format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap()));
    }

    pub fn kubectl(&self, kubeconfig: &str, arguments: &[&str]) -> Ran {
        let kubectl = self.fetched("kubectl", K8S).join("kubectl");
        Ran::of(self.command_of(kubectl, arguments).env("KUBECONFIG", kubeconfig).env("HOME", self.path("home")))
    }
}

impl Ran {
    /// A command that hangs fails its test, and does not hold up the others for ever.
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (pid, (sender, ended)) = (rustix::process::Pid::from_child(&child), std::sync::mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = ended.recv_timeout(Duration::from_mins(20)).unwrap_or_else(|_| {
            let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            panic!("{command:?} did not end in twenty minutes")
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}

/// A run in the background, killed if a test fails before it ends.
pub struct Running(pub Child);

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn wait(mut self) -> Option<i32> {
        eventually("the run to end", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
pub fn eventually<T>(awaited: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_mins(5);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {awaited}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// The result of the scenario with this name.
pub fn result<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["results"].as_array().unwrap().iter().find(|result| result["name"] == name).unwrap()
}

/// Says that a test lacks a program, which in CI is a failure.
pub fn skip(needed: &str) {
    let skipped = format!("skipped {}: it needs {needed}", std::thread::current().name().unwrap());
    assert!(std::env::var_os("KUBECOMPAT_FAIL_ON_SKIP").is_none(), "{skipped}");
    // Past the harness, which would swallow it.
    std::io::stderr().write_all(format!("{skipped}\n").as_bytes()).unwrap();
}
