"""sgdtail.json lists the files that runs wrote in a directory. Only those are ever overwritten or removed."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import NamedTuple

from .atomic_write import move_file, stage_files

MANIFEST_NAME = "sgdtail.json"


class Entry(NamedTuple):
    owner: str  # The name of a notebook, or "" for a file that describes them all.
    digest: str


class Manifest:
    """Files are named by their paths inside `root`. A missing or corrupt manifest lists no file."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.entries: dict[str, Entry] = {}
        self.backups: list[Path] = []
        self.failures: list[OSError] = []
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            for name, owner, digest in json.loads((root / MANIFEST_NAME).read_bytes())["files"]:
                is_inside = not Path(name).anchor and ".." not in Path(name).parts
                if is_inside and (root / name).is_file():
                    self.entries[name] = Entry(str(owner), digest)

    def was_edited(self, name: str) -> bool:
        return name in self.entries and not self._has_digest(name, self.entries[name].digest)

    def write_files(self, files: Mapping[str, tuple[str, bytes]], regenerated_owners: Container[str]) -> None:
        """Write `files`, as (owner, content). Remove other unedited files of `regenerated_owners`."""
        obsolete = [
            name
            for name, entry in self.entries.items()
            if entry.owner in regenerated_owners and name not in files
        ]
        new = {name: Entry(owner, _compute_digest(name, content)) for name, (owner, content) in files.items()}
        contents = {self._root / name: content for name, (_, content) in files.items()}
        contents[self._root / MANIFEST_NAME] = _serialize_entries(self.entries | new)  # Reserves disk space.
        with stage_files(contents, self._root) as temporary:
            for name in [*obsolete, *files]:
                try:
                    if name in new:
                        self._back_up_conflicts(name, new[name].digest)
                        move_file(temporary[self._root / name], self._root / name)
                        self.entries[name] = new[name]
                    else:
                        self._remove_file(name)
                except OSError as failure:  # Windows locks a file that is open. The others are still written.
                    self.failures.append(failure)
            temporary[self._root / MANIFEST_NAME].write_bytes(_serialize_entries(self.entries))
            move_file(temporary[self._root / MANIFEST_NAME], self._root / MANIFEST_NAME)

    def _remove_file(self, name: str) -> None:
        if not self.was_edited(name):
            (self._root / name).unlink()
        del self.entries[name]

    def _back_up_conflicts(self, name: str, new_digest: str) -> None:
        """Move to kept/ whatever occupies the path `name` or a parent, unless nothing would be lost."""
        for directory in Path(name).parents:
            if os.path.lexists(self._root / directory) and not (self._root / directory).is_dir():
                self._back_up(directory)
        is_managed = name in self.entries and not self.was_edited(name)
        is_identical = not name.endswith(".ipynb") and self._has_digest(name, new_digest)
        if os.path.lexists(self._root / name) and not (is_managed or is_identical):
            self._back_up(Path(name))

    def _back_up(self, path: Path) -> None:
        first = self._root / "kept" / path
        numbered = (first.with_stem(f"{first.stem} ({number})") for number in itertools.count(2))
        target = next(
            candidate for candidate in itertools.chain([first], numbered) if not os.path.lexists(candidate)
        )
        move_file(self._root / path, target)
        self.backups.append(target)

    def _has_digest(self, name: str, digest: str) -> bool:
        path = self._root / name
        return path.is_file() and _compute_digest(name, path.read_bytes()) == digest


def _serialize_entries(entries: Mapping[str, Entry]) -> bytes:
    lines = ",\n".join(json.dumps([name, *entries[name]]) for name in sorted(entries))
    return f'{{"files": [\n{lines}\n]}}\n'.encode()


def _compute_digest(name: str, content: bytes) -> str:
    """Of a notebook only the cells' sources count, because JupyterLab rewrites any that it opens."""
    if name.endswith(".ipynb"):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            content = json.dumps(["".join(cell["source"]) for cell in json.loads(content)["cells"]]).encode()
    return hashlib.sha256(content).hexdigest()
