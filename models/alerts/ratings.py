"""Mean ratings, as shown and without the reviews that are under suspicion."""


def rating_with_and_without(
    all_tenths: float, all_rated: float, suspect_tenths: float, suspect_rated: float
) -> tuple[float | None, float | None]:
    """From the sums of stars, in tenths, and the numbers of rated reviews.

    >>> rating_with_and_without(130, 3, 100, 2), rating_with_and_without(50, 1, 50, 1)
    ((4.33, 3.0), (5.0, None))
    """
    return _mean(all_tenths, all_rated), _mean(
        all_tenths - suspect_tenths, all_rated - suspect_rated
    )


def _mean(tenths: float, count: float) -> float | None:
    return round(float(tenths / count / 10), 2) if count > 0 else None
