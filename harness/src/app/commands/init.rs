//! `init`: sets a repository up with a matrix and a workflow that pass as they are.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::{run, schema};
use crate::app::cli::Cli;
use crate::app::options::Sources;
use crate::gate::source::discovery;
use crate::host::files;
use crate::input;
use crate::input::paths::relative_name;
use crate::input::project::Project;
use crate::model::error::{Context, Error, Result};
use crate::model::releases::RELEASES;
use crate::model::version::{K8s, Minor};
use crate::model::{constraint, list, pattern};
use crate::plan::versions;
use crate::report::Exit;
use crate::report::style::{self, PLAIN, paint};

/// No account on GitHub can have this name, so nobody can put an action of their own there.
const NO_REPOSITORY: &str = "__OWNER__/kubecompat";
const WORKFLOW: &str = ".github/workflows/kubecompat.yml";
const FIRST_SCENARIO: &str = "first-deployment";

#[derive(clap::Args)]
pub struct Arguments {
    /// The charts or kustomizations to gate [default: those in the usual places]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The matrix's versions [default: the newest three that every source has and the charts admit]
    #[arg(long, value_name = "VERSIONS")]
    k8s: Vec<String>,
    /// Where the workflow gets kubecompat and its action from. It cannot run until this is given
    #[arg(long, value_name = "OWNER/NAME", value_parser = repository)]
    repository: Option<String>,
    /// Also write and record a first scenario. A repository with no charts always gets one
    #[arg(long)]
    scenario: bool,
    #[command(flatten)]
    sources: Sources,
}

fn repository(text: &str) -> Result<String, &'static str> {
    let is_valid = pattern(r"^[A-Za-z0-9][\w-]*/[\w.-]+$").is_match(text);
    is_valid.then(|| text.to_owned()).ok_or("write a GitHub repository, as OWNER/NAME")
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let root = std::env::current_dir().context("find the working directory")?;
    if let Some(missing) = arguments.paths.iter().find(|path| !path.exists()) {
        return Err(Error::input(format!("{} does not exist", missing.display())));
    }
    let mut paths = if arguments.paths.is_empty() {
        discovery::usual_charts(&root)
    } else {
        arguments.paths.iter().map(|path| root.join(path)).collect()
    };
    if paths.is_empty() {
        // Where Kubebuilder and the Operator SDK keep an operator's manifests.
        paths.extend(Some(root.join("config/default")).filter(|folder| folder.join("kustomization.yaml").is_file()));
    }
    let versions = arguments.versions(&root, &paths)?;
    let matrix = matrix_file(&root, &paths, &versions);
    let template = if paths.is_empty() {
        include_str!("../../../templates/scenarios.yml")
    } else {
        include_str!("../../../templates/gate.yml")
    };
    let workflow = template.replace("@v0.0.0", concat!("@v", env!("CARGO_PKG_VERSION")));
    let scenarios = relative_name(
        &root,
        &if root.join("matrix.toml").exists() {
            Project::find(&root)?.matrix.scenarios
        } else {
            root.join(home(&root)).join("scenarios")
        },
    );
    let scenario = include_str!("../../../templates/scenario.yaml")
        .replace("../../", &"../".repeat(scenarios.split('/').count() + 1));
    let scenario_file = format!("{scenarios}/{FIRST_SCENARIO}/scenario.yaml");
    let wanted = [
        ("matrix.toml", matrix.as_str()),
        (&scenario_file, &scenario),
        (WORKFLOW, &workflow),
        (".kubecompat/scenario.schema.json", &schema::File::Scenario.text()),
        (".kubecompat/matrix.schema.json", &schema::File::Matrix.text()),
    ];
    let wants_a_scenario = arguments.scenario || paths.is_empty();
    for (name, content) in wanted.into_iter().filter(|(name, _)| wants_a_scenario || *name != scenario_file) {
        let is_new = !root.join(name).exists();
        if is_new {
            files::write(&root.join(name), content)?;
        }
        style::print(paint(PLAIN, format!("{} {name}\n", if is_new { "wrote" } else { "kept" })));
    }
    name_the_repository(&root, arguments.repository.as_deref())?;
    if discovery::is_chart(&root) {
        keep_out_of_the_package(&root)?;
    }
    if !wants_a_scenario {
        style::print(
            "\nCommit these files. `kubecompat gate` checks the charts, and the workflow reviews each pull request.\n",
        );
        return Ok(Exit::Held);
    }
    // Snapshots come from real servers only, so the first scenario passes once it has been recorded.
    let is_recorded = Project::find(&root)?.matrix.snapshots.join(FIRST_SCENARIO).exists();
    let words = ["kubecompat", FIRST_SCENARIO].into_iter().chain((!is_recorded).then_some("--update"));
    let mut recording = Cli::try_parse_from(words).context("record the first scenario")?.run;
    recording.clusters.sources = arguments.sources.clone();
    let exit = run::main(&recording)?;
    let next = if paths.is_empty() {
        "`kubecompat` runs the scenarios"
    } else {
        "`kubecompat gate` checks the charts, and `kubecompat` runs the scenarios"
    };
    style::print(if exit == Exit::Held {
        format!("\nCommit these files. {next}.\n")
    } else {
        "\nRecord the first scenario with `kubecompat --update` once that is fixed.\n".to_owned()
    });
    Ok(exit)
}

