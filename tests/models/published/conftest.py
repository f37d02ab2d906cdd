import numpy as np
import pytest

from shillwatch.models.published import Network
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.rows import blank_rows, review_type
from shillwatch.models.text.tokens import Tokens


@pytest.fixture(scope="session")
def network_of():
    """Builds a network from texts and any columns of a review row."""

    def build(texts, **columns):
        reviews = blank_rows(review_type(Schema()), np.arange(1, len(texts) + 1, dtype=np.uint64))
        reviews["length"] = [len(text) for text in texts]
        for name, values in columns.items():
            reviews[name] = values
        return Network(reviews, Tokens(texts).terms())

    return build
