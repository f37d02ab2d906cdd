"""What one would run each night with LightGBM: the whole log in hindsight, reports as positives.

    python -m benchmarks.nightly EVENTS.jsonl SCORES.csv

A review's trees, text model and neighbours' report rates see no report of its fold.
"""

import sys

import lightgbm
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from shillwatch.models.text.tokens import words
from shillwatch.replay.reading import ReadOptions, read_inputs

_FOLDS = KFold(5, shuffle=True, random_state=0)
_SMOOTHING = 4  # reviews at the site's rate, added to every group
_TREES = {"num_leaves": 6, "learning_rate": 0.05, "n_estimators": 160, "min_child_samples": 80}


def nightly_scores(events: pl.DataFrame) -> pl.DataFrame:
    """review_id and score, in the order of the reviews."""
    labelled = events.filter(type="label", label="fake")["review_id"].implode()
    reviews = events.filter(type="review").with_columns(
        reported=pl.col("review_id").is_in(labelled), day=pl.col("time") / 86_400
    )
    reported = reviews["reported"].to_numpy()
    links = [name for name in ("user_id", "ip", "product_id") if reviews[name].count()]
    groups = [pl.struct(name) for name in links]
    if "product_id" in links:
        groups += [pl.struct("product_id", pl.col("day") // days) for days in (30, 120)]
    if "ip" in links:
        groups.append(pl.struct("ip", "rating"))

    traits = {
        "rating": pl.col("rating"),
        "five": pl.col("rating") == 5,
        "single": pl.len().over("user_id") == 1,
        "career": pl.col("day").max().over("user_id") - pl.col("day").min().over("user_id"),
    }
    if reviews["text"].count():
        traits["wording"] = pl.lit(pl.Series(_wording(reviews["text"], reported)))
        traits["length"] = pl.col("text").str.len_chars()
    reviews = reviews.with_columns(**traits)
    averaged = [trait for trait in traits if trait not in ("career", "length")]
    behaviour = [*map(pl.col, traits), *(pl.len().over(group) for group in groups)]
    behaviour += [pl.mean(trait).over(group) for group in groups for trait in averaged]

    rates = np.zeros((len(reviews), len(groups)))
    for known, held in _FOLDS.split(reported):
        seen = pl.int_range(pl.len()).is_in(known)
        counts = reviews.with_columns(seen=seen, hit=seen & pl.col("reported"))
        prior = _SMOOTHING * reported.mean()
        shares = [
            (pl.sum("hit").over(group) + prior) / (pl.sum("seen").over(group) + _SMOOTHING)
            for group in groups
        ]
        rates[held] = _matrix(counts, shares)[held]
    features, chances = np.hstack([_matrix(reviews, behaviour), rates]), []
    for extra in (False, True):  # each suits one of the public data sets better
        trees = lightgbm.LGBMClassifier(
            extra_trees=extra, colsample_bytree=0.5, n_jobs=1, verbose=-1, **_TREES
        )
        both = cross_val_predict(trees, features, reported, cv=_FOLDS, method="predict_proba")
        chances.append(both[:, 1])
    return reviews.select("review_id", score=np.average(chances, axis=0, weights=(3, 1)))


def _wording(texts: pl.Series, reported: np.ndarray) -> np.ndarray:
    terms = TfidfVectorizer(analyzer=words, min_df=2, sublinear_tf=True)
    matrix, regression = terms.fit_transform(texts.fill_null("")), LogisticRegression(max_iter=300)
    return cross_val_predict(regression, matrix, reported, cv=_FOLDS, method="decision_function")


def _matrix(reviews: pl.DataFrame, columns: list[pl.Expr]) -> np.ndarray:
    return reviews.select(
        **{f"x{n}": each.cast(pl.Float64) for n, each in enumerate(columns)}
    ).to_numpy()


if __name__ == "__main__":
    source, target = sys.argv[1:]
    nightly_scores(read_inputs([source], ReadOptions()).events).write_csv(target)
