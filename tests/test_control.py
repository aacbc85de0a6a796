"""Threads, forks, Ctrl-C and compiling: none of them may change a result or hang a run."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.operators import ranges
from graphgoblin.runtime import threads

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
FORKS = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def arguments(size, columns=12):
    example = synthetic.planted(size, columns=columns, class_count=3)
    labels = {node: "abc"[example.classes[node]] for node in range(min(size // 8, 900))}
    return example.graph.adjacency, labels, example.features


SMALL = arguments(400)


@pytest.mark.parametrize(("method", "size"), [("auto", 9000), ("goblin", 1500)])
def test_any_number_of_threads_gives_the_same_bits(method, size):
    task = arguments(size, 140)  # Enough for products to be cut into several pieces.
    one, *others = (gg.predict(*task, method=method, seed=3, threads=n) for n in (1, 2, 5))
    for other in others:
        assert_array_equal(other.labels, one.labels)
        assert_array_equal(other.probabilities, one.probabilities)


def test_one_thread_starts_no_other(monkeypatch):
    monkeypatch.setattr(threads, "ThreadPoolExecutor", None)
    assert len(gg.predict(*SMALL, threads=1).label_next(3)) == 3


@pytest.mark.parametrize("count", [1, 2, 5])
def test_nested_maps_keep_their_order_and_raise_the_first_error(count):
    def row(first):
        return threads.parallel_map(lambda second: (first, second), range(7))

    def fail(number):
        threads.parallel_map(abs, range(50 * (number == 3)))  # So that a later item fails sooner.
        if number >= 3:
            raise ValueError(number)

    with threads.thread_limit(count):
        pairs = threads.parallel_map(row, range(9))
        with pytest.raises(ValueError, match="3"):
            threads.parallel_map(fail, range(9))
    assert pairs == [[(first, second) for second in range(7)] for first in range(9)]


def test_a_blas_with_a_limit_for_each_thread_is_held_in_all_of_them(monkeypatch):
    class Mkl(threading.local):
        internal_api, user_api, filepath, count = "mkl", "blas", "libmkl_rt.so", 8

        def get_num_threads(self):
            return self.count

        def set_num_threads(self, count):
            self.count = count

        def info(self):
            return {}

    def limit_beside_another_thread(_):
        together.wait(10)
        return mkl.count

    mkl, together, controller = Mkl(), threading.Barrier(2), threads.ThreadpoolController()
    controller.lib_controllers.append(mkl)
    monkeypatch.setattr(threads, "_loaded_blas", lambda _: controller.select(user_api="blas"))
    monkeypatch.setattr(threads, "_settings", threads._ProcessSettings())
    with threads.thread_limit(2):
        assert threads.parallel_map(limit_beside_another_thread, range(2)) == [1, 1]
    assert mkl.count == 8


def test_a_thread_that_waits_for_a_shared_result_lends_its_core():
    once, both = threads.computed_once(), threading.Barrier(2, timeout=60)

    def meet():  # Two items can meet only if the other core is free.
        while threads._cores.get().idle < 1:
            time.sleep(0.001)
        return sorted(threads.parallel_map(lambda _: both.wait(), range(2)))

    with threads.thread_limit(2):
        assert threads.parallel_map(lambda _: once("key", meet), range(2)) == [[0, 1]] * 2


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_calls_from_several_threads_do_not_disturb_each_other():
    def call(seed):
        method = ("auto", "goblin")[seed % 2]
        return gg.predict(*SMALL, method=method, seed=seed, threads=1 + seed % 3).probabilities

    before, expected = blas_threads(), list(map(call, range(4)))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(call, range(4))), expected)
    assert blas_threads() == before


def forked(work):
    """What `work` returns in a forked child. A child that hangs fails the test."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        assert receiver.poll(180), "The child hangs."
        return receiver.recv()
    finally:
        child.kill()


