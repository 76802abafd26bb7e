"""Where compiled templates and compiled fits are kept between processes."""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2.bccache import Bucket, FileSystemBytecodeCache


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (this never raises)
    return Path(home, "lsqsym")


@cache
def runtime_stamp() -> str:
    """A comment that changes with the runtime. Numba renews its machine code only when the file beside it changes."""
    sources = sorted((Path(__file__).parents[1] / "runtime").rglob("*.py"))
    return f"# For the runtime with the digest {sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()}.\n"


class TemplateCache(FileSystemBytecodeCache):
    """It only saves time, so a folder that cannot be used is no error."""

    def __init__(self) -> None:
        super().__init__(str(cache_folder()))

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
