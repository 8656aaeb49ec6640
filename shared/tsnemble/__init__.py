"""Run t-SNE many times, draw one consensus map, and see which parts of it hold."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `--help` and the client never wait for numba.
_HOMES = {
    "TSNE": "estimators",
    "EnsembleTSNE": "estimators",
    "Client": "sdk",
    "Result": "result",
    "open_result": "result",
    "annotate": "single_cell",
    "InputError": "errors",
    "TsnembleError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
