"""Throwaway servers on loopback that can lose a node: three brokers, and a Redis with a replica."""

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import redis

from scripts.services import HOST, START_SECONDS, KafkaServer, RedisServer, ServiceError


@contextmanager
def kafka_cluster(size: int = 3) -> Iterator[list[KafkaServer]]:
    """Each node is a broker and a controller."""
    with ExitStack() as stack:
        nodes = [KafkaServer() for _ in range(size)]
        voters = ",".join(f"{n}@{node.addresses['CONTROLLER']}" for n, node in enumerate(nodes))
        for number, node in enumerate(nodes):
            stack.callback(node.close)
            node.cluster_id = nodes[0].cluster_id
            node.config |= {
                "node.id": number,
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": size,
                "min.insync.replicas": size // 2 + 1,
            }
        with ThreadPoolExecutor(size) as pool:  # none answers before a majority is up
            list(pool.map(KafkaServer.start, nodes))
        yield nodes


class RedisPair:
    """A primary and its replica behind one address, as a managed Redis is."""

    def __init__(self) -> None:
        config = {"repl-diskless-sync-delay": 0}
        self.primary, self.replica = RedisServer(config), RedisServer(config)
        self._loop = asyncio.new_event_loop()
        self._proxy = self._loop.run_until_complete(asyncio.start_server(self._forward, HOST))
        self.url = f"redis://{HOST}:{self._proxy.sockets[0].getsockname()[1]}/0"

    def __enter__(self) -> "RedisPair":
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.primary.start()
        self.replica.start()
        _command(self.replica, "REPLICAOF", HOST, self.primary.port)
        return self

    def __exit__(self, *_: object) -> None:
        self.primary.close()
        self.replica.close()
        self._loop.call_soon_threadsafe(self._proxy.close)

    def cut_replication(self) -> None:
        """From now on the replica falls behind."""
        deadline = time.monotonic() + START_SECONDS
        while _command(self.replica, "INFO", "replication")["master_link_status"] != "up":
            if time.monotonic() > deadline:
                raise ServiceError("The replica does not reach its primary")
            time.sleep(0.05)
        _command(self.replica, "REPLICAOF", "NO", "ONE")

    def fail_over(self, *, crash: bool) -> None:
        """After `cut_replication`. Without a crash, connections to the old primary stay open."""
        old, new = self.primary, self.replica
        if crash:
            old.kill()
            self.primary, self.replica = new, old
            old.start()
        _command(old, "REPLICAOF", HOST, new.port)
        self.primary, self.replica = new, old

    async def _forward(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            answers, questions = await asyncio.open_connection(HOST, self.primary.port)
        except OSError:
            writer.close()
        else:
            await asyncio.gather(_pump(reader, questions), _pump(answers, writer))


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**18):
            writer.write(data)
            await writer.drain()
    writer.close()


def _command(server: RedisServer, *words: object) -> dict:
    with redis.from_url(server.url) as client:
        return client.execute_command(*words)
