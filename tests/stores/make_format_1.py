"""How `format-1.tar.xz` was made. It needs release 0.1.0, and is never run again.

    python make_format_1.py EMPTY_FOLDER

It holds a service's `store`, each finished job's download, two result folders, and under
`shown` what that release showed of each.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import scipy.sparse

import tsnemble

PROGRAM, URL = Path(sys.executable).with_name("tsnemble"), "http://127.0.0.1:24817"


def cells():
    """Groups that get different verdicts: apart, touching, split, mixed and too small."""
    rng = np.random.default_rng(0)
    places = np.repeat([0, 20, 22, 40, 60, 80, 100], [30, 30, 30, 20, 20, 40, 3])
    names = np.repeat(
        ["B", "CD4", "CD8", "twice", "twice", "x", "rare"], [30] * 3 + [20, 20, 40, 3]
    )
    names[130:170:2], names[:2] = "y", ""
    X = rng.normal(size=(len(places), 5)) + places[:, None] * np.eye(5)[0]
    return pd.DataFrame(X, [f"c{row}" for row in range(len(X))]).add_prefix("g"), names


def record(name, result, shown):
    agreement = result.agreement and {
        key: getattr(result.agreement, key)
        for key in ("neighbours", "layout", "outliers", "doubts", "enough_repeats")
    }
    tables = {"rows": result.to_frame(), "groups": result.groups, "scores": result.scores}
    seen = {key: table.to_dict("split") for key, table in tables.items()}
    seen |= {"agreement": agreement, "manifest": result.manifest, "maps": list(result.maps)}
    (shown / f"{name}.json").write_text(json.dumps(seen | {"findings": result.findings()}))


def folders(root, frame, labels):
    frame.assign(group=labels).to_csv(data := root / "cells.csv", index_label="id")
    np.save(other := root / "other.npy", frame.to_numpy()[:, :2])
    for name, command in [
        ("extended", f"run --n-repeats 2 --consensus landmark --compare {other}"),
        ("extended", f"run --n-repeats 4 --consensus landmark --compare {other} --extend"),
        ("single", f"embed --init {other}"),
    ]:
        output = root / "folders" / name
        words = [*command.split(), data, "-o", output, "--perplexity", "8", "--random-state", "0"]
        subprocess.run([PROGRAM, *words], check=True)
        record(f"folder-{name}", tsnemble.open_result(output), root / "shown")
        for large in ("report.html", "maps.png"):
            (output / large).unlink()


def service(root, frame, labels):
    client, quick = tsnemble.Client(URL), {"perplexity": 8, "random_state": 0}
    data = client.upload(frame, labels, name="cells")
    sparse = client.upload(scipy.sparse.csr_array(frame.to_numpy()), name="sparse")
    jobs = {
        "extended": client.ensemble(data, n_repeats=2, compare=frame.iloc[:, :2], **quick),
        "single": client.embed(data, **quick),
        "unlabelled": client.embed(sparse, n_components=1, **quick),
        "failed": client.ensemble(data, learning_rate=1e9, **quick),
        "cancelled": client.embed(data, max_iter=10**6),
    }
    jobs["cancelled"].cancel()
    record("job-before-extending", jobs["extended"].result(), root / "shown")
    jobs["extended"].extend(2)
    for name, job in jobs.items():
        if job.wait().state == "succeeded":
            record(f"job-{name}", job.result(), root / "shown")
            packed = httpx.get(f"{URL}/v1/jobs/{job.id}/result", trust_env=False).content
            (root / "downloads" / f"{name}.zip").write_bytes(packed)
    jobs["unfinished"] = client.embed(data, max_iter=10**6)
    time.sleep(1)
    listing = {
        "jobs": {name: job.status().model_dump(mode="json") for name, job in jobs.items()},
        "datasets": [dataset.model_dump(mode="json") for dataset in client.datasets()],
    }
    (root / "shown" / "service.json").write_text(json.dumps(listing))


def main(root):
    assert tsnemble.__version__ == "0.1.0"
    for name in ("shown", "downloads"):
        (root / name).mkdir(parents=True)
    folders(root, *cells())
    with subprocess.Popen([PROGRAM, "serve", "--port", URL[-5:], "--store", root / "store"]) as api:
        try:
            service(root, *cells())
        finally:
            api.terminate()
    shutil.make_archive("format-1", "xztar", root)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
