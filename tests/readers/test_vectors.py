"""A vector for each row: in Parquet, JSON or CSV, and as word vectors."""

import json

import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_array_equal

from tsnemble.errors import InputError

VECTORS = np.random.default_rng(0).normal(size=(30, 40)).round(4)
NOTES = pd.DataFrame(
    {
        "id": [f"doc{i}" for i in range(30)],
        "n_tokens": np.arange(30) ** 2,
        "text": [f'Note {i}, on "things"' for i in range(30)],
        "label": ["a", "b", "c"] * 10,
    }
)
LISTS = NOTES.assign(embedding=VECTORS.tolist())
RECORDS = [json.dumps(record) for record in LISTS.to_dict("records")]


def as_text(write, **style):
    return NOTES.assign(embedding=list(map(write, VECTORS))).to_csv(index=False, **style)


FORMS = {
    "parquet": LISTS.assign(tokens=[list(range(i + 1)) for i in range(30)]).to_parquet,
    "parquet of arrays": polars.from_pandas(NOTES).with_columns(v=VECTORS).write_parquet,
    "json lines": "\n".join(RECORDS),
    "json lines with remarks": "```json\r\n# made today\r\n" + "\r\n\r\n".join(RECORDS) + "\n```",
    "json lines in utf-16": "\n".join(RECORDS).encode("utf-16"),
    "a json list": json.dumps(LISTS.to_dict("records"), indent=2),
    "nested json": "\n".join(f'{{"data": {record}}}' for record in RECORDS),
    "csv of lists": LISTS.to_csv(index=False),
    "tsv of lists": LISTS.to_csv(index=False, sep="\t"),
    "csv of arrays": as_text(str),
    "csv of numpy's floats": as_text(lambda v: str(list(v))),
    "csv from postgres": as_text(lambda v: "{" + ",".join(map(str, v)) + "}"),
    "csv with semicolons inside": as_text(lambda v: ";".join(map(str, v))),
    "csv with spaces inside": as_text(lambda v: " ".join(map(str, v))),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_vectors_are_the_features(read, form):
    data = read(FORMS[form], show="*tokens")
    assert_array_equal(data.features, VECTORS)
    assert data.ids.tolist() == NOTES.id.tolist()
    assert data.labels.tolist() == NOTES.label.tolist()
    assert_array_equal(next(iter(data.shown.values())), NOTES.n_tokens)


def test_json_of_plain_columns_or_bare_vectors(read, frame, X):
    rows = frame.to_dict("records")
    rows[3] = {key: str(value) for key, value in reversed(rows[3].items())}
    assert read("\n".join(map(json.dumps, rows))).digest == read(frame.to_csv()).digest
    for text in ("\n".join(map(str, X.tolist())), str(X.tolist())):
        assert_array_equal(read(text).features, X)


def test_more_than_one_thing_to_map_needs_a_choice(read, frame, X):
    two = LISTS.assign(image=X.tolist()).to_parquet
    for table in (two, frame.assign(image=X[:, :3].tolist()).to_parquet):
        with pytest.raises(InputError, match=r"vectors in .*'image'.*--features"):
            read(table)
    assert_array_equal(read(two, features="image").features, X)
    assert_array_equal(read(two, drop="image").features, VECTORS)
    assert read(two, features="n_tokens").shape == (30, 1)


def with_record(number, record):
    return "\n".join([*RECORDS[: number - 1], record, *RECORDS[number:]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            with_record(7, '{"id": "x", "embedding": [0.5, 2]}'),
            "line 7, .* 2 values where most have 40",
        ),
        (with_record(7, '{"id": "x"}'), "line 7, .* 0 values"),
        (with_record(7, json.dumps({"embedding": [None] * 40})), "line 7, .* missing"),
        (with_record(7, RECORDS[6][:-9]), "line 7 is not JSON"),
        (with_record(1, "My vectors"), "line 1 is not JSON"),
        ("[" + ",".join(RECORDS), "cut short"),
        (as_text(lambda v: np.array2string(v, threshold=9)), r"line 2, .* '\.\.\.'"),
        (
            NOTES.assign(v=[[1, 2, 3]] * 4 + [[1]] + [[4, 5, 6]] * 25).to_parquet,
            "row 5, .* 1 value ",
        ),
        (NOTES.assign(v=[None] * 25 + [[0.5, 1]] * 5).to_parquet, "row 1, .* 0 values"),
        ("3 2\na 1 2\nb 3 4\n", "declares 3 words, but there are 2"),
        ("3 2\na 1 2\nb 3\nc 1 1", r"Line 3 \('b'\) is not a word and 2 numbers"),
    ],
    ids=range(11),
)
def test_a_damaged_vector_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("sizes", ["30 40\n", ""])
def test_a_word_may_be_anything(read, sizes):
    words = [
        "the",
        '"',
        ",",
        "#",
        "1990",
        "NA",
        ". . .",
        "é",
        *(f"w{i}" for i in range(21)),
        "total",
    ]
    lines = (f"{word} {' '.join(map(str, v))} \n" for word, v in zip(words, VECTORS, strict=True))
    data = read(sizes + "".join(lines))
    assert_array_equal(data.features, VECTORS)
    assert data.ids.tolist() == words
