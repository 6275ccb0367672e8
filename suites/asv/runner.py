"""Lists the benchmarks of an asv suite, or runs one of them as asv would, but in a few short rounds.

Usage: runner.py FOLDER [--method NAME CACHE_FOLDER]
"""

from __future__ import annotations

import collections
import fcntl
import hashlib
import importlib
import inspect
import itertools
import json
import os
import pickle
import pkgutil
import re
import resource
import statistics
import subprocess
import sys
import textwrap
import time
import timeit
import traceback
from types import ModuleType
from typing import Any, Callable, Iterator, Sequence

import tare_benchmark

KINDS = ("timeraw", "time", "track", "mem", "peakmem")
CAMEL_CASE = {"timeraw": "Timeraw", "time": "Time", "track": "Track", "mem": "Mem", "peakmem": "PeakMem"}
ROUND_SECONDS = 0.01
TRIAL_SECONDS = 0.3 if "TARE_PROFILE" in os.environ else 0.1
RAW_TIMER = "import sys, timeit; print('\\n' + repr(timeit.timeit(sys.argv[1], sys.argv[2], number=1)))"


class Benchmark:
    """One function or method. Its settings are looked for on itself, then on its class, and then on its module."""

    def __init__(self, name: str, kind: str, function: Callable[..., Any], owners: Sequence[Any]) -> None:
        self.function, self.kind, self.owners = function, kind, [function, *owners]
        self.name = str(getattr(function, "benchmark_name", name))

    def setting(self, name: str, default: Any = None) -> Any:
        return next((getattr(owner, name) for owner in self.owners if getattr(owner, name, None) is not None), default)

    def hooks(self, name: str) -> list[Callable[..., Any]]:
        """From the innermost out. Letter case does not matter, so that unittest's setUp counts."""
        found = (getattr(owner, member) for owner in self.owners for member in dir(owner) if member.lower() == name)
        return [hook for hook in found if callable(hook)]

    def cases(self) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """Each combination of the parameters, under its name. A single parameter's values need no outer list."""
        axes = list(self.setting("params", []))
        if axes and not isinstance(axes[0], (list, tuple)):
            axes = [axes]
        seen: collections.Counter[str] = collections.Counter()
        for values in itertools.product(*axes):
            words = ", ".join(re.sub(r" at 0x[0-9a-f]+>", ">", repr(value)) for value in values)
            name = f"{self.name}({' '.join(words.split())})" if axes else self.name
            seen[name] += 1
            yield name if seen[name] == 1 else f"{name} ({seen[name]})", values


def kind_of(name: str) -> str | None:
    return next((kind for kind in KINDS if re.match(f"{kind}_.|{CAMEL_CASE[kind]}[A-Z_].", name)), None)


def modules_under(module: ModuleType, wanted: str | None) -> Iterator[ModuleType]:
    """With a benchmark's name, only the modules on the way to it are imported."""
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), module.__name__ + "."):
        if wanted is None or wanted.startswith(found.name.partition(".")[2] + "."):
            yield from modules_under(importlib.import_module(found.name), wanted)


def benchmarks_in(module: ModuleType) -> Iterator[Benchmark]:
    prefix = module.__name__.partition(".")[2]
    prefix += "." if prefix else ""
    for name, member in list(vars(module).items()):
        kind = kind_of(name)
        if inspect.isfunction(member) and kind:
            yield Benchmark(prefix + name, kind, member, [module])
        if name.startswith("_") or not inspect.isclass(member) or inspect.isabstract(member):
            continue
        for method, _ in inspect.getmembers(member, inspect.isroutine):
            kind = kind_of(method)
            if kind:
                instance = member()
                yield Benchmark(f"{prefix}{name}.{method}", kind, getattr(instance, method), [instance, module])


def all_cases(package: ModuleType, wanted: str | None) -> Iterator[tuple[str, Benchmark, tuple[Any, ...]]]:
    for module in modules_under(package, wanted):
        for benchmark in benchmarks_in(module):
            for name, values in benchmark.cases():
                yield name, benchmark, values


def fill_cache(setup_cache: Callable[[], Any]) -> None:
    """It runs in a process of its own, so that nothing of it is in the trial's memory."""
    if os.fork() == 0:
        try:
            with open("cache.part", "wb") as file:
                pickle.dump(setup_cache(), file)
            os.rename("cache.part", "cache.pickle")
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(0)
    os.wait()
    if not os.path.exists("cache.pickle"):
        raise RuntimeError("setup_cache failed")


