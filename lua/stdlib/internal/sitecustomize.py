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
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def _side_of(real_path: str) -> str:
    """The checkout that holds the path, of this run or an earlier one, or "". The cache may lie in the working tree."""
    if real_path.startswith(_CHECKOUTS + os.sep):
        return os.path.join(_CHECKOUTS, real_path[len(_CHECKOUTS) + 1 :].split(os.sep)[0])
    return _WORKING_TREE if (real_path + os.sep).startswith(_WORKING_TREE + os.sep) else ""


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
    if side in ("", _REAL_OWN) or _is_installed(real) or (real + os.sep).startswith(tuple(_shared_folders)):
        return ""
    return _REAL_OWN + real[len(side) :]


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _source_on_another_side(distribution: str) -> str:
    """`pip install .` leaves a copy of one side's package where all sides find it, with a note of where it is from."""
    note = _read(os.path.join(distribution, "direct_url.json"))
    if '"dir_info"' not in note or '"editable":true' in note.replace(" ", ""):
        return ""
    import json
    from urllib.parse import unquote, urlparse

    source: str = unquote(urlparse(json.loads(note)["url"]).path)
    own = _own_counterpart(source)
    # A folder that this side lacks is not tracked, and so is no part of the change.
    return source if own and os.path.exists(own) else ""


def _copies_in(packages: str) -> "dict[str, str]":
    """For each top-level name in a folder of packages that was copied from another side, where it came from."""
    if packages not in _copies:
        found = _copies[packages] = {}
        for entry in os.listdir(packages):
            source = _source_on_another_side(os.path.join(packages, entry)) if entry.endswith(".dist-info") else ""
            for line in _read(os.path.join(packages, entry, "RECORD")).splitlines() if source else []:
                found[line.split(",")[0].split("/")[0].split(".")[0]] = source
    return _copies[packages]


def _refuse_copy(name: str, spec: "machinery.ModuleSpec") -> None:
    packages = os.path.dirname(spec.origin or "")
    if spec.submodule_search_locations:
        packages = os.path.dirname(packages)
    source = _copies_in(packages).get(name) if os.path.basename(packages) in _PACKAGE_FOLDERS else None
    if source:
        raise RuntimeError(
            "tare: %s was installed from %s, so every side would run that code; install it with `pip install -e`"
            % (name, source)
        )


def _held_to_side(name: str, spec: "machinery.ModuleSpec") -> "machinery.ModuleSpec":
    if not spec.has_location or not spec.origin:
        return spec
    if "." not in name:
        _refuse_copy(name, spec)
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
        # tare has warned of an entry of PYTHONPATH that this side lacks, such as a folder of dependencies.
        if own and not os.path.exists(own) and entry in os.environ.get("PYTHONPATH", "").split(os.pathsep):
            _shared_folders.append(os.path.realpath(entry) + os.sep)
            own = ""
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


_REAL_OWN = os.path.realpath(_OWN)
_WORKING_TREE = os.path.realpath(os.environ.get("TARE_WORKING_TREE", ""))
_CHECKOUTS = os.path.realpath(os.environ.get("TARE_CHECKOUTS", ""))

_real_folders: "dict[str, str]" = {}
_copies: "dict[str, dict[str, str]]" = {}
_shared_folders = [os.path.realpath(os.path.dirname(os.__file__)) + os.sep]

if _OWN:
    _put_own_folders_first()
    sys.meta_path.insert(0, _Finder)
_run_hidden_sitecustomize()
