"""Writes whole files or none."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from lsqsym.errors import LsqError

Content = str | bytes | Iterable[bytes]


def check_extension(path: Path | None, content: str, *suffixes: str) -> None:
    """A file must hold what its name promises."""
    if path and path.suffix and path.suffix.lower() not in (*suffixes, ".txt"):
        raise LsqError(f"{path.name} would hold {content}. Name it {path.with_suffix(suffixes[0]).name}.")


def write_files(files: Mapping[Path, Content]) -> None:
    """They appear only once all of them are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            target = path
            if path.is_file() or not path.exists():  # A pipe or a device must not be replaced.
                target = drafts[path] = path.resolve().with_name(f".{path.name}.{os.getpid()}.part")
            if path.is_file():
                target.touch(0o600)
                shutil.copymode(path, target)
            with target.open("wb") as file:
                file.writelines(pieces_of(content, "utf-8"))
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise LsqError(f"Cannot write {path}: {error.strerror}. Choose another place for it.") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def pieces_of(content: Content, encoding: str) -> Iterable[bytes]:
    if isinstance(content, str):
        return [content.encode(encoding, "backslashreplace")]
    return [content] if isinstance(content, bytes) else content
