"""`help()` is the reference: it explains every public name, and its examples run.

A docstring has the sections `Args:`, `Returns:`, `Attributes:` and `Example:`. A method's example
goes on from its class's, as `help()` prints them. Examples run in an empty folder, and `Client()`
finds a real server.
"""

import dataclasses
import doctest
import inspect
import re

import matplotlib
import pytest

import tsnemble
import tsnemble.sdk
from tests.service.cluster import Cluster
from tsnemble.params import EnsembleParams
from tsnemble.readers.options import ReadOptions

PUBLIC = {
    name: getattr(package, name) for package in (tsnemble, tsnemble.sdk) for name in package.__all__
}
INTERNAL = {"Result.read"}  # it takes the store's own objects


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("tsnemble")


def methods(public):
    """Those that we wrote, and not what scikit-learn or `Exception` hands down."""
    members = inspect.getmembers(public, inspect.isroutine) if inspect.isclass(public) else []
    ours = {name: member for name, member in members if name[0] != "_" and is_ours(member)}
    return {name: member for name, member in ours.items() if member.__qualname__ not in INTERNAL}


def section(thing, title):
    found = re.search(rf"^{title}:\n((?:    .*\n|\n)+)", (inspect.getdoc(thing) or "") + "\n", re.M)
    return found[1] if found else ""


def explained(thing, title):
    """The names that a section's entries begin with: `a: text`, `a, b: text` or `**a: text`."""
    entries = re.findall(r"^    ([\w*]+(?:, [\w*]+)*): \S", section(thing, title), re.M)
    return {name.lstrip("*") for entry in entries for name in entry.split(", ")}


def lacks(routine):
    """What a function's docstring leaves out."""
    signature = inspect.signature(routine)
    missing = sorted(signature.parameters.keys() - {"self"} - explained(routine, "Args"))
    if signature.return_annotation is not None and not section(routine, "Returns"):
        missing.append("Returns")
    return missing + ["Example"] * (">>>" not in section(routine, "Example"))


def class_lacks(cls):
    """Users are handed a `Result` or a `Job`, and never construct one."""
    called = is_ours(cls.__init__) and cls.__name__ not in ("Result", "Job")
    missing = set(inspect.signature(cls).parameters) - explained(cls, "Args") if called else set()
    properties = inspect.getmembers(cls, lambda m: isinstance(m, property) and is_ours(m.fget))
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else []
    attributes = {name for name, member in properties if not member.__doc__}
    attributes |= {field.name for field in fields}
    missing |= {name for name in attributes if name[0] != "_"} - explained(cls, "Attributes")
    return sorted(missing) + ["Example"] * (">>>" not in section(cls, "Example"))


@pytest.mark.parametrize("name", PUBLIC)
def test_help_explains_everything(name):
    public = PUBLIC[name]
    missing = {name: class_lacks(public) if inspect.isclass(public) else lacks(public)}
    missing |= {method: lacks(routine) for method, routine in methods(public).items()}
    assert {where: what for where, what in missing.items() if what} == {}


@pytest.mark.parametrize(
    ("model", "public"), [(EnsembleParams, tsnemble.EnsembleTSNE), (ReadOptions, tsnemble.read)]
)
def test_a_parameters_text_is_its_models(model, public):
    text = " ".join(public.__doc__.split())
    for name, field in model.model_fields.items():
        assert field.description
        assert f"{name}: {field.description}" in text


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("server"), n_jobs=2) as cluster:
        yield cluster


def run_example(thing, names):
    """Returns the names as the example left them."""
    test = doctest.DocTestParser().get_doctest(
        inspect.getdoc(thing) or "", names, thing.__qualname__, None, None
    )
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    if runner.run(test, out=report.append, clear_globs=False).failed:
        pytest.fail("".join(report), pytrace=False)
    return test.globs


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, request, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    public = PUBLIC[name]
    if public.__module__.startswith("tsnemble.sdk"):
        cluster = request.getfixturevalue("server")
        monkeypatch.setenv("TSNEMBLE_SERVER", cluster.url)
        monkeypatch.setenv("TSNEMBLE_TOKEN", cluster.token)

    names = run_example(public, {})
    for method in methods(public).values():
        run_example(method, names)

    for made in names.values():  # attributes that appear only on an instance, such as `embedding_`
        if type(made) is public and hasattr(made, "__dict__"):
            known = explained(public, "Attributes") | explained(public, "Args")
            assert {attribute for attribute in vars(made) if attribute[0] != "_"} - known == set()
