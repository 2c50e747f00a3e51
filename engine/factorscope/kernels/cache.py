"""What can be known of the kernels' compiling and their disk cache without importing numba or numpy."""

import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

_HERE = Path(__file__).parent

# numba's cache watches only a kernel's own file. This digest, put in the name of each cache entry, makes an
# edit to a file that kernels share count too.
_SHARED = ("compiler.py", "intrinsics.py", "simd.py", "heap.py", "rng.py")
DIGEST = f"{zlib.crc32(b''.join((_HERE / name).read_bytes() for name in _SHARED)):08x}"


class Preparation:
    """What `compiler` reports of its work, for those who must not import it."""

    seconds = 0.0  # spent on importing numba, compiling, and reading the cache
    listeners: list[Callable[[], object]] = []  # noqa: RUF012


def is_empty() -> bool:
    """Whether it seems that no top-N list was ever made with this version. A wrong guess costs only time."""
    entry = f"scoring.best_items_{DIGEST}-*.py{sys.version_info.major}{sys.version_info.minor}*.nbi"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return not any(Path(chosen).glob(f"kernels_*/{entry}"))
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "numba"  # noqa: PTH111
    return not any((_HERE / "__pycache__").glob(entry)) and not any(user_cache.glob(f"kernels_*/{entry}"))
