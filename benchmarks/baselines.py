"""What one would write with River or Vowpal Wabbit alone.

    python -m benchmarks.baselines river|vw EVENTS.jsonl SCORES.csv

Words, word pairs and counts for each user, IP and product. A review is scored on arrival, and
learned a week later as fake if it was reported by then, or else as genuine.
"""

import csv
import json
import math
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

WAIT_FOR_REPORTS = 7 * 86_400
KINDS = ("user_id", "ip", "product_id")

Event = dict[str, Any]
Features = dict[str, float]


def _words(text: str) -> list[str]:
    if text.isascii():
        return text.lower().split()
    import jieba

    return list(filter(str.isalnum, jieba.cut(text)))


def features_of(review: Event, counts: dict[str, Any]) -> Features:
    """`counts` has the earlier reviews and the reports of each of the review's KINDS."""
    words = _words(review.get("text") or "")
    terms = set(words).union(map("+".join, pairwise(words)))
    features = dict.fromkeys(terms, len(terms) ** -0.5) if terms else {}
    features[f"rating={review.get('rating')}"] = 1.0
    for kind, (earlier, reported) in counts.items():
        features[f"{kind}.first"] = float(not earlier)
        features[f"{kind}.reviews"] = math.log1p(earlier)
        features[f"{kind}.reports"] = math.log1p(reported)
        features[f"{kind}.share"] = (reported + 0.1) / (earlier + 1)
    return features


class PlainRiver:
    def __init__(self) -> None:
        from river import linear_model, optim

        self._model = linear_model.LogisticRegression(optim.AdaGrad())

    def score(self, features: Features) -> tuple[float, Features]:
        """The score, and the example to learn from later."""
        return self._model.predict_proba_one(features)[True], features

    def learn(self, example: Features, fake: bool) -> None:
        self._model.learn_one(example, fake)


class PlainWabbit:
    _RESERVED = str.maketrans(":|", "__")

    def __init__(self) -> None:
        from vowpalwabbit import Workspace

        self._model = Workspace(quiet=True, loss_function="logistic", link="logistic", b=20)

    def score(self, features: Features) -> tuple[float, str]:
        pairs = [f"{name.translate(self._RESERVED)}:{x:.4g}" for name, x in features.items() if x]
        example = "| " + " ".join(pairs)
        return self._model.predict(example), example

    def learn(self, example: str, fake: bool) -> None:
        self._model.learn(f"{1 if fake else -1} {example}")


LEARNERS = {"river": PlainRiver, "vw": PlainWabbit}


def scores(learner: str, events: Iterable[Event]) -> Iterator[tuple[str, float]]:
    """Each review's id and score. Times are ISO 8601 or Unix seconds."""
    model: Any = LEARNERS[learner]()
    tallies: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0])
    nodes_of, reported, unlearned = {}, set(), deque()
    for event in events:
        review_id, time = event["review_id"], event["time"]
        now = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time
        while unlearned and unlearned[0][0] < now:
            _, due, example = unlearned.popleft()
            model.learn(example, due in reported)
        if event["type"] == "label":
            reported.add(review_id)
            for tally in nodes_of[review_id].values():
                tally[1] += 1
            continue
        nodes = {kind: tallies[kind, event[kind]] for kind in KINDS if event.get(kind)}
        score, example = model.score(features_of(event, nodes))
        for tally in nodes.values():
            tally[0] += 1
        nodes_of[review_id] = nodes
        unlearned.append((now + WAIT_FOR_REPORTS, review_id, example))
        yield review_id, score


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    with open(source, "rb") as lines, open(target, "w", newline="") as out:  # noqa: PTH123
        csv.writer(out).writerows(scores(name, map(json.loads, lines)))