@POSIX
@FORKS
def test_a_forked_child_reads_predicts_and_writes(tmp_path):
    edges = SMALL[0].tocoo()
    np.savetxt(tmp_path / "edges.csv", np.column_stack([edges.row, edges.col]), "%d", ",")

    def work():
        with pytest.raises(gg.InputError, match="no file"):
            gg.predict("absent.csv")
        result = gg.predict(tmp_path / "edges.csv", *SMALL[1:], coverage=0.9, threads=2)
        result.save(path := tmp_path / f"{os.getpid()}.csv")
        return path.read_text()

    assert work() == forked(work)


@POSIX
def test_a_forked_child_may_make_the_first_call():
    script = """
        import multiprocessing, polars, graphgoblin as gg
        edges = polars.read_csv(b"source,target\\na,b\\nb,c\\nc,d").sort("source")
        def work():
            print(*gg.predict(edges, {"a": "x", "d": "y"}).nodes, flush=True)
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join(180)
        child.kill()
        """
    line = [sys.executable, "-c", textwrap.dedent(script)]
    assert subprocess.run(line, capture_output=True, text=True).stdout == "a b c d\n"


@POSIX
@FORKS
def test_a_fork_while_another_thread_holds_locks(monkeypatch):
    expected, idle = gg.predict(*SMALL).probabilities, blas_threads()
    inside, forking, done = (threading.Event() for _ in range(3))
    parent, measure = os.getpid(), ranges.hop_distances

    def stall(*arguments):  # Inside a cached property, with BLAS limited.
        if os.getpid() == parent and not inside.is_set():
            with global_compiler_lock:
                inside.set()
                forking.wait(0.5)  # Never set: a fork must wait for the compiler.
            done.wait()
        return measure(*arguments)

    monkeypatch.setattr(ranges, "hop_distances", stall)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(gg.predict, *SMALL)
        try:
            assert inside.wait(120)
            in_child = forked(lambda: (gg.predict(*SMALL).probabilities, _compiler_is_free()))
            assert forked(blas_threads) == idle
        finally:
            done.set()
    assert in_child[1]
    assert_array_equal([in_child[0], other.result().probabilities], [expected, expected])


def _compiler_is_free():
    with global_compiler_lock:
        return True


@pytest.mark.parametrize("wrappers", [0, 1, 2])
def test_ctrl_c_reaches_python_while_threads_still_work(wrappers):
    release, finished, interrupt = threading.Event(), [], KeyboardInterrupt()
    for _ in range(wrappers):  # As it comes out of a kernel.
        cause, interrupt = interrupt, SystemError()
        interrupt.__cause__ = cause

    def item(number):
        if number == 0:
            raise interrupt
        finished.append(release.wait(60))

    with pytest.raises(KeyboardInterrupt), threads.thread_limit(2):
        threads.parallel_map(item, range(50))
    assert not finished
    release.set()


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with Ctrl-C ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@POSIX
@pytest.mark.parametrize("for_a_cache", [False, True])
def test_ctrl_c_reaches_a_caller_that_waits_for_another_thread(for_a_cache, ctrl_c):
    started, release, finished = threading.Event(), threading.Event(), []
    once = threads.computed_once()

    def stall():
        started.set()
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)
        finished.append(release.wait(60))

    def item(number):
        if number or (started.wait(60) and for_a_cache):
            once("key", stall)

    with pytest.raises(KeyboardInterrupt), threads.thread_limit(2):
        threads.parallel_map(item, range(2))
    assert not finished
    release.set()


def test_an_item_that_outlives_ctrl_c_starts_no_more_work():
    started, release, ended, inner = threading.Event(), threading.Event(), threading.Event(), []

    def item(number):
        if number == 0:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        release.wait(60)
        try:
            threads.parallel_map(inner.append, range(50))
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt), threads.thread_limit(2):
        threads.parallel_map(item, range(2))
    release.set()
    assert ended.wait(60)
    assert not inner


