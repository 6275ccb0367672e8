"""The side of a Python class that runs in its own interpreter: it lists the methods, or runs one.

Classes import this file as `tare_benchmark`. It needs Python 3.8 and nothing else.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import glob
import importlib
import inspect
import json
import math
import os
import resource
import runpy
import statistics
import struct
import sys
import time
import traceback
from typing import Any, Callable, Dict, Iterator, Mapping, Sequence

Report = Dict[str, Any]

BUILT_IN = ("wall_time", "user_time", "system_time", "peak_memory", "method_time")
FRAMEWORKS = ("builtins", "tensorflow", "unittest", "absl", __name__)
HOOKS = ("setup", "teardown")
METRIC_KEYS = ("name", "value", "min_value", "max_value", "unit", "better", "step")
BATCH_SECONDS = 0.005  # long enough that reading the clock is lost in it
FIGURES = {  # report_benchmark's argument: the metric, its unit and its direction
    "wall_time": ("reported_time", "s", "lower"),
    "cpu_time": ("cpu_time", "s", "lower"),
    "throughput": ("throughput", "MB/s", "higher"),
    "iters": ("iters", None, None),
}

_IS_IN_DUET = "TARE_DUET" in os.environ
_reports: list[Report] = []


class Benchmark:
    """A base class with tf.test.Benchmark's report_benchmark. It works without its __init__."""

    def __init__(self, **_: Any) -> None:
        pass

    def report_benchmark(
        self,
        iters: int | None = None,
        cpu_time: float | None = None,
        wall_time: float | None = None,
        throughput: float | None = None,
        extras: Mapping[str, Any] | None = None,
        name: str | None = None,
        metrics: Sequence[Mapping[str, Any]] | None = None,
        step: float | None = None,
    ) -> None:
        """Times are seconds. A metric is {name, value}, with any of min_value, max_value, unit, better and step.

        A list of values is a series, and may have a list of steps. `step` is for all that has none of its own.
        """
        for metric in metrics or ():
            if "name" not in metric or "value" not in metric:
                raise TypeError("each metric needs a name and a value")
            for key in metric:
                if key not in METRIC_KEYS:  # a misspelt bound would be a check that never fails
                    raise TypeError(f"a metric has the unknown key {key!r}; its keys are {', '.join(METRIC_KEYS)}")
        given = {"iters": iters, "cpu_time": cpu_time, "wall_time": wall_time, "throughput": throughput}
        figures = {key: _as_list(figure) or figure for key, figure in given.items()}  # The caller may reuse a list.
        copies = [point for metric in metrics or () for point in _points(metric)]
        _reports.append({**figures, "name": name, "extras": dict(extras or {}), "metrics": copies, "step": step})

    def time(self, name: str, action: Callable[[], Any], seconds: float = 0.1) -> float:
        """Reports the time of one call of `action`: the median over batches, whose size is found first."""
        if not isinstance(name, str) or not callable(action):
            raise TypeError("self.time takes a name and a function")
        _time_calls(action, 1)  # The first call may compile, or fill a cache.
        calls = 1
        batches: list[float] = []
        while sum(batches) <= seconds:
            batches.append(_time_calls(action, calls))
            if batches[-1] < BATCH_SECONDS / 2:  # It is too short to trust, and so were those before it.
                calls = math.ceil(calls * min(BATCH_SECONDS / max(batches[-1], 1e-9), 10))
                batches = []
        median = statistics.median(batches) / calls
        _reports.append({"extras": {}, "metrics": [{"name": name, "value": median, "unit": "s", "better": "lower"}]})
        return median


def _wait_for_accelerator(returned: Any) -> None:
    """A call returns once its kernels are queued. JAX can wait only for a result, so the action must return it."""
    torch = sys.modules.get("torch")
    for backend in (getattr(torch, name, None) for name in ("cuda", "xpu")):
        if backend and backend.is_initialized():
            backend.synchronize()
    if "jax" in sys.modules:
        sys.modules["jax"].block_until_ready(returned)


