"""The report as one HTML file, and a result's view in a notebook."""

import base64
import io
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from tsnemble.dataset import as_text
from tsnemble.report.citations import references
from tsnemble.report.colourings import Groups, colourings_of
from tsnemble.report.findings import findings
from tsnemble.report.map_views import compared_views, repeat_views
from tsnemble.report.methods import methods
from tsnemble.report.result_data import ResultData, neighbours_scored
from tsnemble.report.variation import what_was_varied
from tsnemble.report.web.curves import curves
from tsnemble.report.web.payload import Payload
from tsnemble.report.web.tables import cluster_list, group_lists
from tsnemble.wording import counted, escaped, listed, p_value, percent, shortened

_HERE = Path(__file__).parent


def report_html(result: ResultData) -> str:
    colourings, compared = dict(colourings_of(result)), compared_views(result)
    # The user's own map comes straight after ours, and our other single runs after the repeats.
    first = 1 + ("compare" in result.maps)
    views = [*compared[:first], *repeat_views(result), *compared[first:]]
    return _template("report.html").render(
        result=result,
        findings=findings(result),
        methods=methods(result),
        references=references(result),
        varied=listed(what_was_varied(result)),
        k=neighbours_scored(result),
        views=views,
        colourings=colourings,
        judged={
            key: group_lists(groups.tables)
            for key, groups in colourings.items()
            if isinstance(groups, Groups) and groups.tables
        },
        clusters=cluster_list(result),
        curves=curves(result),
        payload=Payload.of(result, views, colourings),
        styles=[Markup(path.read_text("utf-8")) for path in sorted(_HERE.glob("styles/*.css"))],
        modules=_modules(),
    )


def notebook_html(result: ResultData) -> str:
    """Static, since notebooks run no stored script; and small, since they store it."""
    from tsnemble.report.figures import plot

    plot(result).savefig(picture := io.BytesIO(), format="png", dpi=90)
    return _template("notebook.html").render(
        summary=repr(result),
        findings=findings(result),
        notes=result.manifest["notes"],
        picture=base64.b64encode(picture.getvalue()).decode(),
    )


def _modules() -> dict[str, str]:
    """An import map, by which the scripts import each other though the page is one file."""
    modules = {}
    for path in sorted(_HERE.glob("scripts/*.js")):
        source = path.read_bytes() + f"//# sourceURL={path.name}".encode()
        encoded = base64.b64encode(source).decode()
        modules[f"report/{path.name}"] = f"data:text/javascript;charset=utf-8;base64,{encoded}"
    return modules


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escaped(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": percent,
        "p_value": p_value,
        "text": lambda name: shortened(as_text(name), 200),
        "count": "{:,}".format,
        "counted": counted,
        "listed": listed,
    }
    return environment.get_template(name)
