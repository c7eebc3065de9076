"""Sets up each thing that is timed, once: fetches its programs, writes its project and records its snapshots."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import bare
import kind
import projects
import variants
import watch
from commands import Argv, Failure, Sample, environment, run
from sampling import Probe
from tool import ROOT, Tool

Take = Callable[[], Sample]


@dataclass
class Probes:
    tool: Tool
    scratch: Path
    # What a reader of the figures needs to know, in the order in which it came up.
    notes: list[str] = field(default_factory=list)
    _made: dict[str, Probe] = field(default_factory=dict)

    def bare_start(self, k8s: str) -> Probe:
        def set_up() -> Take:
            programs = self.tool.programs(k8s)
            self._note(bare.DESCRIPTION)
            return lambda: bare.measure(programs)

        return self._once(f"a bare start of {k8s}", set_up)

    def empty_kind(self, k8s: str) -> Probe:
        return self._once(f"an empty kind cluster of {k8s}", lambda: self._kind(k8s).measure)

    def apply_on_kind(self, k8s: str) -> Probe:
        def set_up() -> Take:
            cluster, project = self._kind(k8s), self._folder()
            projects.small_scenarios(project, 1)
            apply: Argv = [self.tool.programs(k8s)["kubectl"] / "kubectl", "apply", "-f", project / projects.MANIFEST]
            return lambda: cluster.measure([apply])

        return self._once(f"kubectl apply on kind {k8s}", set_up)

    def helm_on_kind(self, k8s: str, chart: Path, hooks: bool, can_pull: bool) -> Probe:
        def set_up() -> Take:
            cluster, programs = self._kind(k8s), self.tool.programs(k8s)
            if hooks and can_pull and cluster.is_self_built:
                raise Failure("a self-built node cannot pull the images of the chart's hooks: pass --no-images")
            found = variants.find(chart, k8s, programs)
            self._note(f"The gate's baseline installs {len(found.flags)} variants with Helm 3, and waits for no pod.")
            if found.refused:
                self._note(
                    f"It leaves out {len(found.refused)} that do not render or that an empty cluster refuses, which "
                    f"favours it: {', '.join(f'`{name}`' for name in found.refused)}."
                )
            stand_ins = found.hook_images if hooks and not can_pull else set()
            if stand_ins:
                self._note("Its hooks run an image that ends at once, since theirs cannot be pulled. That favours it.")
            helm = programs["helm"] / "helm"
            return lambda: cluster.measure(variants.life_cycles(helm, chart, found, hooks), stand_ins)

        return self._once(f"Helm on kind {k8s}{'' if hooks else ' with --no-hooks'}", set_up)

    def small_scenarios(self, k8s: str, count: int) -> Probe:
        name = f"{count} small scenario{'s' * (count > 1)} on {k8s}"
        return self._once(name, lambda: self._scenarios(k8s, projects.small_scenarios, count))

    def objects(self, k8s: str, count: int) -> Probe:
        return self._once(f"{count} objects on {k8s}", lambda: self._scenarios(k8s, projects.many_objects, count))

    def switches(self, k8s: str, count: int) -> Probe:
        def set_up() -> Take:
            project = self._folder()
            projects.chart_with_switches(project / "chart", count)
            return self._gate(k8s, project, good=(0,))

        return self._once(f"{count} switches on {k8s}", set_up)

    def values(self, k8s: str, count: int) -> Probe:
        def set_up() -> Take:
            project = self._folder()
            projects.chart_with_values(project / "chart", count)
            return self._gate(k8s, project, good=(0,))

        return self._once(f"{count} values on {k8s}", set_up)

    def gate(self, k8s: str, chart: Path, *flags: str) -> Probe:
        # Exit code 1 is a verdict on the chart. A gate that could not finish exits with 2 or 3.
        name = " ".join([f"the gate of {chart.name} on {k8s}", *flags])
        return self._once(name, lambda: self._gate(k8s, self._copy(chart), (0, 1), *flags))

    def released_gate(self, binary: Path, k8s: str, chart: Path) -> Probe:
        def set_up() -> Take:
            argv, project = [binary, *self._gate_command(k8s)[1:]], self._copy(chart)
            return lambda: run(argv, project, good=(0, 1)).sample

        return self._once(f"the gate of {chart.name} by {run([binary, '--version']).stdout.strip()}", set_up)

    def remembered_gate(self, k8s: str, chart: Path) -> Probe:
        def set_up() -> Take:
            argv, project = self._gate_command(k8s), self._copy(chart)
            run(argv, project, good=(0, 1))

            def take() -> Sample:
                again = run(argv, project, environment() | {"KUBECOMPAT_NO_CACHE": "0"}, good=(0, 1))
                if "reused" not in again.stdout:
                    raise Failure("no result was reused")
                return again.sample

            return take

        return self._once(f"{chart.name} again, with remembered results", set_up)

    def first_error(self, k8s: str, chart: Path) -> Probe:
        def set_up() -> Take:
            argv, project = self._gate_command(k8s), self._copy(chart)
            projects.add_fault(project / "chart")
            return lambda: watch.first_error(argv, project)

        return self._once(f"the first error of {chart.name}", set_up)

    def typo(self, k8s: str, chart: Path) -> Probe:
        def set_up() -> Take:
            argv, project = self._gate_command(k8s), self._copy(chart)
            template = project / "chart/templates/controller-deployment.yaml"
            return lambda: watch.error_after_typo(argv, project, template, "minReadySeconds")

        return self._once(f"a typo in {chart.name} under --watch", set_up)

    def small_charts(self, k8s: str, count: int) -> Probe:
        def set_up() -> Take:
            project = self._folder()
            (project / "chart").mkdir()
            for index in range(count):
                run([self.tool.programs(k8s)["helm"] / "helm", "create", f"web{index}"], project / "chart")
            return self._gate(k8s, project, (0, 1))

        return self._once(f"{count} small chart{'s' * (count > 1)} on {k8s}", set_up)

    def rerun(self, versions: list[str]) -> Probe:
        def set_up() -> Take:
            argv, project = self._recorded(",".join(versions), projects.small_scenarios, 1)
            return lambda: watch.measure(argv, project, project / projects.MANIFEST, len(versions))

        return self._once("a rerun under --watch", set_up)

    def whole_matrix(self) -> Probe:
        def set_up() -> Take:
            self.tool.fetch()
            return lambda: run([self.tool.binary, "run", "--fail-on-skip"], ROOT).sample

        return self._once("the whole matrix", set_up)

    def _once(self, name: str, set_up: Callable[[], Take]) -> Probe:
        if name not in self._made:
            self._made[name] = Probe(name, set_up())
        return self._made[name]

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _folder(self) -> Path:
        folder = self.scratch / str(len(list(self.scratch.iterdir())))
        folder.mkdir()
        return folder

    def _kind(self, k8s: str) -> kind.Kind:
        cluster = kind.prepare(self.tool, k8s)
        self._note(f"The kind baselines of {k8s} use {cluster.program.parent.name} and `{cluster.image}`.")
        return cluster

    def _recorded(self, k8s: str, write: Callable[[Path, int], None], count: int) -> tuple[Argv, Path]:
        project = self._folder()
        write(project, count)
        (project / "matrix.toml").write_text(f"k8s = {k8s.split(',')}\n")
        argv: Argv = [self.tool.binary, "run", "--fail-on-skip"]
        run([*argv, "--update"], project)
        return argv, project

    def _scenarios(self, k8s: str, write: Callable[[Path, int], None], count: int) -> Take:
        argv, project = self._recorded(k8s, write, count)
        return lambda: run(argv, project).sample

    def _copy(self, chart: Path) -> Path:
        """A project of its own, so that no configuration around the chart applies."""
        project = self._folder()
        shutil.copytree(chart, project / "chart")
        return project

    def _gate_command(self, k8s: str) -> Argv:
        self.tool.fetch("--k8s", k8s, "--helm", "3,4")
        return [self.tool.binary, "gate", "chart", "--k8s", k8s]

    def _gate(self, k8s: str, project: Path, good: tuple[int, ...], *flags: str) -> Take:
        argv: Argv = [*self._gate_command(k8s), *(flags or ["--fail-on-skip"])]
        return lambda: run(argv, project, good=good, weighs_clusters=True).sample
