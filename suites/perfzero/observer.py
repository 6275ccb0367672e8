"""What PerfZero does around a method, inside its process: the output folder, the process log and the profiler."""

from __future__ import annotations

import datetime
import importlib
import itertools
import json
import os
import sys
import threading
import time
from typing import Any, Mapping, Sequence

import tare_benchmark

A_YEAR = 365 * 86400
SHORTEST_WINDOW = 0.1  # seconds; in less, this thread's own work would pass for the method's


def _memory() -> dict[str, int]:
    with open("/proc/self/status", encoding="utf-8", errors="replace") as file:
        return {line.split(":")[0]: 1024 * int(line.split()[1]) for line in file if line.startswith("Vm")}


def _plain(value: Any) -> float | str:
    return float(value) if hasattr(value, "__float__") else str(value)


class Observer(tare_benchmark.Observer):
    """Leaves what the summary needs in perfzero.json, from the start, since the method may crash."""

    allows_exit = False

    def __init__(self, options: Mapping[str, Any], output_dir: str) -> None:
        self.began, self.notes_path = time.time(), os.path.join(output_dir, "perfzero.json")
        name = str(options.get("execution_id") or datetime.datetime.now().strftime("%Y-%m-%d-%H-%M-%S-%f"))
        for number in itertools.count(1):  # a fixed id must not make trials share a folder
            folder = os.path.join(options["output"], name + (f"-{number}" if number > 1 else ""))
            try:
                os.makedirs(folder)
                break
            except FileExistsError:
                continue
        super().__init__(options, os.path.abspath(folder))
        self.notes: dict[str, Any] = {"execution_id": name, "folder": self.output_dir, "timestamp": self.began}
        self.stop, self.threads = threading.Event(), [threading.Thread(target=self._track, daemon=True)]
        self._save()

    def _save(self) -> None:
        with open(self.notes_path, "w", encoding="utf-8") as file:
            json.dump(self.notes, file, default=_plain)

    def arguments(self, standard: dict[str, Any]) -> dict[str, Any]:
        scratch = self.options.get("scratch_url")
        own = f"{scratch.rstrip('/')}/{os.path.basename(self.output_dir)}" if scratch else self.output_dir
        return {} if self.options.get("bare") else {**standard, "output_dir": own}

    def _track(self) -> None:
        with open(os.path.join(self.output_dir, "process_info.log"), "w", encoding="utf-8", buffering=1) as log:
            start = then = time.monotonic()
            used, is_last = time.process_time(), False
            while not is_last:
                is_last = self.stop.wait(1)
                now, memory = time.monotonic(), _memory()
                share = 100 * (time.process_time() - used) / max(now - then, SHORTEST_WINDOW)
                then, used = now, time.process_time()
                sample = {"time": now - start, "rss": memory["VmRSS"], "vms": memory["VmSize"], "cpu_percent": share}
                print(json.dumps(sample), file=log)
                self.notes.update(max_vms=memory["VmPeak"], max_cpu=max(share, self.notes.get("max_cpu", 0)))

    def _profile(self, profiler: Any) -> None:
        start = time.monotonic()
        for begin, *end in self.options["profile"]:
            if self.stop.wait(start + begin - time.monotonic()):
                return
            profiler.start(os.path.join(self.output_dir, "profiler_data"))
            self.stop.wait(start + (end[0] if end else begin + A_YEAR) - time.monotonic())
            profiler.stop()

    def begin(self) -> None:
        if self.options.get("profile"):
            profiler = importlib.import_module("tensorflow").profiler.experimental
            self.threads.append(threading.Thread(target=self._profile, args=(profiler,), daemon=True))
        framework = sys.modules.get("tensorflow")
        self.notes["versions"] = [getattr(framework, name, "") for name in ("__version__", "__git_version__")]
        self.notes.update(timestamp=time.time(), initialization=time.time() - self.began)
        self._save()
        for thread in self.threads:
            thread.start()

    def end(self, reports: Sequence[Mapping[str, Any]]) -> None:
        self.stop.set()
        for thread in self.threads:
            if thread.is_alive():
                thread.join()
        self.notes["execution"] = time.time() - self.notes["timestamp"]
        for report in reports[:1]:
            self.notes["report"] = {**report, "extras": {key: _plain(item) for key, item in report["extras"].items()}}
        self._save()
