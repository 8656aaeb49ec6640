import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tsnemble.errors import InputError

quick = settings(
    derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)


def text(frame, **style):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | style)


def with_line(table, number, line):
    lines = table.splitlines()
    lines.insert(number - 1, line)
    return "\n".join(lines)


def r_style(frame, **style):
    numbered = frame.set_axis([str(i + 1) for i in range(len(frame))])
    return text(numbered, index=True, quoting=csv.QUOTE_NONNUMERIC, **style)


def savetxt(X, **style):
    return lambda file: np.savetxt(file, X, **style)


STYLES = {
    "plain": text,
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "semicolons": lambda f: text(f, sep=";"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "exponents": lambda f: text(f, float_format="%.18e"),
    "CRLF": lambda f: text(f, lineterminator="\r\n"),
    "CR": lambda f: text(f, lineterminator="\r"),
    "no last line end": lambda f: text(f).rstrip(),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "BOM": lambda f: text(f).encode("utf-8-sig"),
    "UTF-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "UTF-16, big end first": lambda f: ("\ufeff" + text(f)).encode("utf-16-be"),
    "UTF-32": lambda f: text(f).encode("utf-32"),
    "cp1252": lambda f: text(f).encode("cp1252"),
    "pandas index": lambda f: text(f, index=True),
    "index saved twice": lambda f: text(f.reset_index(names="Unnamed: 0"), index=True),
    "ids as index": lambda f: text(f.set_index("sample"), index=True, index_label=""),
    "write.csv": r_style,
    "write.table": lambda f: r_style(f, sep=" ", index_label=False),
    "aligned": lambda f: "  " + r_style(f, sep=" ").replace('" ', '"    ').replace("\n", " \n "),
    "space after comma": lambda f: text(f, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "upper case": lambda f: text(f.rename(columns=str.upper)),
    "no header": lambda f: text(f, header=False),
    "title": lambda f: "Panel, normalised\n\n" + text(f),
    "padded title": lambda f: "Panel,,,,,,\nSamples,30,,,,,\n,,,,,,\n" + text(f),
    "comments": lambda f: "# made, by, hand\n" * 50 + with_line(text(f), 9, "# second batch"),
    "separator line": lambda f: "sep=;\n" + text(f, sep=";"),
    "fence": lambda f: f"```csv\n{text(f)}```\n",
    "empty rows": lambda f: with_line(with_line(text(f), 5, ",,,,,,"), 2, "  ") + "\n\n,,\n",
    "empty column": lambda f: text(f).replace("\n", ",\n"),
    "separator after each row": lambda f: text(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": lambda f: text(f) + "Total,,1,2,3,4,5\n",
    "notes": lambda f: text(f.assign(notes=['see "B",\nbelow'] + [""] * 29)),
}


@pytest.mark.parametrize("style", STYLES)
def test_every_style_gives_the_same_bits_ids_and_labels(read, frame, X, style):
    data = read(STYLES[style](frame))
    assert data.features.tobytes() == X.tobytes()
    assert data.ids.tolist() == frame["sample"].tolist()
    assert data.labels.tolist() == frame["group"].tolist()


def test_the_reading_names_all_that_was_left_out(read, frame):
    table = text(frame.assign(who="me", plate=7, spare=None)) + ",,,,,,,,,\nSum,,1,2,3,4,5,,,\n"
    assert read("Title\n\n" + table, drop="gene5").reading == (
        "Read 30 rows of 4 features.",
        "The features are 'gene1', 'gene2', 'gene3' and 'gene4'.",
        "The ids are in column 'sample'.",
        "The labels are in column 'group'.",
        "Left out as text: 'who'.",
        "Left out as row numbers or codes: 'plate'.",
        "Left out as empty: 'spare'.",
        "Left out as asked: 'gene5'.",
        "Skipped 2 lines above the table.",
        "The header is line 3.",
        "Skipped 1 empty line.",
        "Left out line 35, 'Sum', which sums up the other rows.",
    )


@pytest.mark.parametrize(
    "style", [{}, {"header": "a b c d e"}, {"header": "a,b", "delimiter": "\t"}, {"fmt": "%8.3f"}]
)
def test_savetxt_keeps_its_first_row(read, X, style):
    data = read(savetxt(X, **style))
    assert_array_equal(data.features, X)
    assert data.ids is None
    assert data.labels is None


@quick
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2),
    st.sampled_from([{}, {"sep": ";", "decimal": ","}, {"float_format": "%.25e"}]),
)
def test_numbers_are_rounded_correctly(read, row, style):
    X = np.array([row, [0.5, 0.25], [0.1, 1e-7]])
    assert_array_equal(read(text(pd.DataFrame(X, columns=["a", "b"]), **style)).features, X)


@quick
@given(st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=8))
def test_any_id_comes_out_as_it_went_in(read, frame, name):
    ids = ["007", "NA", "1e3", name, *frame["sample"][4:]]
    assert read(text(frame.assign(sample=ids))).ids.tolist() == ids


