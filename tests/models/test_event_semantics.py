"""Random events, repeated and in any order, mean in every store what they mean in reference.py."""

import random
from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.service_rig import all_rows
from shillwatch.models.alerts.outgoing import announced_alerts, announced_verdicts
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS, NODE_COUNTERS, count_changes
from shillwatch.models.learner import Learner
from shillwatch.models.learning.model import Model, Registry
from shillwatch.models.schema.fields import IP, PRODUCT, USER
from shillwatch.models.schema.hashing import mix
from shillwatch.models.schema.ids import address_keys, field_key
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import RECEIPTS_KEPT, is_open
from shillwatch.models.state.trail import read_trail
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.stream_app.folder.store import FolderStore
from tests.models.reference import Reference
from tests.models.sites import BUILT_IN, DAY, START, frame, review, rows

IDS = [f"r{number}" for number in range(8)]
ERASABLE, LASTING = ["ann", "bob"], ["cy", "dee"]
IPS = ["192.0.2.1", "192.0.2.2", "198.51.100.1"]
TEXTS = [
    "ok",
    "fine",
    "The best noodles in the whole town, and the owner gave us free tea",
    "Cold soup after an hour of waiting, then a bill for somebody else",
]
TRUSTABLE = [("user", "ann"), ("user", "cy"), ("ip", IPS[0])]


def dated(rng, event):
    """Events arrive from day 100 to day 200, so some near dates are ahead only at first."""
    kind = rng.choices(["near", "past", "future", "none"], [6, 1, 1, 1])[0]
    if kind == "none":
        return event | {"idempotency_key": f"{rng.random()}"}
    first, days = {"near": (START, 200), "past": (DAY, 400), "future": (4e9, 400)}[kind]
    return event | {"time": first + rng.random() * days * DAY}


def events_of_review(rng, id_):
    # A review that moves to another account does so among those that are never erased.
    users = rng.choice([["ann"], ["ann"], ["bob"], LASTING, [None]])
    events = [
        {
            "type": "review",
            "review_id": id_,
            "user_id": rng.choice(users) if rng.random() < 0.75 else None,
            "ip": rng.choice([*IPS, None]),
            "product_id": rng.choice(["p", "q", None]),
            "rating": rng.choice([None, 1, 4, 5]),
            "text": text,
            "undated": users[0] not in ERASABLE and rng.random() < 0.2,
        }
        for text in rng.sample(TEXTS, rng.randint(0, 3))
    ]
    for _ in range(rng.randint(0, 3)):
        events.append(
            {
                "type": "label",
                "review_id": id_,
                "label": rng.choice(["fake", "fake", "genuine", "none"]),
                "source": rng.choice(["filter", "analyst"]),
                "note": rng.choice([None, "odd", "writes like ann, again"]),
            }
        )
    events += [{"type": "delete", "review_id": id_}] * (rng.random() < 0.2)
    return events, users[0] not in ERASABLE


