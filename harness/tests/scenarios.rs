//! The project's own scenarios, on an old version and the newest. `KUBECOMPAT_K8S=all` runs them all.

fn main() -> std::process::ExitCode {
    kubecompat::Suite::new(env!("CARGO_MANIFEST_DIR")).k8s("1.23,1.34").run()
}
