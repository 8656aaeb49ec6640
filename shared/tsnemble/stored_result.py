"""From a run's stored outputs to the fields of its `Result`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import StoreError
from tsnemble.judging.judgement import Judgement
from tsnemble.pipeline.opening import stored_columns, stored_feature_names
from tsnemble.pipeline.tasks import last_task, repeat_name, task_name
from tsnemble.report.result_data import concluded
from tsnemble.store.run import INPUTS, UNFINISHED, Run
from tsnemble.wording import quoted


def fields_of(run: Run) -> dict[str, Any]:
    """Read a run whole, at its latest finished revision."""
    done = run.done()
    finished = [r for r in run.revisions() if r <= run.plan.revision and last_task(r) in done]
    if not finished:
        raise StoreError(UNFINISHED)
    run = run.at(finished[-1])
    plan = run.plan
    summary = run.output(task_name("summary", plan.size))
    maps, facts = dict(summary.arrays), dict(summary.facts["maps"])
    if plan.compare:
        compared = run.output(task_name("comparison", plan.size, plan.compare))
        maps["compare"], facts["compare"] = compared.arrays["map"], compared.facts
    table = pd.DataFrame.from_dict(facts, orient="index").rename_axis("map")
    table = table.loc[list(dict.fromkeys([*maps, *facts]))]
    repeats = list(run.folder.each(run.output, map(repeat_name, range(plan.size))))
    settings = pd.DataFrame(map(vars, plan.members)).rename_axis("repeat")
    judgement = Judgement.read(run.output(last_task(plan.revision)))
    searched, names = run.output("neighbours"), stored_feature_names(run)
    per_row: dict[str, Any] = dict(run.output(task_name("measures", plan.size)).arrays)
    if "clusters" in done:  # release 0.1.0 found none
        per_row |= run.output("clusters").arrays
    return dict(
        maps=maps,
        repeats=np.stack([repeat.arrays["map"] for repeat in repeats]),
        sampled=np.stack([repeat.arrays["sampled"] for repeat in repeats]),
        repeat_settings=settings[["seed", "perplexity", "rows"]],
        scales=np.array(summary.facts.get("scales", [1.0])),
        scores=table.reindex(columns=["cost", "recall", "layout", "alpha"]).astype(float),
        history={
            name: pd.DataFrame(rows, columns=["iteration", "cost", "alpha"]).astype(
                {"iteration": int}
            )
            for name, rows in table["history"].dropna().items()
        },
        ids=ids_of(run),
        label_columns=stored_columns(run, "labels"),
        shown=stored_columns(run, "shown"),
        feature_names=names,
        neighbours=searched.arrays.get("nearest"),
        manifest=run.manifest
        | {
            "params": run.params.model_dump(),
            "data": run.manifest["data"] | _of_the_data(plan.reading, searched.facts, names),
            "seeds": [member.seed for member in plan.members],
            "notes": summary.facts["notes"],
            "layout_weight": summary.facts["layout_weight"],
            "criteria": judgement.criteria,
        },
        **concluded(judgement, of_labels=not judgement.of_clusters),
        **per_row,
    )


def ids_of(run: Run) -> NDArray[Any]:
    """Without ids, the rows are numbered from 0."""
    named = "ids" in run.marker(INPUTS)["arrays"]
    return np.asarray(run.array(INPUTS, "ids")) if named else np.arange(run.shape[0])


def _of_the_data(
    reading: Sequence[str], facts: Mapping[str, Any], names: Sequence[str]
) -> dict[str, Any]:
    """The manifest's account of it. `facts` are the search's, which 0.1.0 did not keep."""
    done = facts.get("preprocessing", "")
    dominant = [
        quoted(names[i]) if names else f"column {i} (counting from 0)"
        for i in facts.get("dominant", ())
    ]
    return {
        "reading": [*reading, *filter(None, [done])],
        "preprocessing": done,
        "dominant": dominant,
    }
