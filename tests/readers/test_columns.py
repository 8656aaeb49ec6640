"""Which columns are mapped, which are objected to, and which come along."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.decomposition import PCA

from tsnemble.dataset.scales import dominant_columns
from tsnemble.errors import InputError

RNG = np.random.default_rng(0)
MARKERS = RNG.normal(size=(200, 8))
COMPONENTS = PCA(10).fit_transform(load_breast_cancer().data)  # the first has 98% of the variance


@pytest.mark.parametrize(
    "names",
    [
        ["control_1", "control_2", "treatment_1", "treatment_2", "treatment_3"],
        ["type_1", "plate_2", "target_3", "digit_4", "id_5"],
        ["n_clusters", "distance_to_target", "number_of_species", "cells", "num_labels"],
    ],
)
@pytest.mark.parametrize("scale", [100, 0.3])
def test_whole_numbers_are_features_unless_plainly_ids_or_labels(read, X, names, scale):
    table = pd.DataFrame((X * scale).round().astype(int), columns=names)
    data = read(table.to_csv(index=False))
    assert_array_equal(data.features, table)
    assert data.labels is None


def test_a_labels_name_needs_values_that_recur_and_yields_to_features(read, frame):
    measured, coded = (
        frame.assign(treatment=x).to_csv() for x in (np.arange(30) ** 2, [0, 1] * 15)
    )
    assert read(measured).feature_names[-1] == "treatment"
    assert read(coded).feature_names[-1] == "gene5"
    for features in ("*", "gene*,treatment"):
        assert read(coded, features=features).feature_names[-1] == "treatment"


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (np.c_[MARKERS, np.sort(RNG.uniform(0, 6e4, 200))], [8]),
        (np.c_[np.repeat(RNG.integers(1e6, 1e7, (200, 1)), 2, axis=1), MARKERS[:, :3]], [0, 1]),
        (np.c_[RNG.integers(1e6, 1e7, 200), MARKERS, RNG.normal(50, 15, 200)], [0, 9]),
        (np.c_[RNG.normal(0, 300, 200), MARKERS], [0]),
        (np.c_[RNG.uniform(0, 1e6, 569), COMPONENTS], [0]),
        (load_wine().data[:, 5:] * 1e200, [7]),
        (np.c_[MARKERS, RNG.choice([1001, 2002, 5005], 200)], [8]),
        (np.c_[MARKERS, RNG.lognormal(10, 1, 200)], [8]),
        (MARKERS + 30 * np.eye(3, 8)[np.arange(200) % 3], []),
        (load_iris().data, []),
        (load_digits().data, []),
        (np.r_[MARKERS, [[1e9] + [0] * 7]], []),
        (COMPONENTS, []),
        (COMPONENTS[:, ::-1], []),
        (COMPONENTS[::3], []),
    ],
)
def test_columns_that_would_decide_the_distances(form, matrix, expected):
    assert dominant_columns(form(matrix)) == expected


def test_the_objection_names_the_columns_and_the_ways_forward(read, frame, X):
    table = frame.assign(**{"Elapsed s": np.arange(30) ** 2.5}).to_csv()
    objection = read(table).objection
    assert "'Elapsed s' would decide" in objection
    for way in ("--drop 'Elapsed s'", "--preprocess standardize", "--preprocess none"):
        assert way in objection
    assert not read(table, drop="Elapsed s").objection
    assert not read(table, features="*").objection
    bare = frame.assign(clock=np.arange(30) ** 2.5).to_csv(header=False, index=False)
    assert "--drop 8," in read(bare).objection


def test_several_labels_and_shown_columns(read, frame, X):
    table = frame.assign(site=["x", "y"] * 15, dose=[1, 2, 5] * 10, note="n", well="B07")
    data = read(table.to_csv(sep=";", decimal=","), labels=["dose", "site"], show="gene2,well")
    assert_array_equal(data.features, X)
    assert_array_equal(pd.DataFrame(data.label_columns), table[["dose", "site"]])
    assert data.labels.tolist() == [1, 2, 5] * 10
    assert_array_equal(pd.DataFrame(data.shown), table[["gene2", "well"]])
    assert not read(table.to_csv()).shown
    assert list(read(table.to_csv(index=False), features="gene*", show="*").shown) == [
        "sample", "group", "site", "dose", "note", "well"
    ]  # fmt: skip
    with pytest.raises(InputError, match="no column or feature called 'CD4'"):
        read(table.to_csv(), show="CD4")


def test_a_second_files_columns_can_be_shown(read, frame):
    about = frame[["sample", "group"]].assign(age=[*range(29), None], sex=["f", "m"] * 15)
    second = about.sample(frac=1, random_state=0).to_csv(index=False)
    data = read(frame.to_csv(), labels_file=second, labels=["sex", "group"], show="age")
    assert_array_equal(pd.DataFrame(data.label_columns), about[["sex", "group"]])
    assert_array_equal(data.shown["age"], about.age)
