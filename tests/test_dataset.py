import numpy as np
import pandas as pd
import polars
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from tsnemble.dataset import UNLABELLED, as_dataset, as_matrix
from tsnemble.dataset.values import are_counts
from tsnemble.errors import InputError

X = np.random.default_rng(0).integers(0, 250, (12, 4)).astype(float)
X.flags.writeable = False


@pytest.mark.parametrize(
    "form",
    [
        *(X.astype(dtype) for dtype in ("u1", "i2", "i8", "f2", "f4", ">f8", "g", object)),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.ma.array(X),
        X.tolist(),
        pd.DataFrame(X).convert_dtypes(),
        polars.DataFrame(X),
    ],
)
def test_any_dense_form_gives_the_same_floats(form):
    features = as_dataset(form).features
    assert_array_equal(features, X)
    assert features.dtype in (np.float32, np.float64)
    assert features.flags.c_contiguous


def test_wide_integers_and_booleans_keep_their_values():
    assert as_matrix(np.array([[2**24 + 1]], np.int32))[0, 0] == 2**24 + 1
    assert as_matrix(pd.DataFrame({"a": [True], "b": [0.1]})).tolist() == [[1, 0.1]]


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(as_dataset(mapped).features, mapped)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia", "frame"])
def test_sparse_forms_become_the_same_csr(form):
    matrix = scipy.sparse.csr_matrix(X * (X > 99))
    given = (
        pd.DataFrame(matrix.toarray()).astype(pd.SparseDtype(float, 0))
        if form == "frame"
        else matrix.asformat(form)
    )
    data = as_dataset(given)
    assert isinstance(data.features, scipy.sparse.csr_array)
    assert_array_equal(data.features.toarray(), matrix.toarray())


@pytest.mark.parametrize("form", ["csr", "coo"])
def test_untidy_sparse_input_is_summed_without_change_and_keeps_its_zeros(form):
    parts = np.array([200, 0, 100, 1], np.uint8), np.array([2, 0, 2, 1]), np.array([0, 3, 4])
    matrix = scipy.sparse.csr_array(parts, shape=(2, 10**10)).asformat(form)
    features = as_dataset(matrix).features
    assert features.data.tolist() == [0, 300, 1]
    assert features.indices.tolist() == [0, 2, 1]
    assert matrix.data.tolist() == [200, 0, 100, 1]


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, scipy.sparse.csc_array])
def test_missing_values_are_counted_and_the_first_is_placed(form):
    values = np.ones((30_000, 3))
    values[20_000, 2], values[25_000, 0], values[29_999, 1] = np.inf, np.nan, np.nan
    with pytest.raises(InputError, match=r"3 missing .*NaN or inf.* row 20000, column 2"):
        as_dataset(form(values))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((200, 4)), "All 200 rows are the same"),
        (scipy.sparse.csr_array((5, 3)), "All 5 rows are the same"),
        (X[:1], "1 sample"),
        (X[:0], r"0 sample\(s\)"),
        (X[:, :0], r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (X[0], "Reshape your data"),
        (X + 1j, "Complex data not supported"),
        ([[1, 2], [3]], "same length"),
        ([[1, None], [3, 4]], "1 missing"),
        (np.ma.masked_equal(X, X[0, 0]), "row 0, column 0"),
        (pd.DataFrame({"a": pd.array([1, None])}, ["p", "q"]), "index 'q'; column 'a'"),
        (pd.DataFrame({"a": [1, 2], "kind": ["x", "y"]}), r"column 'kind'\) is not a number"),
        (polars.DataFrame({"a": [1, 2], "b": [1, None]}), "column 'b'"),
        (X.astype("datetime64[s]"), "must hold numbers"),
    ],
)
def test_what_cannot_be_mapped_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_dataset(data)


def test_an_object_among_numbers_is_also_a_type_error():
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        as_dataset([[1, {}], [2, 3]])


def test_rows_to_transform_may_be_one_or_all_alike():
    assert as_matrix(X[:1]).shape == (1, 4)
    assert as_matrix(np.ones((3, 2))).shape == (3, 2)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([3, -1, 3], [3, -1, 3]),
        (np.array([3, -1, 3], object), [3, -1, 3]),
        (pd.Categorical([3, -1, 3]), [3, -1, 3]),
        (np.array([[0.5], [1], [1]]), [0.5, 1, 1]),
        (np.array(["007", "NA", "é"]), ["007", "NA", "é"]),
        (np.array([b"a", b"b", b"a"]), ["a", "b", "a"]),
        (["a", 1, np.nan], ["a", "1", UNLABELLED]),
        (np.array([1, np.nan, 2]), ["1", UNLABELLED, "2"]),
        (pd.array([2**60 + 1, None, 2]), [str(2**60 + 1), UNLABELLED, "2"]),
        (polars.Series(["a", None, "b"]), ["a", UNLABELLED, "b"]),
    ],
)
def test_labels_are_kept_as_given(labels, expected):
    kept = as_dataset(X[:3], labels).labels
    assert kept.tolist() == expected
    assert (kept.dtype == object) == isinstance(expected[0], str)


