import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shillwatch.models.errors import UserError
from shillwatch.stream_app.settings import load_settings

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_options_outrank_variables_which_outrank_the_env_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(
        "SHILLWATCH_KAFKA=file:1\nSHILLWATCH_NAMESPACE=file\nSHILLWATCH_TOKEN=file\nOTHER=1\n"
    )
    monkeypatch.setenv("SHILLWATCH_KAFKA", "variable:1")
    monkeypatch.setenv("SHILLWATCH_NAMESPACE", "variable")
    settings = load_settings(kafka="option:1, [::1]:2", namespace=None)
    assert settings.kafka_servers == ["option:1", "[::1]:2"]
    assert settings.events_topic == "variable.events"
    assert settings.token.get_secret_value() == "file"


def test_an_empty_variable_is_not_set(monkeypatch):
    monkeypatch.setenv("SHILLWATCH_TOKEN", "")
    assert load_settings().token is None


def test_settings_print_no_secret():
    secrets = dict.fromkeys(["token", "webhook_secret", "kafka_password"], SECRET)
    url = f"redis://me:{SECRET}@db:1/2?password={SECRET}"
    settings = load_settings(redis=url, kafka_username="me", **secrets)
    assert SECRET not in f"{settings} {settings!r} {settings.model_dump_json()}"
    assert settings.redis_address == "redis://db:1/2"


@pytest.mark.parametrize(
    "options, named",
    [
        ({"kafka": f"me:{SECRET}@host:1"}, "SHILLWATCH_KAFKA"),
        ({"kafka": "host:70000"}, "SHILLWATCH_KAFKA"),
        ({"redis": f"http://:{SECRET}@host"}, "SHILLWATCH_REDIS"),
        ({"redis": f"redis://:{SECRET}/x@host"}, "SHILLWATCH_REDIS"),
        ({"redis": f"redis://host?password=a&{SECRET}=b"}, "SHILLWATCH_REDIS: has an unknown"),
        ({"redis": "redis://host?decode_responses=true"}, "SHILLWATCH_REDIS: has an unknown"),
        ({"redis": f"redis://host?ssl_password={SECRET}"}, "SHILLWATCH_REDIS.*rediss://"),
        ({"namespace": "a:*"}, "SHILLWATCH_NAMESPACE"),
        ({"kafka_password": SECRET}, "SHILLWATCH_KAFKA_USERNAME"),
        ({"kafka_ca_file": __file__}, "SHILLWATCH_KAFKA_TLS"),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(options, named):
    with pytest.raises(UserError, match=named) as refusal:
        load_settings(**options)
    assert SECRET not in "".join(traceback.format_exception(refusal.value))


@given(st.text("1a/?#@:[]% ", max_size=4), st.text("1a/?#@:[]% ", max_size=4))
def test_no_unescaped_character_brings_a_redis_password_out(before, after):
    try:
        shown = load_settings(redis=f"redis://me:{before}{SECRET}{after}@db/0").redis_address
    except UserError as error:
        shown = str(error)
    assert SECRET not in shown
