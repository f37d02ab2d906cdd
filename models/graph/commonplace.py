"""Values that so many unrelated people share that they are no evidence: a proxy's address, a guest
account, the site's default text."""

from functools import reduce

import msgspec
import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import TEXT_FACTS, Blanks
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import authors_of

_FEWEST_ON_A_LINK = 50
# Of a site's reviews. From the first share on, a value is commonplace if its reviews are like the
# others; from the second on there are too few others to tell.
_LARGE_SHARE, _NEARLY_ALL = 0.1, 0.8
_LIKE_THE_OTHERS = 0.15  # how far its share of five-star, or of one-star, reviews may be off
_FEWEST_AUTHORS_OF_A_TEXT = 8
# Copies that nearly all give one extreme rating are a default only if they are many.
_ONE_SIDED, _FEWEST_OF_ONE_SIDE = 0.9, 50
_MOST_TEXTS = 1_000
_LASTING_DAYS = 15  # a standard deviation of their times, as of reviews spread over two months


class Commonplace(msgspec.Struct):
    links: dict[str, list[int]] = {}  # keys, by column
    texts: list[int] = []  # as `exact_texts` gives them
    reviews: dict[str, int] = {}  # how many have such a value, by column or "text"

    def blanks(self, reviews: Rows) -> Blanks:
        blanks = {
            (column, ""): np.isin(reviews[column], np.array(keys, np.uint64))
            for column, keys in self.links.items()
        }
        if self.texts:
            default = np.isin(exact_texts(reviews), np.array(self.texts, np.uint64))
            blanks |= dict.fromkeys(TEXT_FACTS, default)
        return blanks


def exact_texts(reviews: Rows) -> Keys:
    """A key that only word-for-word copies share, or 0 for a short text."""
    bands = [*reviews["copies"].T, *reviews["sketch"].copy().view(np.uint64).T]
    return reduce(mix, bands) * (bands[0] != 0)


def commonplace_links(schema: Schema, reviews: Rows) -> Commonplace:
    found = Commonplace()
    some = reviews["key"] % np.uint64(len(reviews) // 20_000 + 1) == 0
    for link in (link for link in schema.links if link.kind != "target"):
        values = Groups(reviews[link.column][some])
        share = values.sizes / max(values.present.sum(), 1)
        large = (share >= _LARGE_SHARE) & (values.sizes >= _FEWEST_ON_A_LINK) & (values.keys != 0)
        if not large.any():
            continue
        rating, ordinary = reviews["rating"][some], _lasting(values, reviews.compress(some))
        for extreme in (rating > 45, (rating > 0) & (rating < 15)):
            own = values.totals(extreme)
            others = (extreme.sum() - own) / np.maximum(len(rating) - values.sizes, 1)
            ordinary &= np.abs(own / values.sizes - others) <= _LIKE_THE_OTHERS
        if len(keys := values.keys[large & (ordinary | (share >= _NEARLY_ALL))]):
            found.links[link.column] = keys.tolist()
            found.reviews[link.column] = int(np.isin(reviews[link.column], keys).sum())
    return found


def with_default_texts(
    found: Commonplace, reviews: Rows, coordinated: Array, reported: Array
) -> Commonplace:
    """Texts that many accounts leave all through the log, with no other sign of acting together."""
    keys = exact_texts(reviews)
    texts = Groups(keys)
    rows = np.flatnonzero((texts.sizes >= _FEWEST_AUTHORS_OF_A_TEXT)[texts.member] & texts.present)
    if not len(rows):
        return found
    texts, copies = Groups(keys[rows]), reviews.take(rows)
    default = texts.distinct(authors_of(copies)) >= _FEWEST_AUTHORS_OF_A_TEXT
    default &= _lasting(texts, copies, np.std(reviews["time"]))
    extremes = copies["rating"] > 45, (copies["rating"] > 0) & (copies["rating"] < 15)
    one_sided = np.maximum(*map(texts.totals, extremes)) >= _ONE_SIDED * texts.sizes
    default &= ~one_sided | (texts.sizes >= _FEWEST_OF_ONE_SIDE)
    default &= 2 * texts.totals(coordinated[rows]) < texts.sizes
    default &= texts.totals(reported[rows]) <= 2 * reported.mean() * texts.sizes + 1
    chosen = np.flatnonzero(default)[np.argsort(-texts.sizes[default], kind="stable")][:_MOST_TEXTS]
    if not len(chosen):
        return found
    counts = found.reviews | {"text": int(texts.sizes[chosen].sum())}
    return Commonplace(found.links, texts.keys[chosen].tolist(), counts)


def _lasting(groups: Groups, reviews: Rows, log_spread: float | None = None) -> Array:
    """Whether each group's reviews are spread over months, or over most of a shorter log."""
    times = reviews["time"] - np.median(reviews["time"])
    mean = groups.totals(times) / groups.sizes
    spread = np.sqrt(groups.totals(np.square(times - mean[groups.member])) / groups.sizes)
    enough = min(_LASTING_DAYS * DAY, (times.std() if log_spread is None else log_spread) / 2)
    return (spread >= enough) | (2 * groups.totals(reviews["undated"]) > groups.sizes)
