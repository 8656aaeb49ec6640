"""A pipe on Windows, whose code page lacks most of Unicode."""

import os
import subprocess

import numpy as np
import pandas as pd

from tests.service.cluster import TSNEMBLE


def test_a_name_that_the_code_page_lacks_is_escaped_there_and_whole_in_the_files(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3))).add_prefix("g")
    table.assign(**{"IFN-γ": ["α", "β"] * 30}).to_csv(tmp_path / "cells.csv", index=False)
    # Windows also opens files in its code page, for which the C locale's ASCII stands in here.
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0", "LC_ALL": "C"}
    run = subprocess.run(
        [TSNEMBLE, "run", "cells.csv", "--n-repeats", "2", "-o", "out"],
        cwd=tmp_path,
        env=os.environ | legacy,
        capture_output=True,
    )
    assert run.returncode == 0, run.stderr
    assert rb"IFN-\u03b3" in run.stdout
    assert "α" in (tmp_path / "out/embedding.csv").read_text("utf-8")
