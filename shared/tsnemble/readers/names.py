"""What the name of a column, an array or a row says of it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache


@lru_cache(maxsize=1)  # a name meets several patterns in a row
def _key(name: str) -> str:
    """`cellID`, `Cell id` and `CELL.ID` are all `cell_id`."""
    return re.sub(r"[\W_]+", "_", re.sub("(?<=[a-z])(?=I[Dd]$)", "_", name)).strip("_").lower()


def _one_of(*patterns: str) -> Callable[[str], bool]:
    regex = re.compile("|".join(patterns))
    return lambda name: bool(regex.fullmatch(_key(name)))


_LABELS = [  # the best first
    rf"(.+_)?({words})(_(ids?|names?|\d.*))?"
    for words in (
        "labels?",
        "cell_?types?|annotations?",
        "groups?|class(es)?|species|targets?|digit|category",
        "(meta)?clusters?|leiden|louvain|kmeans|phenograph|flowsom",
        "snn_res|condition|treatment|type|batch|donor|patient|subject|plate|replicate|ident",
    )
] + ["y"]
_ID = (
    r"(.+_)?id|.+_ids|id_.+|(sample|cell|row|obs)_?(ids?|names?|no|number)?|(cell_)?barcodes?"
    r"|name|index|idx|(patient|subject)id"
)
_FEATURES = r"(gene|feature|protein|marker|probe|symbol|entrez)s?(_?(ids?|names?|symbols?))?"

names_labels = _one_of(*_LABELS)
names_codes = _one_of(_ID)
names_ids = _one_of(_ID, "ids|samples|cells|names")  # IDS is also a gene, and cells a count
names_nothing = _one_of("", r"unnamed_\d+", r"index_level_\d+")
names_features = _one_of(_FEATURES)
describes_features = _one_of(_FEATURES, "(gene_)?(chr|chromosome|start|end|strand|length|width)")
names_quality = _one_of(
    "n(count|feature)_.+|n_?(genes?|counts|umis?)(_by_counts)?|(log1p_)?(total|pct)_counts.*",
    "percent_(mt|mito|ribo)|doublet_score|event_length",
)
_RANKS = [_one_of(pattern) for pattern in _LABELS]
_AXIS = re.compile(r"((?:x_)?(?:pca?|harmony|lsi|scvi|umap|t.?sne)\D?)\d+", re.IGNORECASE)
_BARCODE = re.compile(r"(?<![A-Z])[ACGT]{12,18}(?![A-Z])")
# Stable ids, and families of symbols that any long list of genes draws on.
_GENE = re.compile(
    r"ENS[A-Z]*G\d{6}.*|FBgn\d+|WBGene\d+|AT\dG\d{5}|SLC\d+A\d+|(ZNF|ZFP|TMEM|RP[LS])\d\d+"
    r"|MT-(CO|ND)\d|ACTB|GAPDH|MALAT1",
    re.IGNORECASE,
)


def label_rank(name: str) -> int:
    """The lower, the likelier that a column of this name holds the labels."""
    return next((rank for rank, fits in enumerate(_RANKS) if fits(name)), len(_RANKS))


def embedding_stems(names: Sequence[str]) -> list[str]:
    """`PC_` if there are `PC_1` and `PC_2`, and likewise for other embeddings."""
    stems = {axis[1] for name in names if (axis := _AXIS.fullmatch(name))}
    return sorted(stem for stem in stems if f"{stem}1" in names and f"{stem}2" in names)


def are_barcodes(names: Sequence[str]) -> bool:
    sample = names[-200:]
    return 2 * sum(bool(_BARCODE.search(name)) for name in sample) > len(sample)


def are_genes(names: Sequence[str]) -> bool:
    return len(set(filter(_GENE.fullmatch, names))) > 1
