import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE, open_result
from tsnemble.cli import tsnemble

PROGRAM = Path(sys.executable).with_name("tsnemble")
X, LABELS = oracles.clusters(90)
QUICK = "--n-repeats 2 --max-iter 80 --random-state 0"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X).add_prefix("gene")
    frame.insert(0, "id", [f"{i:03}" for i in range(len(X))])
    frame.assign(group=np.array(["a", "b", "c"])[LABELS]).to_csv("data.csv", index=False)
    np.save("data.npy", X)
    np.savez("data.npz", X=X, labels=LABELS)


def call(command):
    return CliRunner().invoke(tsnemble, command.split(), catch_exceptions=False).stdout


def launch(command, **options):
    return subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True, **options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("file", ["data.csv", "data.npy", "data.npz"])
def test_run_writes_the_estimators_map(file):
    printed = call(f"run {file} -o out {QUICK}")

    expected = EnsembleTSNE(n_repeats=2, max_iter=80, random_state=0).fit_transform(X)
    table = pd.read_csv("out/embedding.csv", dtype={"id": str, "x": "f4", "y": "f4"})
    np.testing.assert_array_equal(table[["x", "y"]], expected)
    np.testing.assert_array_equal(open_result("out").embedding, expected)
    assert table["id"][7] == ("007" if file == "data.csv" else "7")
    assert ("label" in table) == (file != "data.npy")
    assert printed.startswith("Read 90 rows of 8 features.")
    assert "The map keeps" in printed
    assert all(f"Wrote {path}" in printed for path in Path("out").iterdir())


def test_embed_takes_a_start_from_a_file():
    np.save("start.npy", X[:, :3])
    call("embed data.npy -o out --init start.npy --n-components 3 --alpha 0.5 --random-state 0")
    expected = TSNE(3, init=X[:, :3], alpha=0.5, random_state=0).fit_transform(X)
    np.testing.assert_array_equal(open_result("out/result.zarr").maps["embedding"], expected)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"run data.csv -o out {QUICK} --perplexity 5", "perplexity"),
        ("run data.csv -o out --n-repeats 2 --max-iter 80 --random-state 1", "random_state"),
        ("run data.csv -o out --n-repeats 3 --max-iter 80", "--extend"),
        (f"run data.npz -o out {QUICK}", "other data"),  # it has no ids
        ("embed data.csv -o out", "it is an ensemble"),
    ],
)
def test_a_different_run_is_left_alone(command, cause):
    call(f"run data.csv -o out {QUICK}")
    before = contents("out")
    with pytest.raises(Exception, match=f"different run.*{cause}"):
        call(command)
    assert contents("out") == before


@pytest.mark.parametrize("path", [Path("embedding.csv"), Path("result.zarr/raw")])
def test_somebody_elses_files_are_left_alone(path):
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    with pytest.raises(Exception, match=f"already holds {path.parts[0]}"):
        call(f"run data.csv -o . {QUICK}")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("command", ["embed", "run --n-repeats 2"])
def test_our_own_map_can_be_compared_in_any_order(command):
    call(f"{command} data.csv -o first --max-iter 80")
    table = pd.read_csv("first/embedding.csv", dtype={"id": str})[::-1]
    table.to_csv("turned.csv", index=False)
    table.replace({"id": {"005": "5a"}}).to_csv("renamed.csv", index=False)

    call(f"run data.csv -o out {QUICK} --compare turned.csv")

    recalls = open_result("out").scores["recall"], open_result("first").scores["recall"]
    assert open_result("out").maps["compare"].shape == (90, 2)
    assert recalls[0]["compare"] == pytest.approx(recalls[1].iloc[0], abs=1e-3)
    with pytest.raises(ValueError, match="'005' is missing"):
        call(f"run data.csv -o other {QUICK} --compare renamed.csv")


def test_repeats_are_added_on_request_and_damage_is_repaired():
    call(f"run data.npy -o out {QUICK}")
    next(Path("out").glob("result.zarr/repeat-0.*/map/c/0/0")).write_bytes(b"junk")
    call("run data.npy -o out --n-repeats 3 --max-iter 80 --extend")
    expected = EnsembleTSNE(n_repeats=3, max_iter=80, random_state=0).fit_transform(X)
    np.testing.assert_array_equal(open_result("out").embedding, expected)


@pytest.mark.parametrize("array", ["summary-2.*/consensus/c/0/0", "labels-*/labels/c/0"])
def test_damage_to_a_finished_run_is_repaired(array):
    call(command := f"run data.npz -o out {QUICK}")
    before = Path("out/embedding.csv").read_text()
    next(Path("out/result.zarr").glob(array)).write_bytes(b"junk")
    call(command)
    assert Path("out/embedding.csv").read_text() == before


def test_a_refused_run_does_not_bar_the_corrected_one():
    np.save("data.npy", np.r_[X, np.zeros((1, 8))])
    with pytest.raises(ValueError, match="row 90"):
        call(f"run data.npy -o out {QUICK} --metric cosine")
    assert "Wrote" in call(f"run data.npy -o out {QUICK}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run data.csv -o out --perplexity 500", "from 1 to 89"),
        ("run data.csv -o out --n-repeats many", "n_repeats must be"),
        ("run data.csv -o out --compare umap", "umap is no file"),
        ("run data.csv -o out --extend", "needs --n-repeats"),
        ("run data.csv -o out --max-iter 10000000000", "lower max_iter"),
        ("run absent.csv -o out", "does not exist"),
        ("run data.csv -o data.npy/out", "directory"),
    ],
)
def test_a_mistake_gets_one_line(command, cause):
    failed = launch(command)
    assert failed.returncode
    assert cause in failed.stderr
    assert len(failed.stderr.splitlines()) == 1
    assert not Path("out").exists()


