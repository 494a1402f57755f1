"""Columns that say which nodes or edges are for training, validation and testing."""

import unicodedata

import numpy as np
import pyarrow.compute as pc

from graphprobe.data.arrays import is_binary
from graphprobe.errors import option
from graphprobe.io.names import SPLIT_NAMES, SPLIT_WORDS, key, split_part, vocabulary, words
from graphprobe.io.raw import SPLIT_PARTS
from graphprobe.io.tables.cells import (
    GAPS,
    SAMPLE,
    decoded,
    distinct_words,
    is_blank,
    is_number,
    is_text,
    plain_numbers,
    tidy,
)
from graphprobe.io.tables.table import Table

_MOST_WORDS = 20
_NO_PART = GAPS | vocabulary("unused unlabeled unlabelled unknown other ignore excluded -1")


def _part(cell: str) -> str | None:
    """train, val or test; "" for none of them; None for a word that is not known."""
    text = unicodedata.normalize("NFKC", cell).lower()
    return "" if text in _NO_PART else SPLIT_WORDS.get(key(text))


def split_masks(table: Table, place: int) -> dict[str, np.ndarray]:
    cells, codes = distinct_words(table.columns[place])
    found = [_part(cell) for cell in cells.to_pylist()]
    if None in found:
        way_out = (
            f"a split column holds train, val or test. Use those, or leave it out with {option('ignore_columns')}."
        )
        raise table.fault(place, int(np.argmax(codes == found.index(None))), way_out)
    return {part: np.array([*(one == part for one in found), False])[codes] for part in SPLIT_PARTS}


def holds_split_words(table: Table, place: int) -> bool:
    """It is named `split`, or it holds train and test. An unknown word beside those is for `split_masks` to refuse."""
    column, name = decoded(table.columns[place]), words(table.names[place])
    if "_".join(word for word in name if not word.isdecimal()) in SPLIT_NAMES - {"fold"}:
        return not is_blank(column).all()
    if not is_text(column) or any(cell and is_number(cell) and cell != "-1" for cell in column[:3].to_pylist()):
        return False
    if len(pc.unique(column[:SAMPLE])) > _MOST_WORDS or len(kinds := pc.unique(column)) > _MOST_WORDS:
        return False
    cells = set(tidy(kinds).drop_null().to_pylist())
    found = set(map(_part, cells))
    return {"train", "test"} <= cells or (None not in found and "train" in found and bool(found & {"val", "test"}))


def find_splits(table: Table, free: list[int]) -> tuple[list[int], dict[str, list[np.ndarray]]]:
    """The split columns, and for each part a mask over the rows for each split."""
    places: list[int] = []
    masks: dict[str, list[np.ndarray]] = {}
    for place in free:
        if holds_split_words(table, place):
            places.append(place)
            for part, mask in split_masks(table, place).items():
                masks.setdefault(part, []).append(mask)
    if places:  # where no row says train, the training part is whatever the others leave
        return places, {part: rows for part, rows in masks.items() if part != "train" or np.any(rows)}
    for place in free:
        if (named := split_part(table.names[place])) and is_binary(values := plain_numbers(table.columns[place])):
            places.append(place)
            masks.setdefault(named, []).append(np.asarray(values == 1))
    # A lone `valid` or `dev` column is an ordinary feature.
    return (places, masks) if "train" in masks or "test" in masks else ([], {})
