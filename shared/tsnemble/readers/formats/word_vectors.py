"""Word vectors as text: word2vec's and fastText's, below a line of two sizes, and GloVe's.

They are no CSV: a word may be a quote, a comma, a # or a number.
"""

import re

import numpy as np

from tsnemble.errors import InputError
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Column, Features, Source, matrix_source, refuse_transposing
from tsnemble.wording import counted, quoted

_SIZES = re.compile(rb"([0-9]{1,12}) ([0-9]{1,6}) *[\r\n]+(?=([^\r\n]*))")
# With no line of sizes, it takes a word and many signed fractions to tell them from a table.
_GLOVE = re.compile(
    rb'(?=[^\n]* -)(?![-+.]?[0-9]|"\w)\S+( -?[0-9]+\.[0-9e-]+)( -?[0-9][0-9.e-]*){24,} ?[\r\n]'
)


def width_of(data: bytes) -> int:
    """How many values each word has, or 0 if these are not word vectors."""
    if sizes := _SIZES.match(data):
        return int(sizes[2]) if len(sizes[3].split()) - 1 == int(sizes[2]) > 1 else 0
    return len(first[0].split()) - 1 if (first := _GLOVE.match(data)) else 0


def read(data: bytes, options: ReadOptions, limits: Limits) -> Source:
    refuse_transposing(options, "A file of word vectors")
    width, sizes = width_of(data), _SIZES.match(data)
    limits.check_dense((max(map(data.count, b"\r\n")) - bool(sizes), width), 8)
    numbered = [pair for pair in enumerate(data.splitlines(), 1) if pair[1].strip()][bool(sizes) :]
    if sizes and int(sizes[1]) != len(numbered):
        raise InputError(
            f"Line 1 declares {counted(int(sizes[1]), 'word')}, but there are {len(numbered):,}."
        )
    words, matrix = [], np.empty((len(numbered), width))
    for row, (number, line) in enumerate(numbered):
        word, *values = line.rstrip().rsplit(b" ", width)  # a few of GloVe's words have spaces
        words.append(word.decode())
        try:
            if len(values) < width or re.search(rb" -?[0-9]+\.[0-9]+$", word):
                raise ValueError
            matrix[row] = list(map(float, values))
        except ValueError:
            raise InputError(
                f"Line {number} ({quoted(words[-1])}) is not a word and {width} numbers."
            ) from None
    source = matrix_source(Features(matrix), options)
    source.summary, source.is_embedding = "The features are word vectors.", True
    source.ids = Column("word", "the words that begin the lines", lambda: words)
    return source
