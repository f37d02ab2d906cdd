"""Fetched records that wait for their turn, and how they are cut into batches."""

from collections import deque

from aiokafka import ConsumerRecord

# A batch is one Redis call, which must stay short: Redis serves nobody else meanwhile.
BATCH_EVENTS = 300
BATCH_BYTES = 2**20


class Backlog:
    def __init__(self, partitions: list[int]) -> None:
        self._waiting: dict[int, deque[ConsumerRecord]] = {p: deque() for p in partitions}

    def __bool__(self) -> bool:
        return any(self._waiting.values())

    def exhausted(self) -> list[int]:
        """The partitions worth fetching for. Of the others, at most one fetch is held."""
        return [partition for partition, records in self._waiting.items() if not records]

    def add(self, fetched: dict[int, list[ConsumerRecord]]) -> None:
        for partition, records in fetched.items():
            self._waiting[partition].extend(records)

    def take(self) -> list[ConsumerRecord]:
        """Evenly from all partitions, so that none runs far ahead of the others in time."""
        batch: list[ConsumerRecord] = []
        size = 0
        while waiting := [records for records in self._waiting.values() if records]:
            for _ in range(min(map(len, waiting))):
                for records in waiting:
                    batch.append(record := records.popleft())
                    size += record.serialized_value_size
                if len(batch) >= BATCH_EVENTS or size >= BATCH_BYTES:
                    return batch
        return batch
