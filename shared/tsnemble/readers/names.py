"""What the name of a column, an array or a row says of it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache


@lru_cache(maxsize=1)  # a name meets several patterns in a row
def _key(name: str) -> str:
    """`cellID`, `Cell id` and `CELL.ID` are all `cell_id`."""
    return re.sub(r"[\W_]+", "_", re.sub("(?<=[a-z])(?=I[Dd]$)", "_", name)).strip("_").lower()


def _named(pattern: str) -> Callable[[str], bool]:
    regex = re.compile(pattern)
    return lambda name: bool(regex.fullmatch(_key(name)))


_LABELS = (  # the best first
    "labels?",
    "cell_?types?|annotations?",
    "groups?|class(es)?|species|targets?|digit|category",
    r"(meta)?clusters?|(leiden|louvain|kmeans|phenograph|flowsom|snn_res)(_\d.*)?",
    "condition|treatment|type|batch|donor|patient|subject|plate|replicate|ident",
    "^y$",
)
_IDS = (
    r"(.+_)?id|.+_ids|id_\D+|(sample|cell|row|obs|patient|subject)_?(ids?|names?|no|number)"
    "|sample|cell|row|obs|(cell_)?barcodes?|name|index|idx"
)
_GENES = "(gene|feature|protein|marker|probe|symbol|entrez)s?(_?(ids?|names?|symbols?))?"

names_labels = _named(f"(?!n_|num_|.*_(to|per|of)_)(.+_)?({'|'.join(_LABELS)})(_ids?|_names?)?")
names_ids = _named(_IDS)
names_rows = _named(f"{_IDS}|ids|samples|cells|names")  # but IDS is also a gene, and cells a count
names_nothing = _named(r"|unnamed_\d+|index_level_\d+")
names_genes = _named(_GENES)
describes_genes = _named(f"{_GENES}|(gene_)?(chr|chromosome|start|end|strand|length|width)")
names_quality = _named(
    "n(count|feature)_.+|n_?(genes?|counts|umis?)(_by_counts)?|(log1p_)?(total|pct)_counts.*"
    "|percent_(mt|mito|ribo)|doublet_score|event_length"
)
# No letter may follow the method's name: PCAT1 and PCAT2 are genes.
_AXIS = r"(?i)((?:x_)?(?:pca?|harmony|lsi|scvi|umap|t.?sne)[\W_]?)\d+"
embedding_axis = re.compile(_AXIS).fullmatch
_BARCODE = re.compile(r"(?<![A-Z])[ACGT]{12,18}(?![A-Z])")
_GENE = re.compile(  # stable ids, and families of symbols that any long list of genes draws on
    r"(?i)ENS[A-Z]*G\d{6}.*|FBgn\d+|WBGene\d+|AT\dG\d{5}|SLC\d+A\d+|(ZNF|ZFP|TMEM|RP[LS])\d\d+"
    r"|MT-(CO|ND)\d|ACTB|GAPDH|MALAT1"
)


def label_rank(name: str) -> int:
    """The lower, the likelier that a column of this name holds the labels."""
    return min((i for i, x in enumerate(_LABELS) if re.search(x, _key(name))), default=len(_LABELS))


def are_barcodes(names: Sequence[str]) -> bool:
    return 2 * sum(bool(_BARCODE.search(name)) for name in names[-200:]) > len(names[-200:])


def are_genes(names: Sequence[str]) -> bool:
    return len(set(filter(_GENE.fullmatch, names))) > 1