def test_a_large_table_is_read_across_blocks(read):
    X = np.random.default_rng(0).integers(0, 9, (1100, 1100))
    rows = [f"r{i}," + ",".join(row) for i, row in enumerate(X.astype(str).tolist())]
    rows[700] += " "
    assert_array_equal(read("\n".join(rows)).features, X)
    rows[1050] += "x"
    with pytest.raises(InputError, match=r"line 1051 \('r1050'\), column 1101"):
        read("\n".join(rows))


@pytest.mark.parametrize(
    ("label", "encoding"),
    [*((x, "utf-8") for x in ("Mφ", "A→B", "γδ T", "≥2", "T–NK", "±")), ("ÉÈÀ ’a’", "cp1252")],
)
@pytest.mark.parametrize("rows", [6, 300])
def test_symbols_that_look_like_noise_are_kept(read, label, encoding, rows):
    lines = "".join(f"c{i},{i}.5,{i % 7}.25,{label if i % 2 else 'B'}\n" for i in range(rows))
    dataset = read(f"id,a,b,label\n{lines}".encode(encoding))
    assert set(dataset.labels) == {label, "B"}
    assert dataset.shape == (rows, 2)  # 0.5, 1.5, 2.5 are no row numbers


def test_utf_16_with_no_mark_has_to_be_named(read, frame):
    table = text(frame).encode("utf-16-le")
    with pytest.raises(InputError, match="--encoding"):
        read(table)
    assert read(table, encoding="UTF-16-LE").digest == read(text(frame).encode()).digest


def test_an_encoding_shows_itself_late_or_is_named(read, frame):
    filler = "".join(f"{'x' * 900}{i},A,{i}.5\n" for i in range(1300))
    for encoding in ("utf-8", "cp1252"):
        assert read(f"id,group,a\n{filler}z,é,1\n".encode(encoding)).labels[-1] == "é"
    table = text(frame.assign(group="細胞")).encode("cp932")
    assert read(table, encoding="cp932").labels[0] == "細胞"
    with pytest.raises(InputError, match="--encoding"):
        read(table, encoding="runes")


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ({"id": range(1001, 1031)}, 1001),
        ({"CellID": range(30, 0, -1)}, 30),
        ({"X": range(1, 31)}, 1),
        ({"well": [f"{7 * i:03}" for i in range(1, 31)]}, "007"),
    ],
)
def test_numeric_ids_and_labels_are_set_aside(read, frame, X, ids, expected):
    table = pd.DataFrame(ids).join(frame.iloc[:, 2:]).assign(Cluster=[-1.0, 0.0, 1.0] * 10)
    data = read(text(table))
    assert_array_equal(data.features, X)
    assert data.ids[0] == expected
    assert data.labels.tolist() == [-1, 0, 1] * 10
    assert "The labels are in column 'Cluster', set aside from the features." in data.reading


def test_a_name_alone_does_not_set_measurements_aside(read, frame, X):
    table = frame.set_axis(["sample", "group", "ID", "index", "target", "x", "y"], axis=1)
    assert_array_equal(read(text(table)).features, X)
    counts = table.round().assign(ID=X[:, 0]).rename(columns={"index": "cells", "target": "IDS"})
    assert read(text(counts)).shape == X.shape


def test_row_numbers_are_no_feature_wherever_they_stand(read, frame, X):
    assert_array_equal(read(text(frame.assign(event=range(500, 530)))).features, X)
    two_levels = frame.set_axis(pd.MultiIndex.from_product([[4, 9], range(0, 30, 2)]))
    assert_array_equal(read(text(two_levels, index=True)).features, X)


def test_labels_saved_with_a_bare_matrix_are_not_mapped_unasked(read, X):
    table = savetxt(np.c_[X, np.arange(30) % 3])
    with pytest.raises(InputError, match="column 6 may be labels; use --labels 6"):
        read(table)
    assert read(table, labels="6").labels.tolist() == [0, 1, 2] * 10


def test_options_choose_columns(read, frame, X):
    table = text(frame.assign(dose=[1, 2] * 15, cluster=[3, 4, 5] * 10))
    data = read(table, labels="DOSE", features="gene*,cluster", drop="gene1, 4")
    assert_array_equal(data.features, np.c_[X[:, 2:], [3, 4, 5] * 10])
    assert data.labels.tolist() == [1, 2] * 15
    with pytest.raises(InputError, match="no column called 'kind'; it has 'sample', 'group'"):
        read(table, labels="kind")


@pytest.mark.parametrize("index", [False, True])
def test_the_default_column_names_of_pandas_are_not_a_row(read, X, index):
    for values in (X, X[:, :2], np.tile(X, 2).astype(int)):
        assert_array_equal(read(text(pd.DataFrame(values), index=index)).features, values)


