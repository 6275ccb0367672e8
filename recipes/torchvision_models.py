"""The class that pytorch.yaml runs."""

import os
import statistics
import tempfile
import time
from typing import Any

import torch
import torchvision
from tare_benchmark import Benchmark


class Inference(Benchmark):
    def setup(self, model: str, device: str, batch: int) -> None:
        torch.manual_seed(0)
        self.network = torchvision.models.get_model(model, weights=None).eval().to(device)
        self.images = torch.randn(batch, 3, 224, 224, device=device)

    def _call(self, network: Any) -> tuple[Any, float]:
        start = time.perf_counter()
        with torch.no_grad():
            output = network(self.images).cpu()  # which waits for a GPU
        return output, time.perf_counter() - start

    def _report(self, name: str, value: float, unit: str | None = None) -> None:
        self.report_benchmark(metrics=[{"name": name, "value": value, "unit": unit, "better": "lower"}])

    def _report_latency(self, network: Any, steps: int) -> None:
        self._call(network)
        self._report("latency", statistics.median(self._call(network)[1] for _ in range(steps)), "s")

    def eager(self, steps: int) -> None:
        self._report_latency(self.network, steps)

    def compiled(self, steps: int) -> None:
        expected, _ = self._call(self.network)
        with tempfile.TemporaryDirectory() as cache:  # so that every trial compiles from cold
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
            network = torch.compile(self.network)
            output, first_call = self._call(network)
            self._report_latency(network, steps)
        self._report("compile_time", first_call, "s")
        self._report("error", float((output - expected).abs().max() / expected.abs().max()))