def test_ctrl_c_stops_and_the_same_command_resumes():
    command = "run data.npy -o out --n-repeats 6 --max-iter 10000"
    markers = Path("out/result.zarr/done")
    with subprocess.Popen(
        [PROGRAM, *command.split()], stderr=subprocess.PIPE, text=True
    ) as process:
        while not (markers / "repeat-0.json").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "resumes" in said
    assert "Traceback" not in said
    assert not (markers / "summary-6.json").exists()
    finished = {path: path.read_bytes() for path in markers.glob("*.json")}

    call(command)

    assert finished.items() <= contents(markers).items()
    seed = json.loads(Path("out/manifest.json").read_text())["params"]["random_state"]
    expected = EnsembleTSNE(n_repeats=6, max_iter=10_000, random_state=seed).fit_transform(X)
    np.testing.assert_array_equal(open_result("out").embedding, expected)


def test_help_loads_nothing_heavy():
    imported = launch("run --help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imported
    assert not any(name in imported for name in ("numpy", "numba", "pandas", "httpx", "fastapi"))


def test_compiling_is_announced_once(tmp_path):
    script = "import numpy, tsnemble.numerics.geometry as g; g.bounds(numpy.ones((20, 2), 'f4'))"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", script], **options) for _ in range(2))
    assert b"Compiling" in first.stderr
    assert (second.returncode, second.stderr) == (0, b"")


def test_other_labels_reuse_the_maps_and_leave_no_stale_file():
    call(f"run data.npz -o out {QUICK}")
    repeats = contents("out/result.zarr/done")
    np.save("halves.npy", np.arange(90) // 45)

    call(f"run data.npz -o out {QUICK} --labels-file halves.npy")

    assert repeats.items() <= contents("out/result.zarr/done").items()
    assert pd.read_csv("out/groups.csv")["rows"].tolist() == [45, 45]
    assert "labels file" in " ".join(open_result("out").manifest["data"]["reading"])
    call(f"run data.npy -o out {QUICK}")
    assert "label" not in pd.read_csv("out/embedding.csv")
    assert not Path("out/groups.csv").exists()


@pytest.mark.parametrize("name", ["annotated.h5ad", "embedding.csv", "groups.csv", "report.html"])
def test_an_output_that_the_user_changed_is_never_replaced(name):
    obs = pd.DataFrame({"group": LABELS}, [f"c{row}" for row in range(90)])
    anndata.AnnData(X, obs).write_h5ad("data.h5ad")
    call(f"run data.h5ad -o out {QUICK} --labels group")
    if name == "annotated.h5ad":
        (cells := anndata.read_h5ad("out/annotated.h5ad")).obs["mine"] = 1
        cells.write_h5ad("out/annotated.h5ad")
    else:
        Path("out", name).write_text("mine")
    before, more = contents("out"), "run data.h5ad -o out --n-repeats 3 --max-iter 80 --extend"

    with pytest.raises(Exception, match=f"{name}, which has been changed"):
        call(more)

    assert contents("out") == before
    Path("out", name).rename(name)
    call(more)


@pytest.mark.parametrize("command", ["run", "run --server http://127.0.0.1:9"])
def test_a_tilde_is_the_home_folder_everywhere(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("p/result.zarr").mkdir(parents=True)
    Path("p/result.zarr/raw").write_text("mine")
    with pytest.raises(Exception, match=r"already holds result\.zarr"):
        call(f"{command} ~/data.npy --output=~/p --learning-rate 1e9")
    assert contents("p") == {Path("p/result.zarr/raw"): b"mine"}
    np.save("map.npy", X[:, :2])
    call("embed ~/data.npy --output=~/q --init=~/map.npy --compare=~/map.npy --max-iter 9")
    assert Path("q/embedding.csv").exists()
    assert not Path("~").exists()


@pytest.mark.parametrize("kept", [[], ["run.json"], ["run.json", "zarr.json", "plans"]])
@pytest.mark.parametrize("change", ["", "--perplexity 5"])
def test_a_run_that_was_killed_as_it_began_bars_nothing(kept, change):
    call(f"run data.npy -o whole {QUICK}")
    (store := Path("out/result.zarr")).mkdir(parents=True)
    (store / ".0123456789abcdef").write_text("{")  # the draft of its next write
    for name in kept:
        Path("whole/result.zarr", name).rename(store / name)
    assert "Wrote" in call(f"run data.npy -o out {QUICK} {change}")


def test_two_equal_runs_at_once_succeed_or_are_refused_in_words():
    words = [PROGRAM, *f"run data.npy -o out {QUICK} -q".split()]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(words, **options) for _ in range(2)]
    said = [process.communicate()[1] for process in both]
    assert any(process.returncode == 0 for process in both)
    for process, error in zip(both, said, strict=True):
        assert process.returncode == 0 or error.startswith("Error: Another run is using")
    assert len(pd.read_csv("out/embedding.csv")) == 90
