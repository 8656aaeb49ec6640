"""Instruments' files, several label columns and new rows, through the SDK and REST."""

import io

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tsnemble
from tests.readers import instruments
from tests.service.conftest import LABELS, X, assert_problem
from tsnemble import EnsembleTSNE, InputError
from tsnemble.errors import ConflictError

QUICK = {"n_repeats": 2, "max_iter": 60, "random_state": 0}
COUNTS, _ = instruments.cell_counts(120, 100)


def test_folders_are_uploaded_preprocessed_and_placed_on(embedded, tmp_path):
    for name, rows in (("a", COUNTS[:60]), ("b", COUNTS[60:100])):
        instruments.write_10x_folder(tmp_path / "study" / name / "outs", rows)
    new = instruments.write_10x_folder(tmp_path / "new", COUNTS[100:].iloc[:, ::-1])
    local = tsnemble.read(tmp_path / "study", show="G1")
    model = EnsembleTSNE(**QUICK).fit(local)

    upload = embedded.client.upload(tmp_path / "study", show="G1")
    assert (upload.values, upload.labels) == ("counts", ("file",))
    for job in (
        embedded.client.ensemble(upload, **QUICK),
        embedded.client.ensemble(local, **QUICK),
    ):
        result = job.result(120)
        pd.testing.assert_frame_equal(result.to_frame(), model.result_.to_frame())
        pd.testing.assert_frame_equal(result.markers, model.result_.markers)
        for rows in (new, COUNTS[100:]):
            placed = job.place(rows)
            assert placed["id"].tolist() == COUNTS.index[100:].tolist()
            assert_array_equal(placed[["x", "y"]], model.transform(tsnemble.read(new)))
            assert_array_equal(placed["novelty"], model.novelty(tsnemble.read(new)))
    assert_array_equal(job.judge(show="G7").result(120).shown["G7"], COUNTS["G7"][:100])
    with pytest.raises(InputError, match="lack 1 feature"):
        job.place(COUNTS.drop(columns="G5"))
    embedded.client.delete_dataset(job.last_status.dataset)
    with pytest.raises(ConflictError, match="dataset, which has been deleted"):
        job.place(new)


@pytest.mark.parametrize("use_rep", ["X", "X_pca"])
def test_the_report_has_the_marker_genes_while_the_dataset_is_there(embedded, tmp_path, use_rep):
    cells = anndata.AnnData(np.log1p(COUNTS), pd.DataFrame({"kind": LABELS}, COUNTS.index))
    cells.obsm["X_pca"] = X
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    local = EnsembleTSNE(**QUICK).fit(tsnemble.read(path, use_rep=use_rep)).result_
    job = embedded.client.ensemble(embedded.client.upload(path, use_rep=use_rep), **QUICK)
    without_genes, report = job.result(120).report_html(), f"/v1/jobs/{job.id}/report"
    assert local.features
    assert embedded.http.get(report).text == local.report_html() != without_genes
    embedded.client.delete_dataset(job.last_status.dataset)
    assert embedded.http.get(report).text == without_genes


def test_a_list_of_files_keeps_its_order_and_its_names(embedded, tmp_path):
    paths = [tmp_path / name for name in ("z_filtered.fcs", "a.dat", "m.fcs")]
    for seed, path in enumerate(paths):
        path.write_bytes(instruments.fcs(instruments.acquired(instruments.stained(20, seed)[0])))
    upload, local = embedded.client.upload(paths), tsnemble.read(*paths)
    assert (upload.digest, upload.reading) == (local.digest, local.reading)
    assert tsnemble.read(tmp_path).labels[[0, -1]].tolist() == ["m.fcs", "z_filtered.fcs"]


def test_a_job_on_a_file_with_a_clock_has_to_choose(embedded, tmp_path):
    frame = pd.DataFrame(X).add_prefix("m").assign(Time=np.arange(120) ** 2)
    frame.to_csv(tmp_path / "timed.csv")
    upload = embedded.client.upload(tmp_path / "timed.csv")
    assert "'Time' would decide" in upload.reading[-1]
    with pytest.raises(InputError, match="'Time' would decide"):
        embedded.client.ensemble(upload, **QUICK)
    chosen = embedded.client.ensemble(upload, preprocess="none", **QUICK).result(120)
    as_given = embedded.client.ensemble(frame, **QUICK).result(120)
    assert_array_equal(chosen.embedding, as_given.embedding)
    assert "'Time'" in as_given.findings()[0]


def test_a_finished_job_takes_several_labels_by_id_and_rows_as_csv(embedded):
    frame = pd.DataFrame(X).add_prefix("m").rename("r{}".format)
    about = pd.DataFrame({"kind": LABELS, "day": np.arange(120) // 60, "age": X[:, 0]}, frame.index)
    shuffled = about.sample(frac=1, random_state=0)
    job = embedded.client.ensemble(frame, **QUICK)
    result = job.judge(shuffled[["kind", "day"]], show=shuffled["age"]).result(120)
    assert_array_equal(result.to_frame()[["label", "day", "age"]], about)
    assert result.labelled_by("day").groups["distinct"].tolist() == [False, False]

    files = {"labels_file": ("about.csv", shuffled.to_csv())}
    embedded.http.post(f"/v1/jobs/{job.id}/judge", files=files, data={"labels": ["day", "kind"]})
    assert_array_equal(job.result(120).to_frame()[["kind", "label", "age"]], about)

    place = f"/v1/jobs/{job.id}/place?format=csv"
    answer = embedded.http.post(place, files={"file": ("new.csv", frame[:1].to_csv())})
    placed = pd.read_csv(io.StringIO(answer.text), dtype={"x": "f4", "y": "f4"})
    assert_array_equal(placed[["x", "y"]], result.embedding[:1])
    assert_problem(embedded.http.post(place, files={"file": ("new.csv", "")}), 422, "new.csv")