def _time_calls(action: Callable[[], Any], calls: int) -> float:
    returned = None
    start = clock()
    for _ in range(calls):
        returned = action()
    _wait_for_accelerator(returned)
    seconds = clock() - start
    if inspect.iscoroutine(returned) or inspect.isgenerator(returned):
        raise TypeError("self.time was given a coroutine or a generator, so calling it ran nothing")
    return seconds


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """The fields of a protobuf message. Every 64-bit field of the messages read here is a double."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 == 0:
            value, at = _varint(data, at)
            yield tag >> 3, value
            continue
        length, at = _varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
        if at + length > len(data):
            raise ValueError("it is cut short")
        yield tag >> 3, struct.unpack_from("<d", data, at)[0] if tag & 7 == 1 else data[at : at + length]
        at += length


def _read_entry(data: bytes) -> Report:
    """A BenchmarkEntry of TensorFlow's test_log.proto. A zero is absent, so an empty wrapper is a bound of 0."""
    report: Report = {"extras": {}, "metrics": []}
    for number, value in _fields(data):
        if number == 1:
            report["name"] = value.decode().partition(".")[2]
        elif 2 <= number <= 5:
            report[("iters", "cpu_time", "wall_time", "throughput")[number - 2]] = value
        elif number == 6:
            pair = dict(_fields(value))
            choice = dict(_fields(pair.get(2, b"")))
            report["extras"][pair[1].decode()] = choice[2].decode() if 2 in choice else choice.get(1, 0.0)
        elif number == 7:
            given = dict(_fields(value))
            keys = {3: "min_value", 4: "max_value"}
            bounds = {key: dict(_fields(given[field])).get(1, 0.0) for field, key in keys.items() if field in given}
            report["metrics"].append({"name": given[1].decode(), "value": given.get(2, 0.0), **bounds})
    return report


def _read_entries(data: bytes) -> list[Report]:
    try:
        return [_read_entry(entry) for number, entry in _fields(data) if number == 1]
    except (ValueError, LookupError, TypeError, AttributeError) as cause:  # the last two: a field of another type
        raise ValueError(f"a protobuf file of tf.test.Benchmark is damaged: {cause!r}") from None


def _as_list(value: Any) -> list[Any] | None:
    """A list, a tuple, or an array or tensor of one dimension; else None."""
    is_list = isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) == 1
    return list(value) if is_list else None


def _points(metric: Mapping[str, Any]) -> list[Report]:
    """A copy of the metric for each of its values."""
    values = _as_list(metric["value"])
    if values is None:
        return [dict(metric)]
    steps = [None] * len(values) if metric.get("step") is None else _as_list(metric["step"])
    if not values or steps is None or len(steps) != len(values):
        raise ValueError(f"the series {metric['name']!r} needs values, and as many steps if it has any")
    return [{**metric, "value": value, "step": step} for value, step in zip(values, steps)]


def _records(report: Report) -> Iterator[Report]:
    common = {} if report.get("step") is None else {"step": float(report["step"])}
    for key, (name, unit, better) in FIGURES.items():
        if report.get(key) is not None:
            for value in _as_list(report[key]) or [report[key]]:
                yield {"name": name, "value": float(value), "unit": unit, "better": better, **common}
    for metric in report["metrics"]:
        numbers = {"value": metric["value"], "min": metric.get("min_value"), "max": metric.get("max_value")}
        numbers["step"] = metric.get("step")
        record = {key: float(number) for key, number in numbers.items() if number is not None or key == "value"}
        yield {"name": metric["name"], "unit": metric.get("unit"), "better": metric.get("better"), **common, **record}
    for name, value in report["extras"].items():
        if hasattr(value, "__float__"):
            yield {"name": name, "value": float(value), **common}
        else:
            yield {"name": name, "text": str(value)}


def _send(record: Report) -> None:
    if "TARE_METRICS" not in os.environ:  # It is run by hand, as under a debugger.
        print(json.dumps(record))
        return
    with open(os.environ["TARE_METRICS"], "a", encoding="utf-8") as file:
        print(json.dumps(record), file=file)


def _check_series(records: Sequence[Report]) -> None:
    """tare checks only the mean of a metric that a trial reports several times."""
    for record in records if len(records) > 1 else ():
        low, high = record.get("min", -math.inf), record.get("max", math.inf)
        if ("min" in record or "max" in record) and not low <= record["value"] <= high:
            _send({"error": f"{record['name']} was once {record['value']}, outside its bounds of {low} to {high}"})
            return


