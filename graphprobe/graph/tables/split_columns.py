"""Columns that say which nodes or edges are for training, validation and testing."""

import unicodedata

import numpy as np
import pyarrow.compute as pc

from graphprobe.graph.names import SPLIT_NAMES, SPLIT_WORDS, key, split_part, vocabulary, words
from graphprobe.graph.parts import SPLIT_PARTS
from graphprobe.graph.tables.cells import GAPS, SAMPLE, decoded, distinct, is_binary, is_text, plain_numbers, tidy
from graphprobe.graph.tables.sheet import Sheet

_NO_PART = GAPS | vocabulary("unused unlabeled unlabelled unknown other ignore excluded -1")


def _part(cell: str) -> str | None:
    """train, val or test; "" for none of them; None for a word that is not known."""
    text = unicodedata.normalize("NFKC", cell).lower()
    return "" if text in _NO_PART else SPLIT_WORDS.get(key(text))


def split_masks(sheet: Sheet, place: int) -> dict[str, np.ndarray]:
    cells, codes = distinct(tidy(sheet.columns[place]))
    found = [_part(cell) for cell in cells.to_pylist()]
    if None in found:
        way_out = "a split column holds train, val or test. Use those, or leave it out with --ignore-columns."
        raise sheet.fault(place, int(np.argmax(codes == found.index(None))), way_out)
    return {part: np.array([*(one == part for one in found), False])[codes] for part in SPLIT_PARTS}


def _holds_split_words(sheet: Sheet, place: int) -> bool:
    column, name = decoded(sheet.columns[place]), words(sheet.names[place])
    if "_".join(word for word in name if not word.isdecimal()) in SPLIT_NAMES - {"fold"}:
        return tidy(column).null_count < len(column)
    if not is_text(column) or any(cell and _part(cell.strip()) is None for cell in column[:3].to_pylist()):
        return False
    found = {_part(cell) for cell in pc.unique(tidy(column)).drop_null()[:SAMPLE].to_pylist()}
    return None not in found and {"train", "test"} <= found


def find_splits(sheet: Sheet, free: list[int]) -> tuple[list[int], dict[str, list[np.ndarray]]]:
    """The split columns, and for each part a mask over the rows for each split."""
    places: list[int] = []
    masks: dict[str, list[np.ndarray]] = {}
    for place in free:
        if _holds_split_words(sheet, place):
            places.append(place)
            for part, mask in split_masks(sheet, place).items():
                masks.setdefault(part, []).append(mask)
    if places:
        return places, masks
    for place in free:
        if (named := split_part(sheet.names[place])) and is_binary(values := plain_numbers(sheet.columns[place])):
            places.append(place)
            masks.setdefault(named, []).append(np.equal(values, 1))  # type: ignore[arg-type]
    # A lone `valid` or `dev` column is an ordinary feature.
    return (places, masks) if "train" in masks or "test" in masks else ([], {})
