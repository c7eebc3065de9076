//! The `kubecompat` command.

fn main() -> std::process::ExitCode {
    kubecompat::command_line()
}