impl Arguments {
    fn versions(&self, root: &Path, paths: &[PathBuf]) -> Result<Vec<K8s>> {
        if !self.k8s.is_empty() {
            return versions::select(&Project::find(root)?.matrix, &self.k8s);
        }
        let charts = paths.iter().filter(|path| discovery::is_chart(path)).map(|path| input::chart::read(path, path));
        let claims: Vec<String> =
            charts.collect::<Result<Vec<_>>>()?.into_iter().filter_map(|chart| chart.kube_version).collect();
        let everywhere: Vec<Minor> =
            RELEASES.iter().filter(|release| release.conda().is_some()).map(|release| release.minor).collect();
        let admitted: Vec<Minor> = everywhere
            .iter()
            .copied()
            .filter(|minor| claims.is_empty() || claims.iter().any(|claim| constraint::admits(claim, *minor)))
            .collect();
        let minors = if admitted.is_empty() { everywhere } else { admitted };
        Ok(minors[minors.len().saturating_sub(3)..].iter().copied().map(K8s::from).collect())
    }
}

/// In a chart's own directory, whatever is not ignored is shipped with it.
fn home(root: &Path) -> &'static str {
    if discovery::is_chart(root) { "kubecompat/" } else { "" }
}

fn matrix_file(root: &Path, paths: &[PathBuf], versions: &[K8s]) -> String {
    let mut text = format!(
        "#:schema .kubecompat/matrix.schema.json\nk8s = [{}]\n",
        list(versions.iter().map(|k8s| format!("\"{k8s}\"")))
    );
    if !home(root).is_empty() {
        text += &format!("scenarios = \"{0}scenarios\"\nsnapshots = \"{0}snapshots\"\n", home(root));
    }
    for path in paths {
        let name = Some(relative_name(root, path)).filter(|name| !name.is_empty()).unwrap_or_else(|| ".".to_owned());
        text += &format!("\n[[gate.chart]]\npath = {}\n", serde_json::Value::from(name));
        if discovery::is_chart(path) {
            text += "# set = { \"auth.key\" = \"dummy\" }  # values that the chart requires\n";
        }
    }
    text
}

fn name_the_repository(root: &Path, repository: Option<&str>) -> Result<()> {
    let workflow = input::source::read(&root.join(WORKFLOW))?;
    match repository {
        _ if !workflow.text.contains(NO_REPOSITORY) => {}
        Some(repository) => files::write(&workflow.path, workflow.text.replace(NO_REPOSITORY, repository))?,
        None => style::print(
            "the workflow cannot run yet: say where kubecompat comes from, with `kubecompat init --repository OWNER/NAME`\n",
        ),
    }
    Ok(())
}

fn keep_out_of_the_package(root: &Path) -> Result<()> {
    let file = root.join(".helmignore");
    let mut text = if file.exists() { input::source::read(&file)?.text.clone() } else { String::new() };
    if !text.contains("/.kubecompat/") {
        text += "\n/matrix.toml\n/kubecompat/\n/.kubecompat/\n/.github/\n";
        files::write(&file, text)?;
        style::print("added these to .helmignore\n");
    }
    Ok(())
}