def _send_reports(method: str, prefix: str) -> None:
    """Reports under several names are child cases."""
    for path in sorted(glob.glob(glob.escape(prefix) + "*")):
        with open(path, "rb") as file:
            _reports.extend(_read_entries(file.read()))
    names = {report.get("name") or method for report in _reports}
    series: dict[tuple[str | None, str], list[Report]] = collections.defaultdict(list)
    for report in _reports:
        child = report.get("name") if len(names) > 1 and report.get("name") != method else None
        for record in _records(report):
            name = "reported_" + record["name"] if record["name"] in BUILT_IN else record["name"]
            _send({**record, "name": name, "case": child})
            series[child, name].append(record)
    for records in series.values():
        _check_series(records)


def _load(name: str) -> type:
    module, _, attribute = name.rpartition(":" if ":" in name else ".")
    if module.endswith(".py"):
        module = module[:-3].replace("/", ".").lstrip(".")
    found = getattr(importlib.import_module(module), attribute) if module else None
    if not isinstance(found, type):
        raise TypeError(f"{name} is no class; name one as package.module.Class")
    return found


def _package_versions() -> dict[str, str]:
    """Of all that is installed. The folders' names have them, and importlib.metadata would read a file for each."""
    versions: dict[str, str] = {}
    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*-*.*-info")):
            name, version = os.path.splitext(os.path.basename(path))[0].split("-")[:2]
            versions.setdefault(name.lower(), version)
    return dict(sorted(versions.items()))


def _methods(cls: type) -> list[str]:
    inherited = {name for base in cls.__mro__ if base.__module__.split(".")[0] in FRAMEWORKS for name in vars(base)}
    if getattr(cls, "time", None) is not Benchmark.time:  # The class has a method of its own by that name.
        inherited.discard("time")
    names = (name for name in dir(cls) if not name.startswith("_") and name not in inherited and name not in HOOKS)
    return sorted(name for name in names if inspect.isroutine(getattr(cls, name)))


def _call(function: Callable[..., Any], offered: Mapping[str, Any], for_kwargs: Mapping[str, Any]) -> Callable[[], Any]:
    """Binds the arguments that a function names. One annotated as str, int or float is converted to that."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments = {**for_kwargs, **arguments}
        elif name in offered:
            annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
            convert = {"str": str, "int": int, "float": float}.get(annotation) if isinstance(annotation, str) else None
            if convert is int and isinstance(offered[name], float) and not offered[name].is_integer():
                raise TypeError(f"{name} is annotated as int, but is {offered[name]}")
            arguments[name] = convert(offered[name]) if convert else offered[name]
    return lambda: function(**arguments)


def _is_success(ending: SystemExit) -> bool:
    return ending.code in (None, 0)


class _Marks:
    """Tells the probe, or valgrind, where the method begins and ends. It must exist before the class opens any file."""

    def __init__(self) -> None:
        self.file = os.environ.pop("TARE_MARKS_FILE", None)
        if self.file:
            with open(self.file, "w", encoding="utf-8") as file:
                file.write(str(os.getpid()))
        self.socket: int | None = None
        # A wrapper may have closed the socket. The probe then measures the whole command, and says so.
        with contextlib.suppress(KeyError, OSError):
            number = int(os.environ.pop("TARE_MARKS_SOCKET"))
            os.set_inheritable(number, False)
            self.socket = number

    def mark(self) -> None:
        if self.socket is not None:
            children = resource.getrusage(resource.RUSAGE_CHILDREN)
            os.write(self.socket, b"%d %d" % (os.getpid(), (children.ru_utime + children.ru_stime) * 1e9))
            os.read(self.socket, 1)
        if self.file:
            os.ctermid()  # Callgrind is told to write its counts at this call, which does no harm.


_marks = _Marks()


class Observer:
    """What a suite may put around a method. Its script has a subclass of the same name."""

    allows_exit = True

    def __init__(self, options: Mapping[str, Any], output_dir: str) -> None:
        self.options, self.output_dir = options, output_dir

    def arguments(self, standard: dict[str, Any]) -> dict[str, Any]:
        """The keywords that a constructor gets unasked."""
        return standard

    def begin(self) -> None:
        pass

    def end(self, reports: Sequence[Report]) -> None:
        """The method's own report comes first."""


@contextlib.contextmanager
def _torch_profiler() -> Iterator[None]:
    """Writes a trace of the operators and kernels, if the profiler `torch` has asked for one."""
    path = os.environ.pop("TARE_TORCH_TRACE", None)
    if not path:
        yield
        return
    torch = importlib.import_module("torch")
    with torch.profiler.profile() as profiler, torch.profiler.record_function("[outside operators]"):
        yield
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    profiler.export_chrome_trace(path)


