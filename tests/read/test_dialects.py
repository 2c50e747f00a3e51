"""Random tables, written in random dialects, read back the same."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

import factorscope as fs
from factorscope.errors import FactorscopeError
from tests.read.helpers import rows, zipped

NUMBERS = [1, 2, 7, 30, 1984, 10**6, 1234567890123456789]
CODES = ["007", "7", "0132793040", "034545104X", "NA", "null", "u-12"]
TITLES = ["Matrix, The", "Amélie", '12" Single', "Léon; a tale", "[REC]", "=1+1", "Größe | Maß"]
HEADERS = [("userId", "movieId", "rating", "timestamp"), ("User-ID", "ISBN", "Score", "Date")]
TIMES = [str, lambda seconds: str(seconds * 1000), lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat()]
PACKINGS = [bytes, gzip.compress, lambda content: zipped({"export/mine.txt": content})]


@st.composite
def tables(draw, items):
    users = draw(st.sampled_from([NUMBERS, CODES]))
    pairs = st.tuples(st.sampled_from(users), st.sampled_from(draw(st.sampled_from(items))))
    stars, seconds = st.integers(1, 10).map(lambda halves: halves / 2), st.integers(10**9, 2 * 10**9)
    return [(*pair, draw(stars), draw(seconds)) for pair in draw(st.lists(pairs, min_size=8, max_size=20, unique=True))]


@st.composite
def saved_tables(draw):
    separator = draw(st.sampled_from([",", "\t", ";", "|", " ", "::"]))
    table = draw(tables([NUMBERS, CODES] if separator == "::" else [NUMBERS, CODES, TITLES]))
    mark = draw(st.sampled_from(".,")) if separator == ";" else "."
    spell_time = draw(st.sampled_from(TIMES))
    lines = [[user, item, f"{stars:g}".replace(".", mark), spell_time(time)] for user, item, stars, time in table]
    if header := draw(st.sampled_from([None, *HEADERS])):
        order = draw(st.permutations(range(5)))
        lines = [[*header, "remark"], *([*line, "ok"] for line in lines)]
        lines = [["Exported"]] * draw(st.booleans()) + [[line[place] for place in order] for line in lines]
    lines.insert(draw(st.integers(0, len(lines))), [])
    text, end = io.StringIO(), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    if separator == "::":
        text.write(end.join("::".join(map(str, line)) for line in lines))
    else:
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]))
    return table, draw(st.sampled_from(PACKINGS))(text.getvalue().encode(encoding))


def spelt(table):
    return [(str(user), str(item), *rest) for user, item, *rest in table]


@settings(max_examples=150)
@given(saved=saved_tables())
def test_any_dialect_gives_the_same_ratings(write, saved):
    table, content = saved
    ratings = fs.load(write(content))
    assert ratings.kind == "ratings"
    assert spelt(rows(ratings)) == spelt(table)


@given(saved=saved_tables(), at=st.integers(0, 300), cut=st.integers(0, 30), noise=st.binary(max_size=3))
def test_damage_never_gives_a_traceback(write, saved, at, cut, noise):
    content = saved[1]
    with suppress(FactorscopeError):
        fs.load(write(content[:at] + noise + content[at + cut :]))
