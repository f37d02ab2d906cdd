"""Plain Faust workers to time the service against, with the servers of the SHILLWATCH_* variables.

    python -m benchmarks.service_baselines textbook|read-only

textbook: one event at a time, with one Redis round trip and a River model.
read-only: parses each event and does nothing else, but for one message in a thousand events.
"""

import json
import os
import sys
from collections import deque
from collections.abc import Callable
from tempfile import TemporaryDirectory

import faust
import redis.asyncio

from benchmarks.baselines import KINDS, WAIT_FOR_REPORTS, Event, Features, features_of

EVENTS_A_MARK = 1_000


class Textbook:
    def __init__(self, prefix: str) -> None:
        from river import linear_model, optim

        self._model = linear_model.LogisticRegression(optim.AdaGrad())
        self._redis = redis.asyncio.from_url(os.environ["SHILLWATCH_REDIS"])
        self._prefix = prefix
        self._unlearned: deque[tuple[Event, Features]] = deque()
        self._reported: set[str] = set()

    async def handle(self, message: bytes) -> Event | None:
        event = json.loads(message)
        while self._unlearned and self._unlearned[0][0]["time"] < event["time"] - WAIT_FOR_REPORTS:
            review, features = self._unlearned.popleft()
            self._model.learn_one(features, review["review_id"] in self._reported)
        return await (
            self._score(event, message) if event["type"] == "review" else self._report(event)
        )

    async def _score(self, review: Event, message: bytes) -> Event:
        nodes, commands = self._nodes(review), self._redis.pipeline(transaction=False)
        for node in nodes.values():
            commands.hincrby(node, "reviews").hget(node, "reports")
        answers = iter(await commands.set(self._prefix + review["review_id"], message).execute())
        counts = {kind: (next(answers) - 1, int(next(answers) or 0)) for kind in nodes}
        features = features_of(review, counts)
        self._unlearned.append((review, features))
        score = self._model.predict_proba_one(features)[True]
        return {"review_id": review["review_id"], "score": score}

    async def _report(self, label: Event) -> None:
        self._reported.add(label["review_id"])
        stored = await self._redis.get(self._prefix + label["review_id"])
        commands = self._redis.pipeline(transaction=False)
        for node in self._nodes(json.loads(stored or "{}")).values():
            commands.hincrby(node, "reports")
        await commands.execute()

    def _nodes(self, review: Event) -> dict[str, str]:
        return {kind: f"{self._prefix}{kind}:{review[kind]}" for kind in KINDS if kind in review}


class ReadOnly:
    def __init__(self, prefix: str) -> None:
        self._read = 0

    async def handle(self, message: bytes) -> Event | None:
        json.loads(message)
        self._read += 1
        return {"read": self._read} if self._read % EVENTS_A_MARK == 0 else None


def main(new_handler: Callable[[str], Textbook | ReadOnly], folder: str) -> None:
    namespace = os.environ["SHILLWATCH_NAMESPACE"]
    app = faust.App(
        f"{namespace}.baseline",
        broker=f"kafka://{os.environ['SHILLWATCH_KAFKA']}",
        datadir=folder,
        stream_buffer_maxsize=16_384,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
    )
    scores = app.topic(f"{namespace}.scores")

    @app.agent(app.topic(f"{namespace}.events"))
    async def agent(stream: faust.StreamT) -> None:
        handler = new_handler(f"{namespace}:")
        async for message in stream:
            if answer := await handler.handle(message):
                await scores.send(value=json.dumps(answer).encode())

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main({"textbook": Textbook, "read-only": ReadOnly}[sys.argv[1]], scratch)
