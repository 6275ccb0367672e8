"""Holds Python's imports to one side of a comparison between revisions.

An editable install, or any other absolute path, names one checkout, and would give every side that checkout's code.
tare puts this file's folder first in PYTHONPATH, so Python loads it at its start, after the .pth files. It imports as
little as it can, since its time is a part of every trial's.
"""
import os
import sys
from importlib import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OWN = os.environ.get("TARE_SIDE", "")
_ALL = os.environ.get("TARE_ALL_SIDES", "").splitlines()
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def _side_of(real_path: str) -> str:
    """The checkout that holds the path, or "". The cache, and so a checkout, may lie inside the working tree."""
    holders = [top for top in _REAL_TOPS if (real_path + os.sep).startswith(top + os.sep)]
    return max(holders, key=len, default="")


def _is_installed(path: str) -> bool:
    return any(os.sep + name + os.sep in path + os.sep for name in _PACKAGE_FOLDERS)


def _own_counterpart(path: str) -> str:
    """The same path on this side, if it lies on another, and otherwise ""."""
    folder, name = os.path.split(path)
    if folder not in _real_folders:
        _real_folders[folder] = os.path.realpath(folder)
    real = os.path.join(_real_folders[folder], name)
    side = _side_of(real)
    # An environment or an interpreter that is kept in the working tree is a tool, which all sides share.
    if side in ("", _REAL_OWN) or _is_installed(real) or real.startswith(_STANDARD_LIBRARY):
        return ""
    return _REAL_OWN + real[len(side) :]


def _refuse_copy_of_another_side(name: str, origin: str) -> None:
    """`pip install .` leaves a copy of one side's package where all sides find it, with a note of where it came from."""
    if not any(os.path.exists(os.path.join(_OWN, folder, name + end)) for folder in ("", "src") for end in ("", ".py")):
        return
    import json
    from urllib.parse import unquote, urlparse

    packages = origin[: origin.rindex(os.sep + name)]
    for entry in os.listdir(packages):
        note = os.path.join(packages, entry, "direct_url.json")
        if not entry.endswith(".dist-info") or not os.path.exists(note):
            continue
        with open(note, encoding="utf-8") as file:
            about = json.load(file)
        source = os.path.realpath(unquote(urlparse(about["url"]).path))
        if _side_of(source) not in ("", _REAL_OWN) and not about.get("dir_info", {}).get("editable"):
            raise RuntimeError(
                "tare: %s was installed from %s, so every side would run that code; install it with `pip install -e`"
                % (name, source)
            )


def _held_to_side(name: str, spec: "machinery.ModuleSpec") -> "machinery.ModuleSpec":
    if not spec.has_location or not spec.origin:
        return spec
    if "." not in name and os.sep + name in spec.origin and _is_installed(spec.origin):
        _refuse_copy_of_another_side(name, spec.origin)
    own = _own_counterpart(spec.origin)
    if not own:
        return spec
    from importlib.util import spec_from_file_location

    moved = spec_from_file_location(name, own) if os.path.exists(own) else None
    if not moved:
        raise ModuleNotFoundError(
            "tare: this side has no %s, and must not run %s; commit it, or make it in `build`" % (name, spec.origin),
            name=name,
        )
    return moved


class _Finder:
    """Asks the other finders, some of which know an editable install's files by their absolute paths."""

    @classmethod
    def find_spec(cls, name: str, path: "Any" = None, target: "Any" = None) -> "machinery.ModuleSpec | None":
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                return _held_to_side(name, spec)
        return None


def _put_own_folders_first() -> None:
    """The other side's folder stays behind this side's, so that a module which only it has gets the message above."""
    entries = []
    for entry in sys.path:
        own = _own_counterpart(entry) if os.path.isabs(entry) else ""
        entries.extend([own, entry] if own else [entry])
    sys.path[:] = entries


def _run_hidden_sitecustomize() -> None:
    """This file hides any other of its name, which must still run."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = machinery.PathFinder.find_spec("sitecustomize", sys.path)
    if spec and spec.origin:
        with open(spec.origin, "rb") as file:
            exec(compile(file.read(), spec.origin, "exec"), {"__name__": "sitecustomize", "__file__": spec.origin})


_real_folders = {"": os.getcwd()}
_REAL_OWN = os.path.realpath(_OWN)
_REAL_TOPS = [os.path.realpath(top) for top in _ALL]
_STANDARD_LIBRARY = os.path.realpath(os.path.dirname(os.__file__))

if _OWN:
    _put_own_folders_first()
    sys.meta_path.insert(0, _Finder)
_run_hidden_sitecustomize()
