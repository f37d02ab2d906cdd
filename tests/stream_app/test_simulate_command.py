import polars as pl
from typer.testing import CliRunner

from shillwatch.models.errors import UserError
from shillwatch.stream_app.cli import app


def simulate(out, *options):
    return CliRunner().invoke(app, ["simulate", "--reviews", "300", "--out", str(out), *options])


def test_it_writes_two_files_and_replaces_them_only_when_forced(tmp_path):
    assert "Fake: 36." in simulate(tmp_path).output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.jsonl", "truth.csv"]
    first = (tmp_path / "events.jsonl").read_bytes()
    assert "--force" in str(simulate(tmp_path, "--seed", "1").exception)
    assert (tmp_path / "events.jsonl").read_bytes() == first
    assert simulate(tmp_path, "--seed", "1", "--force").exit_code == 0
    assert (tmp_path / "events.jsonl").read_bytes() != first


def test_a_dump_labels_only_what_was_reported(tmp_path):
    simulate(tmp_path, "--dump")
    dump, truth = pl.read_csv(tmp_path / "reviews.csv"), pl.read_csv(tmp_path / "truth.csv")
    assert ",".join(dump.columns) == "review_id,user_id,ip,product_id,rating,time,text,label"
    assert dump["label"].to_list() == ["fake" if seen else None for seen in truth["reported"]]
    assert 0 < truth["reported"].sum() < truth["fake"].sum()


def test_a_file_in_place_of_the_folder_is_a_plain_error(tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert isinstance(simulate(tmp_path / "taken").exception, UserError)
    assert (tmp_path / "taken").read_text() == "mine"