def deliveries(seed):
    """Pairs of an event and its day of arrival."""
    rng, distinct, resent = random.Random(seed), [], []
    for id_ in IDS:
        events, is_lasting = events_of_review(rng, id_)
        rng.shuffle(events)
        # Only so many events of a review can be told from their repeats by a receipt.
        distinct += [dated(rng, each) for each in events[:RECEIPTS_KEPT]]
        if is_lasting and events and events[0]["type"] == "review":
            resent.append((distinct[-len(events[:RECEIPTS_KEPT])], events[0]))
        for each in events[RECEIPTS_KEPT:]:
            distinct.append(each | {"time": START + rng.random() * 100 * DAY})
    for user in rng.choices(ERASABLE, k=rng.randint(0, 3)):
        distinct.append(dated(rng, {"type": "erase", "user_id": user}))
    for kind, id_ in rng.choices(TRUSTABLE, k=rng.randint(0, 3)):
        until = rng.choice([0, START + 150 * DAY, 5e9])
        distinct.append(dated(rng, {"type": "trust", "kind": kind, "id": id_, "until": until}))
    log = distinct + rng.choices(distinct, k=len(distinct) // 2)
    rng.shuffle(log)
    for original, untimed in resent:
        log.insert(rng.randint(log.index(original) + 1, len(log)), untimed)
    return list(zip(log, sorted(rng.uniform(100, 200) for _ in log), strict=True))


def batches(seed):
    rng, log = random.Random(seed), deliveries(seed)
    while log:
        size = rng.choice([1, 3, 10, 100])
        yield log[:size]
        log = log[size:]


@cache
def node_keys(kind, *name):
    if kind == "copy":
        return Batch(BUILT_IN, frame([review("r", text=name[0])])).content["copies"][0].tolist()
    if kind == "subnet":
        return address_keys(IP, pl.Series([f"{name[0]}.1"]))[1].tolist()
    link = {"user": USER, "source": IP, "same_rating": IP}.get(kind, PRODUCT)
    keys = np.array([field_key(link, name[0])], np.uint64)
    if len(name) > 1:
        within = {"same_rating": 10 * name[1], "burst": 2 * name[1], "season": 2 * name[1] + 1}
        keys = mix(keys, within[kind])
    return keys.tolist()


def node_count(store):
    if isinstance(store, MemoryStore):
        return len(store.nodes())
    if isinstance(store, FolderStore):
        return store.database.column("SELECT count(*) FROM counts")[0]
    return int(store.connection.client.hget(f"{store.connection.prefix}meta", "counts:size") or 0)


class Consumer:
    """Keeps the highest revision of all that a store announces."""

    def __init__(self, store):
        self.alerts, self.verdicts, commit = {}, {}, store.commit

        def commit_and_fold(changes):
            commit(changes)
            self._fold(self.alerts, announced_alerts(changes), "alert_id")
            self._fold(self.verdicts, announced_verdicts(changes), "review_id")

        store.commit = commit_and_fold

    def _fold(self, held, messages, name):
        for message in messages:
            before = held.get(getattr(message, name))
            assert not before or before.revision < message.revision
            held[getattr(message, name)] = message

    def open_alerts(self):
        return {(a.kind, a.subject) for a in self.alerts.values() if a.status != "retracted"}


def assert_same_counters(store, reference):
    expected = {
        key: [totals[name] * (name in NODE_COUNTERS[node[0]]) for name in COUNTERS]
        for node, totals in reference.counters(lambda id_: field_key(PRODUCT, id_) % 96).items()
        for key in node_keys(*node)
    }
    found = store.counts(np.array(list(expected), np.uint64)).tolist()
    assert dict(zip(expected, found, strict=True)) == expected
    assert node_count(store) == len(expected)


def assert_same_content(store, reference):
    reviews, keys = reference.reviews(), rows(store, IDS)["key"]
    for id_, key, stored in zip(IDS, keys, store.content(keys).to_dicts(), strict=True):
        found = reviews.get(id_)
        expected = found.content | {"user_id": found.user} if found else {}
        assert stored == {name: expected.get(name) for name in stored} | {"key": key}
    for user in ERASABLE + LASTING:
        theirs = rows(store, [id_ for id_, each in reviews.items() if each.user == user])["key"]
        assert set(store.reviews_of(field_key(USER, user))) == set(theirs)
    for _, entry in read_trail(store, keys):
        assert "ann" not in (entry.note or "") or entry.time > reference.erasures["ann"]


@pytest.mark.parametrize(
    "seeds", [range(first, first + 30) for first in range(0, 120, 30)], ids=str
)
def test_every_store_agrees_with_the_reference_after_every_batch(new_store, seeds):
    for seed in seeds:
        print("seed", seed)
        store, reference = new_store(), Reference()
        Registry(store).publish(Model(alert_threshold=2))
        consumer, detector = Consumer(store), Detector(store)
        for batch in batches(seed):
            detector.process(frame([event | {"arrived": day} for event, day in batch]))
            for event, day in batch:
                reference.deliver(event, START + day * DAY)
            assert_same_counters(store, reference)
            assert_same_content(store, reference)
            assert consumer.open_alerts() == {("review", id_) for id_ in reference.alerted()}
        for id_, found in reference.reviews().items():
            score = consumer.verdicts[id_].score
            assert {1: "fake", 0: "genuine"}.get(score, "none") == found.label
        for kind, id_ in TRUSTABLE:
            subject = store.rows(
                "subjects", np.array(node_keys(kind.replace("ip", "source"), id_), "u8")
            )
            assert subject["until"][0] == reference.trusted_until(kind, id_)


def test_between_sweeps_the_folded_alerts_are_those_of_the_state(new_store):
    kinds = set()
    for seed in range(12):
        store = new_store()
        consumer, learner = Consumer(store), Learner(store, AlertPolicy(0.05))
        for batch in batches(seed):
            Detector(store).process(frame([event | {"arrived": day} for event, day in batch]))
            reviews, subjects = all_rows(store), all_rows(store, "subjects")
            alerted = store.content(reviews["key"][is_open(reviews["verdict"])])["review_id"]
            stored = subject_alerts(store, subjects[is_open(subjects["verdict"])])
            expected = {("review", id_) for id_ in alerted} | {(a.kind, a.subject) for a in stored}
            assert consumer.open_alerts() == expected
            nodes, sums = count_changes(store.schema, reviews[:0], reviews)
            assert (store.counts(nodes) == sums).all()
            kinds |= {kind for kind, _ in expected}
            learner.sweep(reviews, subjects, START + 200 * DAY)
    assert {"review", "user", "ip"} <= kinds
