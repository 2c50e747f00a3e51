from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorscope as fs
from factorscope.errors import DataError
from tests.read.helpers import rows

ROWS = [(1, 10, 4.5), (1, 20, 3.0), (2, 20, 0.0), (3, 30, 2.0)]
FORMS = {
    "plain": lambda frame: frame,
    "pivot": lambda frame: frame.pivot(index="user", columns="item", values="rating"),
    "pivot_table": lambda frame: frame.pivot_table(index="user", columns="item"),
    "categories": lambda frame: frame.astype("category"),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "floats": lambda frame: frame.astype("float32"),
    "objects": lambda frame: frame.astype(object),
    "numbered columns": lambda frame: frame.set_axis(range(3), axis=1),
    "odd index": lambda frame: frame.set_axis(list("zzab")),
    "ids in the index": lambda frame: frame.set_index(["user", "item"]),
    "ids in both": lambda frame: frame.set_index("user", drop=False),
    "series": lambda frame: frame.set_index(["user", "item"])["rating"],
}


@pytest.fixture
def tiny():
    return pd.DataFrame(ROWS, columns=["user", "item", "rating"])


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_frame(tiny, form):
    source = FORMS[form](tiny)
    before = source.copy()
    assert rows(fs.load(source)) == ROWS
    assert source.equals(before)


def test_a_frame_is_not_aliased(tiny):
    source = tiny.astype({"user": "int32", "item": "int32", "rating": "float32"}).assign(time=10**9)
    ratings = fs.load(source)
    for array in (ratings.events.users, ratings.events.items, ratings.events.values, ratings.events.times):
        assert not any(np.shares_memory(array, source[name].to_numpy()) for name in source)


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        ([1, "a", 2.0, "1"], ["1", "a", "2", "1"]),
        (["1", "2", "3", "4"], ["1", "2", "3", "4"]),
        ([UUID(int=n) for n in range(4)], [str(UUID(int=n)) for n in range(4)]),
        (np.arange(4, dtype=np.uint64) + 2**63, [str(2**63 + n) for n in range(4)]),
    ],
)
def test_ids_of_other_types_are_text(tiny, users, expected):
    assert fs.load(tiny.assign(user=users)).to_frame()["user"].tolist() == expected


def test_floats_too_large_to_be_ids(tiny):
    with pytest.raises(DataError, match=r"row 1: .*lost digits"):
        fs.load(tiny.assign(user=tiny["user"] * 1e18))


@pytest.mark.parametrize("time", [pd.Timestamp("2023-12-31 09:00", tz="Asia/Tokyo"), pd.Period("2023-12-31")])
def test_times(tiny, time):
    assert set(fs.load(tiny.assign(time=time)).events.times) == {1703980800}


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csr_array, sparse.csc_matrix])
def test_a_stored_zero_is_a_rating(tiny, form):
    matrix = form((tiny["rating"].to_numpy(np.float32), (tiny["user"], tiny["item"])))
    ratings = fs.load(matrix)
    assert sorted(rows(ratings)) == ROWS
    assert matrix.nnz == 4
    assert not np.shares_memory(ratings.events.values, matrix.data)


@pytest.mark.parametrize("source", [pd.DataFrame(), sparse.csr_array((3, 3)), np.ones((3, 3)), None])
def test_nothing_to_read(source):
    with pytest.raises(DataError, match=r"is empty|cannot be read"):
        fs.load(source)
