"""Which messages the worker takes, and when it takes them to have arrived."""

from types import SimpleNamespace

import pytest

from shillwatch.models.schema.events import Review
from shillwatch.models.state.store import Position
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker import sequence
from shillwatch.stream_app.worker.arrivals import Arrivals

NOW = 1_767_225_600.0
BY_PRODUCER, BY_BROKER = 0, 1


def message(offset, timestamp, timestamp_type=BY_BROKER, headers=None):
    return SimpleNamespace(partition=0, **locals())


def test_messages_with_one_timestamp_keep_their_order_wherever_reading_resumes():
    whole, messages = Arrivals({0: Position(0, 0.0)}), [message(n, NOW) for n in range(6)]
    first = [whole.take(each, NOW) for each in messages[:3]]
    resumed = Arrivals(whole.positions)
    rest = [whole.take(each, NOW) for each in messages[3:]]
    assert [resumed.take(each, NOW + 99) for each in messages[3:]] == rest
    assert sorted(set(first + rest)) == first + rest


def test_a_producers_timestamp_dates_the_event_and_does_not_move_arrivals():
    arrivals = Arrivals({0: Position(0, NOW - 5)})
    arrived, time = arrivals.take(message(0, NOW - 40 * 86_400, BY_PRODUCER), NOW)
    assert (round(arrived), time) == (NOW - 5, NOW - 40 * 86_400)
    assert arrivals.take(message(1, 4e9, BY_PRODUCER), NOW) == (NOW, NOW)


def test_a_wild_time_in_a_stored_position_is_dropped():
    assert Arrivals({0: Position(7, 4e9)}).take(message(7, NOW), NOW) == (NOW, NOW)


def test_an_event_that_came_over_http_arrived_when_the_server_says():
    def arrival(stated):
        headers = event_message(Settings(_env_file=None), Review(review_id="r"), stated).headers
        return Arrivals({0: Position(0, 0.0)}).take(message(0, NOW, headers=headers), NOW)[0]

    assert [arrival(NOW - 2), arrival(4e9), arrival(float("nan"))] == [NOW - 2, NOW, NOW]


def test_no_message_is_taken_past_a_gap_unless_kafka_itself_has_it(monkeypatch):
    monkeypatch.setattr(sequence, "_PATIENCE_SECONDS", -1)
    taken = sequence.MessageSequence({0: 5})
    taken.note_gap(0, range(7, 9))
    assert [n for n in (3, 4, 5, 6, 6, 9) if taken.admits(message(n, NOW))] == [5, 6, 9]
    taken.check()
    assert [n for n in (40, 41, 10) if taken.admits(message(n, NOW))] == [10]
    with pytest.raises(KafkaUnavailable, match="lost its place"):
        taken.check()
