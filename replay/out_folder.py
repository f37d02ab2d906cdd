"""A command's `--out` folder: it replaces its own earlier results there, and nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.replay.files import replacing_in

_OWNER = ".written-by"  # the command, and then the files that it wrote, one a line
_NEWER_THAN_THE_LIST = {"scores.parquet"}


class OutFolder:
    """Make it before the work starts, so that a refusal comes at once."""

    def __init__(self, path: Path, command: str, names: Sequence[str], force: bool = False) -> None:
        self.path, self._names, self._command = path, names, f"shillwatch {command}"
        if path.exists() and not path.is_dir():
            raise UserError(f"{path} is not a folder. Choose another --out")
        own = set(names) if force else self._own_files()
        for name in names:
            if name not in own and (path / name).exists():
                raise UserError(
                    f"{path / name} exists and is no result of `{self._command}`. "
                    "Choose another --out, or add --force"
                )

    def _own_files(self) -> set[str]:
        owner = self.path / _OWNER
        lines = owner.read_text(errors="replace").splitlines() if owner.is_file() else []
        if lines[:1] != [self._command]:
            return set()
        return set(lines[1:]) or set(self._names) - _NEWER_THAN_THE_LIST  # 0.1.0 kept no list

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a folder to write all the files to. They move in only if the block succeeds."""
        with replacing_in(self.path, self._names) as scratch:
            yield scratch
            (self.path / _OWNER).write_text("\n".join([self._command, *self._names, ""]))
