//! The project's own scenarios, on the oldest version, the newest and one between. `KUBECOMPAT_K8S=all` runs them all.

fn main() -> std::process::ExitCode {
    kubecompat::Suite::new(env!("CARGO_MANIFEST_DIR")).k8s("1.17,1.23,1.34").run()
}
