import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import graphgoblin as gg
from graphgoblin import methods, synthetic
from graphgoblin.api.options import checked_settings
from graphgoblin.auto import memory
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Settings
from graphgoblin.options import MachineOptions
from graphgoblin.targets import Classes

EXAMPLE = synthetic.planted(600, columns=100, class_count=3)
ARGUMENTS = EXAMPLE.graph.adjacency, dict(enumerate(EXAMPLE.classes[:90])), EXAMPLE.features
FAMILY = gg.OperatorFamily("Scaled", lambda adjacency, signal, scale: scale * signal, [1.0])


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("8GiB", 8 * 2**30),
        (" 8 gb ", 8 * 10**9),
        ("1.5G", 3 * 2**29),
        ("512MiB", 2**29),
        ("2TB", 2 * 10**12),
        ("4096", 4096),
        ("4096B", 4096),
        (np.int64(2**33), 2**33),
        (4e9, 4 * 10**9),
    ],
)
def test_sizes_are_read_as_people_type_them(typed, size):
    assert checked_settings(MachineOptions(memory=typed)).memory == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"memory": bad}, "such as '8GiB'") for bad in (8, "8", "1,5GB", "-1G", np.nan, "")),
        *(({"threads": bad}, "number of threads") for bad in (0, -1, 1.5, "2")),
        ({"effort": "high"}, "fast, default, thorough"),
        ({"device": "gpu"}, "cpu, cuda"),
        ({"client": "tcp://scheduler:8786"}, r"distributed\.Client"),
        ({"operators": [np.negative]}, "list of `OperatorFamily"),
        ({"operators": [FAMILY, FAMILY]}, "same name"),
        ({"method": "goblin", "operators": [FAMILY]}, "takes no operators"),
        ({"method": "goblin", "effort": "fast"}, "takes no level of effort"),
        ({"method": "goblin", "memory": "1GB"}, "takes no memory limit"),
    ],
)
def test_a_bad_option_is_refused_before_the_input_is_read(options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.predict("absent.csv", **options)


def test_options_reach_the_method(monkeypatch):
    told, auto = [], methods.METHODS["auto"]
    monkeypatch.setitem(methods.METHODS, "auto", lambda *both: told.append(both[1]) or auto(*both))
    gg.predict(*ARGUMENTS, effort="Fast", operators=FAMILY, device="CPU", threads=None)
    assert told == [Settings(effort="fast", operators=(FAMILY,))]


def needed(effort, threads=1):
    task = EXAMPLE.task(np.arange(90))
    return memory.held_bytes(task) + memory.working_bytes(task, effort, threads)


def test_a_limit_takes_threads_away_before_effort():
    limit = needed("default", 2)
    assert limit < needed("default", 3)
    fitted = memory.affordable(EXAMPLE.task(np.arange(90)), Settings(threads=8, memory=limit))
    assert fitted == (Settings(threads=2, memory=limit), ())


def test_a_tight_limit_lowers_the_effort_and_says_so():
    assert needed("fast") < needed("default")
    tight = gg.predict(*ARGUMENTS, threads=1, memory=needed("fast"))
    assert_array_equal(tight.probabilities, gg.predict(*ARGUMENTS, effort="fast").probabilities)
    assert any("so the effort was 'fast'" in note for note in tight.summary()["notes"])
    roomy = gg.predict(*ARGUMENTS, threads=1, memory=needed("default"))
    assert not any("effort" in note for note in roomy.summary()["notes"])


def test_what_cannot_fit_is_refused_before_any_work(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "auto", None)
    with pytest.raises(gg.InputError, match=r"needs about .* limit is 0\.5 MiB\. Leave feature"):
        gg.predict(*ARGUMENTS, memory="512KiB")
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=0))
    with pytest.raises(gg.InputError, match="is free"):
        methods.run("auto", EXAMPLE.task(np.arange(90)), Settings())


def test_ten_million_nodes_are_accepted_in_16_gib_and_not_in_6():
    size, labelled = 10**7, np.arange(10**5)
    adjacency = sparse.csr_array((size, size), dtype=np.float32)
    adjacency.data = adjacency.indices = np.broadcast_to(np.float32(1), 20 * size)
    graph = Graph(adjacency, directed=False)
    vars(graph)["weighted"] = False
    # Sizes without the bytes.
    ends = np.broadcast_to(np.int32(0), 10 * size)
    vars(graph)["edges"] = lambda: (ends, ends, None)
    task = Task.on_graph(graph, None, labelled, Classes(labelled % 10, 10))
    vars(task.table)["features"] = np.broadcast_to(np.float32(0), (size, 64))
    settings = Settings(memory=16 * 2**30)
    assert memory.affordable(task, settings) == (settings, ())
    with pytest.raises(gg.InputError, match="needs about"):
        memory.affordable(task, Settings(memory=6 * 2**30))


def test_memory_follows_the_values_of_sparse_features_and_not_their_columns():
    random = np.random.default_rng(0)
    places = random.integers(200, size=1000), random.integers(2**24, size=1000)
    features = sparse.csr_array((np.ones(1000), places), (200, 2**24))
    task = replace(synthetic.planted(200, class_count=2), features=features).task(np.arange(40))
    methods.run("auto", task, Settings())  # Loading the kernels takes memory too.
    tracemalloc.start()
    try:
        inference = methods.run("auto", task, Settings(memory=2**28))
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
    assert not any("effort" in note for note in inference.notes)
