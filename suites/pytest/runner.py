"""Lists a project's tests that use pytest-benchmark, or runs one of them with short rounds.

Usage: runner.py [--method FILE::TEST] PYTEST_ARGUMENT...
"""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import statistics
import sys
from typing import Any, Callable, Iterator

import tare_benchmark

# tare repeats the trial, so one needs only enough rounds for a steady median.
SHORT_ROUNDS = [
    "--benchmark-only",
    "--benchmark-enable",
    "--benchmark-min-rounds=3",
    "--benchmark-min-time=0.0005",
    "--benchmark-max-time=" + ("0.3" if "TARE_PROFILE" in os.environ else "0.1"),
    "--benchmark-timer=tare_benchmark.clock",
]
# A project's own options may switch these plug-ins on, and either would spoil the timing.
SWITCHED_OFF = {"xdist": "--numprocesses=0", "pytest_cov": "--no-cov"}
NO_TESTS_RAN = 5


def name_of(item: Any) -> str:
    return os.path.relpath(str(item.fspath)) + "::" + str(item.nodeid).partition("::")[2]


def benchmarks_in_source(nodes: list[ast.stmt], prefix: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from benchmarks_in_source(node.body, f"{prefix}::{node.name}")
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            if any(argument.arg == "benchmark" for argument in node.args.args):
                yield f"{prefix}::{node.name}"


class Lister:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.root = ""

    def pytest_sessionstart(self, session: Any) -> None:
        self.root = str(session.config.rootdir)

    def pytest_collectreport(self, report: Any) -> None:
        """A file that skips itself, as when its library no longer imports, must not look as if it had no benchmarks."""
        path = os.path.join(self.root, report.nodeid)
        if report.skipped and os.path.isfile(path):
            with open(path, "rb") as file:
                self.names += benchmarks_in_source(ast.parse(file.read()).body, os.path.relpath(path))

    def pytest_collection_finish(self, session: Any) -> None:
        self.names += [name_of(item) for item in session.items if "benchmark" in getattr(item, "fixturenames", ())]


def as_method(timer: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: tare_benchmark.measured(lambda: timer(*arguments, **keywords))


def timer_precision(timer: Callable[[], float]) -> float:
    """The timer's smallest step. pytest-benchmark's own search for it takes a second, which each trial would pay."""
    steps: list[float] = []
    previous = timer()
    while len(steps) < 20:
        now = timer()
        if now > previous:
            steps.append(now - previous)
        previous = now
    return min(steps)


class Runner:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fixture: Any = None
        self.has_failed = False
        self.is_file_skipped = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self.is_file_skipped = True
            tare_benchmark.report(skip=report.longrepr[2])

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if name_of(item) == self.name]

    def pytest_runtest_setup(self) -> None:
        module: Any = importlib.import_module("pytest_benchmark.fixture")
        module.compute_timer_precision = timer_precision
        fixture_class = module.BenchmarkFixture
        fixture_class.__call__ = self.noting_fixture(as_method(fixture_class.__call__))
        fixture_class.pedantic = self.noting_fixture(as_method(fixture_class.pedantic))

    def noting_fixture(self, timer: Callable[..., Any]) -> Callable[..., Any]:
        def noted(fixture: Any, /, *arguments: Any, **keywords: Any) -> Any:
            self.fixture = fixture
            return timer(fixture, *arguments, **keywords)

        return noted

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.has_failed:
            return  # What goes wrong afterwards only follows from that.
        self.has_failed = report.failed
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is expected to fail"
            tare_benchmark.report(skip=reason)
        elif report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            tare_benchmark.report(error=crash.message.splitlines()[0] if crash else f"its {report.when} failed")
        elif report.when == "call" and getattr(self.fixture, "stats", None):
            seconds = statistics.median(self.fixture.stats.stats.data)
            tare_benchmark.report(name="time", value=seconds, unit="s", better="lower")
        elif report.when == "call":
            tare_benchmark.report(skip="it asks for the fixture `benchmark`, but does not call it")


def main() -> int:
    if not importlib.util.find_spec("pytest_benchmark"):
        sys.exit(f"{sys.executable} lacks pytest-benchmark; install it, or name another `interpreter`")
    sys.path.insert(0, os.getcwd())  # `python -m pytest` does the same.
    sys.path.append(os.path.abspath("src"))  # It comes last, for a project that is not installed.
    pytest = importlib.import_module("pytest")
    # pytest-benchmark finds its timer again by this name, and the module was started as `__main__`.
    tare_benchmark.clock.__module__ = "tare_benchmark"
    flags = [flag for module, flag in SWITCHED_OFF.items() if importlib.util.find_spec(module)]
    flags += ["-q", "-p", "no:cacheprovider", *SHORT_ROUNDS]
    if sys.argv[1:2] != ["--method"]:
        lister = Lister()
        code = pytest.main([*flags, "--collect-only", "-q", *sys.argv[1:]], plugins=[lister])
        if code not in (0, NO_TESTS_RAN):
            return int(code)
        print("\n" + json.dumps(lister.names))
        return 0
    name = sys.argv[2]
    runner = Runner(name)
    code = pytest.main([*flags, name.partition("::")[0], *sys.argv[3:]], plugins=[runner])
    if runner.is_file_skipped:
        return 0
    if code == NO_TESTS_RAN:
        tare_benchmark.report(error="there is no such benchmark")
    return int(code)


if __name__ == "__main__":
    sys.exit(main())
