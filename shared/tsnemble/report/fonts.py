"""Users' text in a figure: in fonts that have its letters, or else spelled out."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

from tsnemble.wording import escaped


@dataclass(frozen=True)
class Lettering:
    """Matplotlib would draw a box for a letter that its font lacks, and print the letter raw."""

    families: list[str]
    missing: set[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        usual = font_manager.findfont(font_manager.FontProperties())
        missing = {letter for text in texts for letter in text if letter.isprintable()}
        missing -= _letters(usual)
        families = list(rcParams["font.family"])
        for path in _installed() if missing else ():
            if missing & _letters(path):
                with suppress(OSError, RuntimeError, NotImplementedError):  # a bitmap font, say
                    font_manager.fontManager.addfont(path)
                    families.append(FT2Font(path).family_name)
                    missing -= _letters(path)
            if not missing:
                break
        return cls(families, missing)

    def __call__(self, text: str) -> dict[str, Any]:
        """The properties of a `Text` that reads as this, with no $ taken for mathematics."""
        spelled = "".join(ascii(x)[1:-1] if x in self.missing else x for x in escaped(text))
        return {"text": spelled, "fontfamily": self.families, "parse_math": False, "usetex": False}


def _installed() -> list[str]:
    """Sans-serif and regular ones first. A last-resort font has nothing but boxes."""
    paths = {path: path.lower() for path in font_manager.findSystemFonts()}
    usable = [path for path, name in paths.items() if "lastresort" not in name]
    return sorted(usable, key=lambda path: ("sans" not in paths[path], "bold" in paths[path], path))


@cache
def _letters(path: str) -> frozenset[str]:
    with suppress(OSError, RuntimeError):
        return frozenset(map(chr, FT2Font(path).get_charmap()))
    return frozenset()
