import numpy as np
import pandas as pd
import pytest

from tsnemble.errors import InputError


@pytest.fixture
def table(frame):
    return frame.drop(columns="group").to_csv(index=False)


@pytest.fixture
def pairs(frame):
    return frame[["sample", "group"]].sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "save",
    [
        lambda p: p.to_csv(index=False),
        lambda p: p.to_csv(),
        lambda p: p.to_csv(index=False, header=False, sep="\t"),
        lambda p: p.set_axis(["a", "b"], axis=1)[["b", "a"]].to_csv(index=False),
        lambda p: p.to_csv(index=False) + "S99,A\n",
        lambda p: p.assign(depth=0.5).to_parquet,
    ],
)
def test_labels_are_matched_by_id(read, frame, table, pairs, save):
    assert read(table, labels_file=save(pairs)).labels.tolist() == frame["group"].tolist()


@pytest.mark.parametrize(
    "values", [["CD4 T", "B cell", "NK x"], ["Cluster 1", "Cluster 2"], [2, 0]]
)
@pytest.mark.parametrize(
    "save",
    [
        lambda s: s.to_csv(index=False),
        lambda s: s.to_csv(index=False, header=False),
        lambda s: s.to_csv(),
        lambda s: s.rename(None).to_csv(),
        lambda s: lambda file: np.save(file, s.tolist()),
    ],
)
def test_labels_without_ids_are_taken_in_order(read, table, values, save):
    labels = (values * 15)[:30]
    data = read(table, labels_file=save(pd.Series(labels, name="kind")))
    assert data.labels.tolist() == labels
    assert "taken in order" in " ".join(data.reading)


def test_the_labels_option_names_a_column_of_the_second_file(read, frame, pairs):
    second = pairs.assign(site=pairs["sample"].str[:2]).to_csv(index=False)
    data = read(frame.to_csv(index=False), labels_file=second, labels="site")
    assert data.labels.tolist() == frame["sample"].str[:2].tolist()


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda p: p[p["sample"] != "S07"].to_csv(index=False), "1 of the data's ids .* 'S07'"),
        (lambda p: p.to_csv(index=False).replace("S", "T"), "30 of the data's ids"),
        (lambda p: p.to_csv(index=False) + "S07,Z\n", "'S07' has more than one label"),
        (lambda p: p["group"][1:].to_csv(index=False), "30 rows .* there are 29"),
    ],
)
def test_labels_that_do_not_fit_are_refused(read, table, pairs, save, message):
    with pytest.raises(InputError, match=f"^second: .*{message}"):
        read(table, labels_file=save(pairs))
