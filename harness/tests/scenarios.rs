//! The project's own scenarios, on its whole matrix.

fn main() -> std::process::ExitCode {
    kubecompat::Suite::new(env!("CARGO_MANIFEST_DIR")).run()
}
