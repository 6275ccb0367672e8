"""With SCRIPT and MODE, prints the models that a suite skips. Without them, prints what PyTorch's build is."""
import importlib
import json
import os
import sys


def skipped(script: str, mode: str) -> list[str]:
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    module = importlib.import_module(os.path.splitext(os.path.basename(script))[0])
    names = set(getattr(module, "SKIP", ()))
    if mode == "training":
        names.update(getattr(module, "SKIP_TRAIN", ()))
    return sorted(names)


def print_build() -> None:
    torch = importlib.import_module("torch")
    print(f"Torch version: {torch.__version__}")
    if torch.cuda.is_available():
        print(f"CUDNN version: {torch.backends.cudnn.version()}")
        print(f"Number of CUDA devices: {torch.cuda.device_count()}")
        print(f"Device name: {torch.cuda.get_device_name(0)}")
        print(f"Device memory [GB]: {torch.cuda.get_device_properties(0).total_memory / 1e9}")
    config = importlib.import_module("torch._dynamo.config")
    for name in dir(config):
        if not name.startswith("_") and isinstance(getattr(config, name), bool):
            print(f"torch._dynamo.config.{name} = {getattr(config, name)}")


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path[0] = os.getcwd()
    if len(sys.argv) > 1:
        print("\n" + json.dumps(skipped(*sys.argv[1:])))
    else:
        print_build()
