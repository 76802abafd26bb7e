"""Where compiled templates and compiled fits are kept between processes."""

import os
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2.bccache import Bucket, BytecodeCache


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (this never raises)
    return Path(home, "lsqsym")


@cache
def runtime_stamp() -> str:
    """A comment that changes with the runtime. Numba renews its machine code only when the file beside it changes."""
    sources = sorted((Path(__file__).parents[1] / "runtime").rglob("*.py"))
    return f"# For the runtime with the digest {sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()}.\n"


class TemplateCache(BytecodeCache):
    """It only saves time, so a folder that cannot be used is no error. zlib's checksum finds a damaged file."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, zlib.error):
            bucket.bytecode_from_string(zlib.decompress((cache_folder() / f"{bucket.key}.template").read_bytes()))

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            (cache_folder() / f"{bucket.key}.template").write_bytes(zlib.compress(bucket.bytecode_to_string(), 1))
