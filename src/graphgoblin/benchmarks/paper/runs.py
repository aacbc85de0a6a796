"""Make each run of a plan once, for all the experiments that need it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from graphgoblin.benchmarks import datasets, runner
from graphgoblin.benchmarks.paper.plan import NETWORKS, Schedule
from graphgoblin.benchmarks.paper.studies import STUDIES, measure_and_study
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.benchmarks.results import Measurement, Results, code_fingerprint, fingerprint
from graphgoblin.errors import InputError
from graphgoblin.runtime.extra import require_torch
from graphgoblin.runtime.progress import listening, report

_PROTOCOL = Protocol()


@dataclass(frozen=True)
class Outcomes:
    plan: Schedule
    results: dict[tuple[str, str], list[Measurement]]
    """By graph and method: a result for each seed, or no entry while any is missing."""
    missing: int
    """The number of runs still to make."""
    foreign: int
    """The number of runs that another version of the package made."""


def make(plan: Schedule, methods: Collection[str], stored: Results) -> None:
    """Make the runs of `methods` that `stored` lacks."""
    if unknown := [method for method in methods if method not in plan.seeds]:
        raise InputError(
            f"These experiments have no method '{unknown[0]}'. "
            f"Choose from: {', '.join(plan.seeds)}."
        )
    wanted = [(path, run) for path, run in _runs(plan) if run["method"] in methods]
    waiting = [(path, run) for path, run in wanted if stored.get(run) is None]
    for method in {run["method"] for _, run in waiting}.intersection(NETWORKS):
        require_torch(f"The method '{method}'")
    done = len(wanted) - len(waiting)
    for path, runs in groupby(waiting, itemgetter(0)):
        benchmark = datasets.read(path)
        if (benchmark.classes < 0).all():
            raise InputError(f"{benchmark.name} has no label to score. Leave it out.")
        for _, run in runs:
            method, seed, done = run["method"], run["seed"], done + 1
            report(f"run {done} of {len(wanted)}: {method} on {benchmark.name}, seed {seed}")
            measure = measure_and_study if method in STUDIES else runner.measure
            with listening(None):
                stored.add(run, measure(method, _PROTOCOL.split(benchmark, seed), seed))


def gather(plan: Schedule, stored: Results) -> Outcomes:
    results: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
    missing = foreign = 0
    for _, run in _runs(plan):
        if (result := stored.get(run)) is None:
            missing += 1
        else:
            results[run["graph"], run["method"]].append(result)
            foreign += stored.code(run) != run["code"]
    whole = {key: each for key, each in results.items() if len(each) == plan.seeds[key[1]]}
    return Outcomes(plan, whole, missing, foreign)


def _runs(plan: Schedule) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Described as `bench` describes them, so that its results serve here too."""
    common = {"code": code_fingerprint(), **asdict(_PROTOCOL)}
    for path in plan.paths:
        graph = {"graph": path.stem, "data": fingerprint([path]), **common}
        for method in plan.methods(path.stem):
            for seed in range(plan.seeds[method]):
                yield path, {**graph, "method": method, "seed": seed}
