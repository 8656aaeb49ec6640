"""`TSNE` and `EnsembleTSNE`, as scikit-learn estimators."""

from tsnemble.estimators.ensemble import EnsembleTSNE
from tsnemble.estimators.single import TSNE

__all__ = ["TSNE", "EnsembleTSNE"]
