"""The report as one HTML file, and a result's view in a notebook.

The plots are BokehJS's, driven from `assets/report.js`. Bokeh's Python side is never imported:
it would take longer to load than the whole report takes to write.
"""

import base64
import io
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import jinja2
from markupsafe import Markup

from tsnemble.dataset import as_text
from tsnemble.report.findings import findings
from tsnemble.report.group_tables import group_tables
from tsnemble.report.methods import methods
from tsnemble.report.payload import payload
from tsnemble.report.result_data import (
    MAP_TITLES,
    ResultData,
    labelled_by,
    main_name,
    neighbours_scored,
    side_by_side,
)
from tsnemble.report.variation import what_was_varied
from tsnemble.wording import listed, p_value, percent

_ASSETS = Path(__file__).parent / "assets"


def report_html(result: ResultData) -> str:
    return _template("report.html").render(
        result=result,
        findings=findings(result),
        methods=methods(result),
        varied=listed(what_was_varied(result)),
        k=neighbours_scored(result),
        main=main_name(result),
        maps={name: MAP_TITLES[name] for name in side_by_side(result)},
        **group_tables(result),
        further={name: group_tables(labelled_by(result, name)) for name in result.further_tables},
        payload=payload(result),
        style=_verbatim(_ASSETS / "report.css"),
        scripts=[_verbatim(path) for path in (*_bokeh_scripts(), _ASSETS / "report.js")],
    )


def notebook_html(result: ResultData) -> str:
    """Static, since notebooks run no stored script; and small, since they store it."""
    from tsnemble.report.figures import plot

    plot(result, "map", None).savefig(picture := io.BytesIO(), format="png", dpi=90)
    return _template("notebook.html").render(
        summary=repr(result),
        findings=findings(result),
        notes=result.manifest["notes"],
        picture=base64.b64encode(picture.getvalue()).decode(),
    )


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "percent": percent,
        "p_value": p_value,
        "text": as_text,
        "count": "{:,}".format,
    }
    return environment.get_template(name)


def _bokeh_scripts() -> list[Path]:
    spec = find_spec("bokeh")
    assert spec, "bokeh is a dependency"
    folder = Path(str(spec.origin)).parent / "server/static/js"
    return [folder / "bokeh.min.js", folder / "bokeh-api.min.js"]


def _verbatim(path: Path) -> Markup:
    return Markup(path.read_text("utf-8"))