STALLS = {
    "a kernel on another thread": """
        from graphgoblin.runtime.threads import parallel_map
        methods.METHODS["auto"] = lambda *_: parallel_map(stall, range(2))
        """,
    "a callback from C": """
        methods.METHODS["auto"] = lambda *_: (ctypes.CFUNCTYPE(None)(stall)(), sleep())
        """,
    "writing": """
        writing.write_table = lambda table, path: (path.write_text("node,"), stall())
        """,
}


@POSIX
@pytest.mark.parametrize(
    ("place", "name"), [*((place, "SIGINT") for place in STALLS), ("writing", "SIGTERM")]
)
def test_a_signal_ends_the_command_quietly_and_leaves_no_file(tmp_path, place, name):
    (tmp_path / "edges.csv").write_text("from,to\na,b\nb,c\nc,d\n")
    (tmp_path / "labels.csv").write_text("id,label\na,x\nd,y\n")
    (tmp_path / "out.csv").write_text("earlier")
    script = f"""
        import ctypes, os, signal, time
        from graphgoblin import __main__, methods
        from graphgoblin.io import writing
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def sleep():
            while True:
                time.sleep(0.01)
        def stall(*_):
            os.write(1, b"!")
            sleep()
        {STALLS[place]}
        __main__.main()
        """
    line = "predict edges.csv --labels labels.csv -o out.csv --threads 2 --json"
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *line.split()],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            assert process.stdout.read(1) == b"!"
            process.send_signal(signal.Signals[name])
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, errors.strip()) == (
        130 if name == "SIGINT" else -signal.SIGTERM,
        b"",
    )
    assert {path.name for path in tmp_path.iterdir()} == {"edges.csv", "labels.csv", "out.csv"}
    assert (tmp_path / "out.csv").read_text() == "earlier"


@POSIX
@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_while_the_command_imports_its_libraries(module):
    script = f"""
        import runpy, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press(event, details):
            if event == "import" and details[0] == "{module}":
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(press)
        runpy.run_module("graphgoblin", run_name="__main__")
        """
    line = [sys.executable, "-c", textwrap.dedent(script), "predict", "edges.csv"]
    done = subprocess.run(line, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["--help", "predict hopsign1.npz --labels labels.csv"])
def test_a_full_disk_behind_standard_output_is_one_clear_error(line):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [sys.executable, "-m", "graphgoblin", *line.split()],
            cwd=Path(__file__).with_name("stored"),
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write the output: No space left")
    assert "Traceback" not in done.stderr


@pytest.fixture
def package(tmp_path):
    """Two kernels that use an instruction from another file, and a way to run them anew."""
    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "instructions.py").write_text(
        "from numba.extending import register_jitable\n@register_jitable\ndef number(): return 1\n"
    )
    (folder / "kernels.py").write_text(
        "from graphgoblin.runtime.compiler import kernel\n"
        "from toy.instructions import number\n"
        "@kernel\ndef first(): return number()\n"
        "@kernel\ndef second(): return 2\n"
    )
    script = (
        "from graphgoblin.report.terminal import showing_progress\n"
        "from graphgoblin.runtime.progress import listening\n"
        "from toy.kernels import first, second\n"
        "with showing_progress(), listening(None): print(first() + second())"
    )

    def run(**variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": "", **variables}
        done = subprocess.run(
            [sys.executable, "-B", "-c", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return int(done.stdout), done.stderr

    return folder, run


def test_only_a_run_that_compiles_says_so(package):
    folder, run = package
    value, said = run()
    assert (value, said.count("Compiling")) == (3, 1)
    assert run() == (3, "")
    source = folder / "instructions.py"
    source.write_text(source.read_text().replace("return 1", "return 5"))
    assert run() == (7, said)


@POSIX
def test_a_read_only_install_works(package):
    folder, run = package
    (blocked := folder / "__pycache__").touch()  # Unlike permissions, this stops root too.
    value, said = run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert value == 3
    assert "set NUMBA_CACHE_DIR" in said