def _call_method(action: Callable[[], Any], observer: Observer) -> Any:
    """The profiler py-spy knows the method's samples by this function's name."""
    try:
        return action()
    except SystemExit as ending:  # a method may wrap a program's main function
        if not _is_success(ending):
            raise
        if not observer.allows_exit:
            raise RuntimeError("the method called sys.exit") from ending
        return None


def _run(cls: type, method: str, arguments: Mapping[str, Any], context: Mapping[str, Any], observer: Observer) -> None:
    given = {key: context[key] for key in ("params", "vars", "data", "repos", "output_dir", "trial")}
    offered = {**given, **context["vars"], **context["params"]}
    root_data_dir = context["vars"].get("root_data_dir", "")
    tpu = os.environ.get("TPU_NAME")
    standard = observer.arguments({"output_dir": context["output_dir"], "root_data_dir": root_data_dir, "tpu": tpu})
    standard.update(arguments)
    instance = _call(cls, {**offered, **standard}, standard)()
    for key, value in given.items():
        if hasattr(instance, "__dict__") and not hasattr(instance, key):
            setattr(instance, key, value)
    prefix = os.environ["TEST_REPORT_FILE_PREFIX"] = os.path.join(observer.output_dir, "proto_")
    setup, teardown = (_call(getattr(instance, name, lambda: None), offered, context["params"]) for name in HOOKS)
    action = _call(getattr(instance, method), offered, context["params"])
    try:
        setup()
        observer.begin()
        with _torch_profiler():
            _marks.mark()
            start = time.perf_counter()
            returned = _call_method(action, observer)
            seconds = time.perf_counter() - start
            _marks.mark()
        if inspect.iscoroutine(returned) or inspect.isgenerator(returned):
            raise TypeError(f"{method} is a coroutine or a generator, so calling it ran nothing")
    finally:
        try:
            teardown()
        finally:
            _send_reports(method, prefix)
            observer.end(sorted(_reports, key=lambda report: (report.get("name") or method) != method))
    _send({"name": "method_time", "value": seconds, "unit": "s", "better": "lower"})


def clock() -> float:
    """Seconds for timing a loop. In a duet they are CPU time, which leaves out the other side's turns."""
    if not _IS_IN_DUET:
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measured(action: Callable[[], Any]) -> Any:
    """For other suites' scripts: calls `action` as the trial's method, which duets and profilers look at."""
    with _torch_profiler():
        _marks.mark()
        try:
            return _call_method(lambda: action(), Observer({}, ""))
        finally:
            _marks.mark()


def report(**record: Any) -> None:
    """For the same scripts: sends one record of a metric, an error or a skip."""
    _send(record)


def _run_script() -> None:
    """`--script FILE WORD...` runs the script of another suite."""
    del sys.argv[:2]
    del sys.path[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


def main() -> None:
    if sys.argv[1:2] == ["--script"]:
        return _run_script()
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    for flag in ("--path", "--late-path"):
        parser.add_argument(flag, action="append", default=[])
    for flag in ("--method", "--arguments", "--context", "--observer", "--options"):
        parser.add_argument(flag)
    flags = parser.parse_args()
    del sys.argv[1:]  # a class may parse flags of its own
    sys.path[:] = flags.path + sys.path[1:] + flags.late_path
    sys.dont_write_bytecode |= not flags.method
    try:
        if flags.method:
            context = json.loads(flags.context)
            os.makedirs(context["output_dir"], exist_ok=True)
            kind = runpy.run_path(flags.observer)["Observer"] if flags.observer else Observer
            observer = kind(json.loads(flags.options or "{}"), context["output_dir"])
            _run(_load(flags.name), flags.method, json.loads(flags.arguments), context, observer)
        else:
            print("\n" + json.dumps(_methods(_load(flags.name))), flush=True)
            print("\npackages: " + json.dumps(_package_versions()), flush=True)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and not _is_success(error):
            raise
        reason = "sys.exit(0) was called outside the method" if isinstance(error, SystemExit) else error
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        if flags.method:
            _send({"error": f"{type(error).__name__}: {reason}"[:500]})
        sys.exit(1)


if __name__ in ("__main__", "__mp_main__"):  # the second is a child of multiprocessing
    sys.modules["tare_benchmark"] = sys.modules[__name__]
if __name__ == "__main__":
    main()
