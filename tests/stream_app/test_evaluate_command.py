import polars as pl
import pytest
from typer.testing import CliRunner

from shillwatch.models.errors import UserError
from shillwatch.replay.evaluation.methods import METHODS
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app.cli import app

SITE = simulate(SimulationOptions(reviews=300, fake_share=0.3))
DUMP = (
    SITE.events.filter(type="review")
    .select("review_id", "user_id", "ip", "product_id", "rating", "time", "text")
    .with_columns(label=SITE.truth["fake"].replace_strict({True: "fake", False: "genuine"}))
)


@pytest.fixture
def evaluate(tmp_path):
    def run(dump, *options, name="reviews.csv"):
        dump.write_csv(tmp_path / name)
        arguments = ["evaluate", str(tmp_path / name), "--out", str(tmp_path / "out"), *options]
        return CliRunner().invoke(app, arguments)

    return run


def written(tmp_path, name):
    return (tmp_path / "out" / name).read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error")
def test_it_grades_every_method_and_checks_every_claim(evaluate, tmp_path):
    run = evaluate(DUMP, name="<b>.csv")
    assert run.exit_code == 0, run.exception
    results = pl.read_csv(tmp_path / "out/results.csv")
    assert (
        ",".join(results.columns) == "method,train_share,fold,f1,precision,recall,accuracy,auc,ap"
    )
    assert set(results["train_share"]) == {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}
    summary, page = written(tmp_path, "summary.md"), written(tmp_path, "report.html")
    for method in METHODS:
        folds = results.filter(method=method, train_share=0.9)
        assert folds["fold"].to_list() == list(range(10))
        assert folds["auc"].mean() > 0.6
        assert f"| {method:10} | {folds['f1'].mean():.3f} ±" in summary
    assert pl.read_csv(tmp_path / "out/t_tests.csv").height == 28
    assert set(pl.read_csv(tmp_path / "out/hidden.csv")["reported_share"]) == {0.1, 0.3, 0.5}
    assert summary in run.output
    assert page.count("reproduced<") == summary.count("reproduced") == 5
    assert page.count("<svg") == 4
    assert "<b>" not in page


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kept", [["text"], ["user_id", "product_id", "time"], ["rating"]])
def test_it_works_with_little_evidence(evaluate, tmp_path, kept):
    run = evaluate(DUMP.select("review_id", "label", *kept))
    assert run.exit_code == 0, run.exception
    assert "nan" not in (written(tmp_path, "results.csv") + written(tmp_path, "summary.md")).lower()


def test_the_seed_decides_the_results_and_the_order_of_rows_does_not(evaluate, tmp_path):
    runs = []
    for dump, seed in ((DUMP, "0"), (DUMP.sort("label"), "0"), (DUMP, "1")):
        assert evaluate(dump, "--methods", "spy-em", "--seed", seed).exit_code == 0
        runs.append(written(tmp_path, "results.csv"))
    assert runs[0] == runs[1] != runs[2]
    assert written(tmp_path, "t_tests.csv") == "first,second,f1_difference,p\n"


@pytest.mark.parametrize(
    ("dump", "options", "message"),
    [
        (DUMP.drop("label"), [], "No review is labelled fake"),
        (DUMP.head(80), [], "Too small to cross-validate"),
        (DUMP.with_columns(label=pl.lit("fake")), [], "there are 300 and 0"),
        (DUMP, ["--methods", "lr,svm"], "`svm` is unknown"),
        (DUMP, ["--methods", ""], "none is named"),
        (DUMP, ["--reported", "0.3"], "Leave out --reported"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_plainly(evaluate, tmp_path, dump, options, message):
    error = evaluate(dump, *options).exception
    assert isinstance(error, UserError)
    assert message in str(error)
    assert not (tmp_path / "out").exists()


def test_it_replaces_no_file_that_is_not_its_own(evaluate, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("mine")
    assert "--force" in str(evaluate(DUMP, "--methods", "lr").exception)
    assert written(tmp_path, "results.csv") == "mine"
    assert evaluate(DUMP, "--methods", "lr", "--force").exit_code == 0
    assert written(tmp_path, "results.csv").startswith("method,")
