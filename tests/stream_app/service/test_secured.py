"""A worker and its sweeper behind TLS and logins."""

from benchmarks.service_rig import read_topic, send, until
from scripts.services import RedisServer, free_ports
from shillwatch.stream_app.settings import Settings
from tests.stream_app.kafka.test_security import LOGIN, PASSWORD, broker, pem  # noqa: F401


def test_a_worker_scores_and_sweeps_and_logs_no_password(broker, pem, events, start_worker):  # noqa: F811
    (port,) = free_ports(1)
    tls = {"tls-port": port, "tls-cert-file": pem / "cert", "tls-key-file": pem / "key"}
    kafka = LOGIN | {"kafka_tls": "true", "kafka_ca_file": str(pem / "cert")}
    settings = Settings(
        _env_file=None,
        kafka=broker.addresses["SASL_SSL"],
        redis=f"rediss://:{PASSWORD}@127.0.0.1:{port}/0?ssl_ca_certs={pem / 'cert'}",
        **kafka,
    )
    with RedisServer(tls | {"tls-auth-clients": "no", "requirepass": PASSWORD}):
        worker = start_worker(settings, **{f"SHILLWATCH_{k.upper()}": v for k, v in kafka.items()})
        send(settings, events)
        until(lambda: "sweep" in {m["stage"] for m in read_topic(settings, settings.scores_topic)})
        assert worker.stop() == 0
    assert PASSWORD not in worker.log
    assert not worker.lines("Waiting")
