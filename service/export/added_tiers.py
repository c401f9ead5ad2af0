"""Fitting zrstream's tiers into a file that has tiers of its own."""

from collections.abc import Collection
from itertools import chain, count

from zrstream.index import Tier


def free_name(name: str, taken: Collection[str]) -> str:
    options = chain([name, f"{name} (zrstream)"], (f"{name} (zrstream {n})" for n in count(2)))
    return next(option for option in options if option not in taken)


def fitted(tiers: dict[str, Tier], taken: Collection[str], start: float, end: float) -> dict[str, Tier]:
    """Under names that are free, and cut to the file's own span."""
    cut = {
        free_name(name, taken): [(max(start, round(a, 3)), min(end, round(b, 3)), text) for a, b, text in spans]
        for name, spans in tiers.items()
    }
    return {name: [span for span in spans if span[0] < span[1]] for name, spans in cut.items()}
