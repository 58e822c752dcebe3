"""Replace several files together, so that a full disk or Ctrl-C changes all of them or none."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def stage_files(contents: Mapping[Path, bytes], root: Path) -> Iterator[dict[Path, Path]]:
    """Write each content to a temporary file, and yield those by destination.

    Renaming them takes milliseconds and needs no space, so Ctrl-C is ignored meanwhile.
    """
    with TemporaryDirectory(dir=root, prefix=".sgdtail-") as directory:
        temporary = {path: Path(directory, str(number)) for number, path in enumerate(contents)}
        for path, content in contents.items():
            temporary[path].write_bytes(content)
        handlers = {
            number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            yield temporary
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


def move_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.move(target)
