"""A throwaway Apache Kafka broker and Redis server on loopback, for tests and benchmarks.

    with KafkaServer() as kafka, RedisServer({"maxmemory": "10mb"}) as redis:
        kafka.kill()   # SIGKILL
        kafka.start()  # the same port and data

Only the standard library is used, so this runs before anything is installed.
"""

import base64
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Self

HOST = "127.0.0.1"
KAFKA_VERSION = "4.1.2"
START_SECONDS = 120

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shillwatch</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
# Its input ends when this process dies, however that happens, so no server is left behind.
_WATCHDOG = 'read _; kill -9 "$1"; sleep 1; rm -rf "$2"'
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


class ServiceError(Exception):
    """A server could not be installed or started."""


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that nothing listens on."""
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def kafka_jars() -> Path:
    """The folder of the broker's jars, which Maven fetches on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shillwatch"
    jars = cache / f"kafka-{KAFKA_VERSION}"
    if jars.is_dir():
        return jars
    print(f"Fetching Apache Kafka {KAFKA_VERSION} into {jars}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        Path(scratch, "pom.xml").write_text(_POM)
        maven = [_program("mvn", "maven"), "--quiet", "--batch-mode"]
        _run([*maven, _COPY_JARS, "-DoutputDirectory=jars"], scratch)
        with suppress(OSError):  # another run got there first
            Path(scratch, "jars").rename(jars)
    return jars


def _program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise ServiceError(f"`{name}` is not installed. On Debian: apt-get install {package}")
    return path


def _run(command: Sequence[str], folder: str | Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise ServiceError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


class Server:
    """One process with its own port and folder. Both last until `close`."""

    name: str
    greeting: bytes  # a request that only a server that is ready answers well

    def __init__(self, port: int) -> None:
        self.port = port
        self.folder = Path(tempfile.mkdtemp(prefix=f"shillwatch-{self.name.lower()}-"))
        self.process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Start, or start again, and wait until the server answers."""
        log = self.folder / "server.log"
        with log.open("ab") as output:
            # In its own session, it outlives a Ctrl-C until its clients have stopped.
            self.process = subprocess.Popen(
                self._prepare(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "watchdog", str(self.process.pid), self.folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise ServiceError(f"{self.name} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        """SIGKILL, as in a crash. The data stays."""
        for process in (self._watchdog, self.process):
            if process is not None and process.returncode is None:
                process.kill()
                process.communicate()

    def restart(self) -> None:
        self.kill()
        self.start()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answers(self) -> bool:
        with suppress(OSError), socket.create_connection((HOST, self.port), 2) as connection:
            connection.sendall(self.greeting)
            reply = connection.recv(64)
            return bool(reply) and not reply.startswith(b"-LOADING")
        return False

    def _prepare(self) -> list[str]:
        """Write what the server needs into its folder, and return its command."""
        raise NotImplementedError


class RedisServer(Server):
    """Redis as production should run it. `config` overrides redis.conf directives."""

    name = "Redis"
    greeting = b"PING\r\n"

    def __init__(self, config: Mapping[str, object] | None = None) -> None:
        super().__init__(*free_ports(1))
        self.url = f"redis://{HOST}:{self.port}/0"
        self.config = {
            "bind": HOST,
            "port": self.port,
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
            **(config or {}),
        }

    def _prepare(self) -> list[str]:
        options = [part for key, value in self.config.items() for part in (f"--{key}", str(value))]
        return [_program("redis-server", "redis-server"), *options]


class KafkaServer(Server):
    """One KRaft node, broker and controller. `config` overrides server.properties.

    `listeners` names more security protocols to listen with, such as "SASL_SSL";
    `addresses` says where each is.
    """

    name = "Kafka"
    greeting = struct.pack(">ihhih", 10, 18, 0, 1, -1)  # ApiVersions, version 0

    def __init__(
        self, config: Mapping[str, object] | None = None, listeners: Sequence[str] = ()
    ) -> None:
        protocols = ["PLAINTEXT", "CONTROLLER", *listeners]
        ports = free_ports(len(protocols))
        super().__init__(ports[0])
        self.addresses = {p: f"{HOST}:{port}" for p, port in zip(protocols, ports, strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.config = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": ",".join(f"{p}://{address}" for p, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                f"{p}:{p.replace('CONTROLLER', 'PLAINTEXT')}" for p in protocols
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.index.size.max.bytes": 2**20,
            # A killed broker may register again only once its old session has ended.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            **(config or {}),
        }

    def _prepare(self) -> list[str]:
        properties = "".join(f"{key}={value}\n" for key, value in self.config.items())
        (self.folder / "server.properties").write_text(properties)
        java = [
            _program("java", "default-jre-headless"),
            "-Xmx512m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            f"-Djava.io.tmpdir={self.folder}",
            "-cp",
            f"{kafka_jars()}/*",
        ]
        if not (self.folder / "data").exists():
            arguments = ["format", f"--cluster-id={self.cluster_id}", "--config=server.properties"]
            _run([*java, "kafka.tools.StorageTool", *arguments], self.folder)
        return [*java, "kafka.Kafka", "server.properties"]


def run_with_services(command: Sequence[str]) -> int:
    """Run a command with both servers named in its environment, and return its exit status."""
    child: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: FrameType | None) -> None:
        if child is None:
            sys.exit(128 + number)
        if number != signal.SIGINT or not _in_foreground():  # a terminal tells the child itself
            child.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, pass_on)
    with RedisServer() as redis, KafkaServer() as kafka:
        servers = {"SHILLWATCH_KAFKA": kafka.address, "SHILLWATCH_REDIS": redis.url}
        child = subprocess.Popen(command, env=os.environ | servers)
        status = child.wait()
    return status if status >= 0 else 128 - status


def _in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open() as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
