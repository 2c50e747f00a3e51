"""The most that is read. ml-32m, for scale, is 32 million rows in 0.9 GB."""

from factorscope.errors import TooLargeError

BYTES = 8_000_000_000  # of a file, once unpacked
WHOLE_BYTES = 500_000_000  # of what has to be held whole: a workbook, unpacked, or a JSON array
LINE_BYTES = 2_000_000
ROWS = 300_000_000
PACKING = 150  # unpacked over packed size; real tables reach about 10
_ALWAYS_FINE = 50_000_000


def check_size(name: str, unpacked: int, packed: int, most: int | None = None) -> None:
    if unpacked > (most := most or BYTES):
        raise TooLargeError(f"{name} holds more than {most / 1e9:g} GB, the limit. Open a sample of its users.")
    if unpacked > max(PACKING * packed, _ALWAYS_FINE):
        raise TooLargeError(
            f"{name} unpacks to more than {PACKING} times its size, the limit. If you trust it, unpack it first."
        )


def check_rows(name: str, rows: int) -> None:
    if rows > ROWS:
        raise TooLargeError(f"{name} has more than {ROWS:,} rows, the limit. Open a sample of its users.")
