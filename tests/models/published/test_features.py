import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from shillwatch.models.graph.groups import Groups
from shillwatch.models.published.mhcc import NodeClassifier
from shillwatch.models.published.neighbours import sibling_labels


def standardised(values):
    return (values - np.mean(values)) / np.std(values)


def test_text_is_the_usual_tf_idf_of_words_and_pairs(network_of):
    texts = ["good food here", "good food there", "bad food here", "bad bad wine"]
    usual = TfidfVectorizer(ngram_range=(1, 2), binary=True).fit_transform(texts)
    ours = network_of(texts).text
    apart = ~np.eye(len(texts), dtype=bool)
    assert np.allclose((ours @ ours.T).toarray()[apart], (usual @ usual.T).toarray()[apart])


def test_an_ip_has_its_counts_and_its_mean_rating(network_of):
    network = network_of(
        ["aa bb", "aa bb", "aa bb", "cc dd", "ee ff", "cc dd", "ee ff"],
        ip=[1, 1, 1, 2, 2, 3, 3],
        user=[1, 2, 3, 4, 5, 6, 0],
        rating=[50, 50, 50, 10, 30, 40, 0],
    )
    features = network.nodes[1].behaviour.T
    for expected in (np.log([3, 2, 2]), np.log1p([3, 2, 1]), [5, 2, 4]):
        assert any(np.allclose(column, standardised(expected)) for column in features)


def test_only_the_likeness_of_texts_tells_these_users_apart(network_of):
    network = network_of(["aa bb", "aa bb", "aa bb", "cc dd"], user=[1, 1, 2, 2])
    assert np.allclose(network.nodes[0].behaviour, [[1], [-1]])


def test_reviews_without_a_user_are_not_neighbours():
    features = sibling_labels(Groups(np.array([0, 0, 7, 7])), np.array([True, True, True, False]))
    assert not features[:2].any()
    assert features[2, -1] < 0 < features[3, -1]


@given(st.lists(st.integers(1, 25), min_size=40, max_size=40), st.integers(0, 39))
def test_a_review_never_sees_its_own_label_in_its_user(network_of, users, review):
    (nodes,) = network_of([""] * 40, user=users).nodes
    labels = np.arange(40) % 3 == 0
    classifier = NodeClassifier(nodes, labels)
    classifier.learn(labels)
    flipped = labels ^ (np.arange(40) == review)
    changed = (classifier.seen_by_reviews(labels) != classifier.seen_by_reviews(flipped)).any(1)
    siblings = (nodes.groups.member == nodes.groups.member[review]) & (np.arange(40) != review)
    assert (changed == siblings).all()
