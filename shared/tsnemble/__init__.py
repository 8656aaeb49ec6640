"""Run t-SNE many times, draw one consensus map, and see which parts of it hold.

`help()` on each of these names gives its parameters, its results and an example:

    EnsembleTSNE    many maps, their consensus, and tests of the groups
    TSNE            one map, in place of scikit-learn's
    annotate        an ensemble on an AnnData, for scanpy
    read            a file, read as the command line reads it
    Result          the maps, verdicts, figures and report of a run
    open_result     a result that was saved in a folder
    Client          the same work on a server
    InputError      bad data or parameters; like all of our errors, a TsnembleError
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "TSNE",
    "Client",
    "EnsembleTSNE",
    "InputError",
    "Result",
    "TsnembleError",
    "annotate",
    "open_result",
    "read",
]

from tsnemble.errors import InputError, TsnembleError

if TYPE_CHECKING:
    from tsnemble.estimators import TSNE, EnsembleTSNE
    from tsnemble.readers.read import read
    from tsnemble.result import Result, open_result
    from tsnemble.sdk import Client
    from tsnemble.single_cell import annotate

    __version__: str
else:
    # These load on first use, so that `--help` and the client never wait for numba.
    _HOMES = {
        "TSNE": "estimators",
        "EnsembleTSNE": "estimators",
        "Result": "result",
        "open_result": "result",
        "read": "readers.read",
        "Client": "sdk",
        "annotate": "single_cell",
    }

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