def enter_cache(benchmark: Benchmark, caches: str) -> list[Any]:
    """Enters the folder that setup_cache has filled, and gives what it returned as a first argument, if anything."""
    setup_cache = benchmark.setting("setup_cache")
    key = f"{setup_cache.__module__}.{setup_cache.__qualname__}" if setup_cache else ""
    folder = os.path.join(caches, hashlib.sha256(key.encode()).hexdigest()[:16])
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    if not setup_cache:
        return []
    with open("cache.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists("cache.pickle"):
            fill_cache(setup_cache)
    with open("cache.pickle", "rb") as file:
        cached = pickle.load(file)
    return [] if cached is None else [cached]


class Trial:
    def __init__(self, benchmark: Benchmark, arguments: Sequence[Any]) -> None:
        self.benchmark, self.arguments = benchmark, arguments
        self.setups, self.teardowns = benchmark.hooks("setup")[::-1], benchmark.hooks("teardown")

    def call_all(self, hooks: Sequence[Callable[..., Any]]) -> None:
        for hook in hooks:
            hook(*self.arguments)

    def call(self) -> Any:
        return self.benchmark.function(*self.arguments)

    def time_round(self, number: int) -> float:
        function, arguments = self.benchmark.function, self.arguments
        statement: Any = (lambda: function(*arguments)) if arguments else function
        timer = timeit.Timer(statement, timer=self.benchmark.setting("timer", tare_benchmark.clock))
        return float(tare_benchmark.measured(lambda: timer.timeit(number)))

    def time(self) -> float:
        """Each round after the first has a set-up of its own, as under asv. A round that is too short only warms up."""
        fixed_number = int(self.benchmark.setting("number", 0))
        number, times, start = fixed_number or 1, [], time.perf_counter()
        while True:
            seconds = self.time_round(number)
            if fixed_number or seconds >= ROUND_SECONDS / 2:
                times.append(seconds / number)
            else:
                number = int(number * min(ROUND_SECONDS / max(seconds, 1e-9), 1000)) + 1
            if times and time.perf_counter() - start > TRIAL_SECONDS:
                return statistics.median(times)
            self.call_all(self.teardowns)
            self.call_all(self.setups)

    def time_raw(self) -> float:
        code = self.call()
        statement, setup = (code, "") if isinstance(code, str) else code
        words = [sys.executable, "-c", RAW_TIMER, textwrap.dedent(statement), textwrap.dedent(setup)]
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *project_folders()]))
        done = subprocess.run(words, stdout=subprocess.PIPE, check=True, env={**os.environ, "PYTHONPATH": paths})
        return float(done.stdout.split()[-1])

    def measure(self) -> dict[str, Any]:
        kind = self.benchmark.kind
        if kind in ("time", "timeraw"):
            return {"name": "time", "value": self.time() if kind == "time" else self.time_raw(), "unit": "s"}
        result = self.call()
        if kind == "track":
            unit = self.benchmark.setting("unit")
            unit = {"seconds": "s", "bytes": "B", "unit": None}.get(unit, unit)
            return {"name": "value", "value": float(result), "unit": unit}
        if kind == "peakmem":
            return {"name": "peakmem", "value": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, "unit": "B"}
        return {"name": "mem", "value": size_of(result), "unit": "B"}


def size_of(thing: Any) -> int:
    """What a shallow copy adds, which leaves out all that the object shares with the rest of the program."""
    asizeof = importlib.import_module("pympler.asizeof").asizeof
    return int(asizeof([thing, importlib.import_module("copy").copy(thing)]) - asizeof([thing, thing]))


def is_marked_to_skip(benchmark: Benchmark, values: tuple[Any, ...]) -> bool:
    return bool(getattr(benchmark.function, "skip_benchmark", False)) or values in benchmark.setting("skip_params", [])


def run(benchmark: Benchmark, values: tuple[Any, ...], caches: str) -> None:
    if is_marked_to_skip(benchmark, values):
        return tare_benchmark.report(skip="it is marked to be skipped")
    trial = Trial(benchmark, [*enter_cache(benchmark, caches), *values])
    try:
        trial.call_all(trial.setups)
    except NotImplementedError as reason:
        return tare_benchmark.report(skip=str(reason) or "its setup raised NotImplementedError")
    try:
        tare_benchmark.report(**trial.measure(), better="lower")
    except NotImplementedError as reason:
        if type(reason).__name__ != "SkipNotImplemented":
            raise
        tare_benchmark.report(skip=str(reason) or "it raised SkipNotImplemented")
    finally:
        trial.call_all(trial.teardowns)


def project_folders(root: str = os.getcwd()) -> list[str]:
    """asv installs the project for each commit. Here each side imports it from where it stands."""
    return [folder for folder in (root, os.path.join(root, "src")) if os.path.isdir(folder)]


def main() -> None:
    parent, name = os.path.split(os.path.abspath(sys.argv[1]))
    sys.path[:0] = [parent, *project_folders()]
    if len(sys.argv) == 2:
        print("\n" + json.dumps([case[0] for case in all_cases(importlib.import_module(name), None)]))
        return
    wanted, caches = sys.argv[3:]
    try:
        package = importlib.import_module(name)
        # A benchmark may give itself a name that does not tell its module.
        for found, benchmark, values in itertools.chain(all_cases(package, wanted), all_cases(package, None)):
            if found == wanted:
                return run(benchmark, values, caches)
        raise LookupError("there is no such benchmark")
    except Exception as error:
        tare_benchmark.report(error=f"{type(error).__name__}: {error}"[:500])
        raise


if __name__ == "__main__":
    main()