@pytest.mark.parametrize(
    "names",
    [
        [0.5, 1.0, 1.5, 2.0, 2.5],
        [7157, 672, 675, 1956, 60],
        [101.07, 133.06, 147.08, 180.06, 255.2],
    ],
)
@pytest.mark.parametrize("whole", [False, True])
def test_a_first_row_of_unusual_numbers_needs_a_word_from_the_user(read, X, names, whole):
    X = X.astype(int) if whole else X
    table = text(pd.DataFrame(X, columns=names))
    with pytest.raises(InputError, match=r"line 1 .* --header"):
        read(table)
    assert_array_equal(read(table, header="yes").features, X)
    assert read(table, header="no").shape == (31, 5)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234,5", "2,5", "1.000"], {}, [1234.5, 2.5, 1000]),
        (["1,234.5", "2.5", "1,000"], {}, [1234.5, 2.5, 1000]),
        (["1\u202f234,5", "−2,5", " 3 "], {}, [1234.5, -2.5, 3]),
        (["1,234", "2,500", "7"], {"decimal": "comma"}, [1.234, 2.5, 7]),
        (["1,234", "2,500", "7"], {"decimal": "point"}, [1234, 2500, 7]),
        (["1,234", "2,500", "7"], {}, None),
        (["1.234", "2.500", "7"], {}, None),
        (["1.5", "2.5", "3,5"], {}, None),
    ],
)
def test_decimal_marks_are_proved_or_asked_for(read, cells, options, expected):
    table = "id;a\n" + "".join(f"r{i};{cell}\n" for i, cell in enumerate(cells))
    if expected is None:
        with pytest.raises(InputError, match="--decimal"):
            read(table, **options)
    else:
        assert read(table, **options).features.ravel().tolist() == expected


def test_one_column_with_decimal_commas_is_not_two(read):
    assert read("1,5\n2,25\n3,07\n").features.tolist() == [[1.5], [2.25], [3.07]]
    assert read("1,5\n2,5\n", decimal="comma").features.tolist() == [[1.5], [2.5]]


def test_transposing_finds_ids_and_a_row_of_labels(read, frame, X):
    genes = frame.set_index("sample").T
    data = read(text(genes, index=True), transpose=True)
    assert_array_equal(data.features, X)
    assert data.ids.tolist() == frame["sample"].tolist()
    assert data.labels.tolist() == frame["group"].tolist()
    assert "--transpose" in " ".join(read(text(genes[1:], index=True)).reading)
    coded = text(genes[1:].set_axis([7157, 672, 675, 1956, 60]), index=True, index_label="code")
    assert_array_equal(read(coded, transpose=True).features, X)
    assert_array_equal(read(savetxt(X.T), transpose=True).features, X)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T,A,1,NA,,nan,5", r"3 missing values .* line 9 \('T'\), column 'gene2'"),
        ("T,A,1,2,inf,4,5", r"1 missing value .* line 9 \('T'\), column 'gene3'"),
        ("T,A,1,2,<LOD,4,5", r"line 9 \('T'\), column 'gene3', '<LOD' is not a number"),
        ("T,A,low,2,3,4,5", r"line 9 \('T'\), column 'gene1', 'low' is not a number"),
        ("T,A,1,2,3,4,5%", "'5%' is not a number"),
        ("T,A,1,2,4,5", r"Line 9 \('T'\) has 6 fields where the header has 7"),
        ("T,A,1,2,3,4,5,6", "Line 9 .* has 8 fields"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(read, frame, line, message):
    with pytest.raises(InputError, match=message):
        read(with_line(with_line(text(frame), 3, ""), 9, line))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: with_line(text(f), 2, ",,mg,mg,mg,mg,mg"), "line 2; .* units"),
        (lambda f: with_line(text(f), 2, "T,A,1,2"), "Line 2 .* 4 fields"),
        (lambda f: "T,1,2\n" + text(f, header=False), "Line 1 .* 3 fields"),
        (lambda f: "T,A,,,,2,\n" + text(f, header=False), "4 missing values"),
        (lambda f: text(f.iloc[:, 2:]).replace("gene3,", ""), "5 fields where the header has 4"),
        (lambda f: text(f.assign(gene1=["<LOD"] * 29 + [2])), "'<LOD' is not a number"),
        (lambda f: text(f.assign(z="b")).replace(",b\n", ',"b\n', 1), "quote in line 2"),
        (lambda f: text(pd.concat([f, f.iloc[:, 2:].sum().to_frame().T])), "line 32: .* sum"),
        (lambda f: text(f[:0]), "no rows"),
        (lambda f: text(f.iloc[:, :2]), "no columns of numbers"),
        (lambda f: " \n", "empty"),
    ],
)
def test_a_damaged_table_is_never_read_in_part(read, frame, spoil, message):
    with pytest.raises(InputError, match=message):
        read(spoil(frame))


@quick
@given(
    st.integers(0, 2**32),
    st.integers(6, 40),
    st.integers(1, 12),
    st.sampled_from(",;\t "),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 2]),
)
def test_a_table_of_any_shape_is_read_whole(
    read, seed, rows, columns, separator, header, ids, digits
):
    X = np.random.default_rng(seed).uniform(-9, 99, (rows, columns)).round(digits)
    table = pd.DataFrame(X if digits else X.astype(int), [f"r{i}" for i in range(rows)])
    file = io.StringIO()
    table.add_prefix("f").to_csv(file, sep=separator, header=header, index=ids, index_label="who")
    assert_array_equal(read(file.getvalue()).features, X)
