import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from factorscope.dataset.encoding import Encoder
from factorscope.dataset.features import Features
from factorscope.store.members import Reader, Writer


def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "brand": ["a|b", "c", "c", None],
            "tags": ["x|y", "y", None, None],
            "plot": ["A café in Rome", "Rome, Rome, cafe", "?", None],
            "price": pd.array([1, 3, None, None], "Int16"),
            "since": pd.to_datetime(["2020-01-01", None, "2021-01-01", None]),
            "image": [*rng.normal(size=(3, 200)).astype(np.float32), None],
            "note": ["u", "v", "w", "x"],
        }
    )
    kinds = ["category", "tags", "text", "number", "date", "vector", "unused"]
    return Features(frame, dict(zip(frame, kinds, strict=True)))


def test_rows_have_length_one_or_are_empty_and_columns_are_named():
    encoder = Encoder.fit(table())
    matrix = encoder.transform(table())
    assert matrix.dtype == np.float32 and matrix.shape == (4, len(encoder.names))
    np.testing.assert_allclose(np.linalg.norm(matrix.toarray(), axis=1), [1, 1, 1, 0], atol=1e-6)
    assert {encoder.names[column] for column in matrix[[0]].indices} == {
        *("brand: a|b", "tags: x", "tags: y", "plot: cafe", "plot: in", "plot: rome"),
        *("price: about 1", "since: about 2020-01-01", "image"),
    }


def test_text_is_tf_idf():
    features = Features(table().frame[:3], {"plot": "text"})
    expected = TfidfVectorizer(strip_accents="unicode", sublinear_tf=True).fit_transform(features.frame["plot"])
    np.testing.assert_allclose(Encoder.fit(features).transform(features).toarray(), expected.toarray(), atol=1e-6)


def test_another_table_gets_the_same_columns_and_unknown_values_add_nothing():
    encoder = Encoder.fit(table())
    matrix = encoder.transform(Features(pd.DataFrame({"tags": ["z", "z|x", None], "price": [None, None, 2.0]})))
    found = [[encoder.names[column] for column in matrix[[row]].indices] for row in range(3)]
    assert found == [[], ["tags: x"], ["price: about 1", "price: about 3"]]


def test_nothing_to_learn_from_gives_width_zero():
    features = Features(pd.DataFrame({"plot": ["?", "!"]}), {"plot": "text"})
    assert Encoder.fit(None).width == 0
    assert Encoder.fit(features).transform(features).shape == (2, 0)


def test_an_encoder_can_be_stored():
    encoder = Encoder.fit(table())
    with ZipFile(io.BytesIO(), "w") as archive:
        again = Reader(archive).value(Writer(archive).value("encoder", encoder))
    assert (again.transform(table()) != encoder.transform(table())).nnz == 0