def test_labels_of_the_wrong_length_are_refused():
    with pytest.raises(InputError, match="12 rows and needs as many labels, but there are 2"):
        as_dataset(X, [1, 2])


def test_an_index_becomes_the_ids_unless_it_is_the_default():
    frame = pd.DataFrame(X)
    assert as_dataset(frame).ids is None
    assert as_dataset(frame[::-1]).ids.tolist() == list(range(11, -1, -1))
    assert as_dataset(frame.rename("r{}".format)).ids[3] == "r3"
    assert (
        as_dataset(frame.set_axis(pd.MultiIndex.from_product([[1, 2], list("abcdef")]))).ids[0]
        == "(1, 'a')"
    )


@settings(derandomize=True, deadline=None)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 1e-300]),
    )
)
def test_duplicates_are_counted_as_numpy_counts_them(values):
    values = np.vstack([values, np.full(values.shape[1], 7)])
    expected = len(values) - len(np.unique(values + 0.0, axis=0))
    assert as_dataset(values).duplicate_rows == expected
    assert as_dataset(scipy.sparse.csr_array(values)).duplicate_rows == expected


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("low", [0, -1])
def test_rows_that_differ_by_one_bit_are_not_duplicates(form, low):
    patterns = np.where(np.arange(2**17)[:, None] >> np.arange(17) & 1, 1.0, low)
    data = as_dataset(form(np.vstack([patterns, patterns[:5]])))
    assert data.duplicate_rows == 5
    assert "Found 5 duplicate rows; every row is kept." in data.reading


def test_the_digest_follows_the_contents_alone():
    assert as_dataset(np.asfortranarray(X)).digest == as_dataset(X).digest
    assert as_dataset(X, range(12)).digest == as_dataset(X).digest
    variants = [as_dataset(X), as_dataset(X + 1)]
    assert len({data.digest for data in [*variants, as_dataset(X, ids=range(12))]}) == 3


@pytest.mark.parametrize(
    "form",
    [
        pd.Series(X.tolist()),
        pd.Series(list(X)),
        polars.Series(X.tolist()),
        polars.Series(X),
        pd.DataFrame({"text": "t", "n": range(12), "embedding": list(X)}),
        polars.DataFrame({"text": ["t"] * 12, "embedding": X.tolist()}),
    ],
)
def test_a_column_of_vectors_is_stacked(form):
    assert_array_equal(as_dataset(form).features, X)


@pytest.mark.parametrize("series", [pd.Series, polars.Series])
@pytest.mark.parametrize("odd", [[1.0], None])
def test_a_vector_of_another_length_is_named(series, odd):
    with pytest.raises(InputError, match=r"row 2 .* where most have 4"):
        as_dataset(series([*X[:2].tolist(), odd, *X[3:].tolist()]))


def test_neighbour_lists_become_a_graph():
    indices, distances = np.array([[1, 2], [0, -1], [1, 0]]), np.array([[1, 3], [1, 9], [2, 3.0]])
    for lists in ((indices, distances), (distances, indices)):
        data = as_dataset(lists)
        assert data.features.toarray().tolist() == [[0, 1, 3], [1, 0, 0], [3, 2, 0]]
        assert data.values == "distances"
    with pytest.raises(InputError, match="names row 3, but there are 3 rows"):
        as_dataset((indices + 1, distances))


def test_labels_with_an_index_are_matched_by_id():
    frame = pd.DataFrame(X).rename("r{}".format)
    labels = pd.DataFrame({"a": range(12), "b": list("xyz") * 4}, frame.index)
    shuffled = labels.sample(frac=1, random_state=0)
    assert as_dataset(frame, shuffled.a).labels.tolist() == list(range(12))
    assert_array_equal(pd.DataFrame(as_dataset(frame[3:], shuffled).label_columns), labels[3:])
    in_order = shuffled.a.reset_index(drop=True)
    assert_array_equal(as_dataset(frame, in_order).labels, in_order)
    assert_array_equal(as_dataset(X, shuffled.a).labels, in_order)
    with pytest.raises(InputError, match=r"1 of the data's ids .* 'r4'"):
        as_dataset(frame, shuffled.a.drop("r4"))
    with pytest.raises(InputError, match="in different orders"):
        as_dataset(pd.DataFrame(X)[::-1], in_order)


def test_counts_may_have_been_through_a_logarithm():
    counts = np.arange(1000.0).reshape(-1, 10)
    assert are_counts(np.expm1(np.log1p(counts)))
    assert are_counts(counts.astype(np.uint8))
    assert not any(map(are_counts, [counts + 1e-6, counts - 1, counts * 1e-25]))
