import gzip
import subprocess
import sys
import zipfile

import pytest

import factorscope as fs
from factorscope.errors import DataError, TooLargeError
from factorscope.read import limits
from tests.read.helpers import zipped

CAPPED = """
import resource, sys
import factorscope as fs
from factorscope.errors import TooLargeError

resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000, 1_500_000_000))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        fs.load(path)
    except TooLargeError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits and sparse files")
def test_huge_input_is_refused_under_a_cap(tmp_path, write):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.BYTES + 1)
    megabyte = b"1,2,3.5\n" * 125_000
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.csv", megabyte * 60)
    causes = {
        huge: "more than 8 GB",
        write(gzip.compress(b"x" * 10**6) * 3000, "line.gz"): "line of more than 2 MB",
        write(gzip.compress(megabyte) * 3000, "bomb.gz"): "150 times its size",
        tmp_path / "bomb.zip": "150 times its size",
    }
    done = subprocess.run([sys.executable, "-c", CAPPED, *causes], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for cause, message in zip(causes.values(), done.stdout.splitlines(), strict=True):
        assert cause in message


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(TooLargeError, match="more than 2 rows"):
        read("1,1,3\n2,1,3\n3,1,3\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file"),
        (b"user,item,rating\n", "no rows"),
        (b"user,item,rating\n1,2,3\n", "single row"),
        (b"1\n2\n3\n", "one column"),
        (b"1,2,inf\n2,2,3\n", "infinite"),
        (gzip.compress(b"1,2,3\n" * 99)[:-9], "cut-off archive"),
        (zipped({"a.csv": "1,2,3"})[:-9], "cut-off archive"),
        (zipped({"a.csv": "1,2,3", "b.csv": "1,2,3"}), "several tables: a.csv, b.csv"),
        (b"PAR1", "damaged Parquet"),
        (b'{"user": 1, "item": 1}\n{"user": 2,\n', "line 2: this is not one JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(read, content, cause):
    with pytest.raises(DataError, match=cause):
        read(content)


@pytest.mark.parametrize(("name", "cause"), [("", "folder .* has no table"), ("absent.csv", "There is no file")])
def test_paths_with_no_table(tmp_path, name, cause):
    with pytest.raises(DataError, match=cause):
        fs.load(tmp_path / name)
