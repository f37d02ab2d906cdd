"""A command's `--out` folder: it replaces its own earlier results there, and nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.replay.files import replacing_in

_OWNER = ".written-by"


class OutFolder:
    """Make it before the work starts, so that a refusal comes at once."""

    def __init__(self, path: Path, command: str, names: Sequence[str], force: bool = False) -> None:
        self.path, self._names, self._owner = path, names, f"shillwatch {command}\n".encode()
        if path.exists() and not path.is_dir():
            raise UserError(f"{path} is not a folder. Choose another --out")
        owner = path / _OWNER
        if force or (owner.is_file() and owner.read_bytes() == self._owner):
            return
        for name in names:
            if (path / name).exists():
                raise UserError(
                    f"{path / name} exists and is no result of `shillwatch {command}`. "
                    "Choose another --out, or add --force"
                )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a folder to write all the files to. They move in only if the block succeeds."""
        with replacing_in(self.path, self._names) as scratch:
            yield scratch
            (self.path / _OWNER).write_bytes(self._owner)
