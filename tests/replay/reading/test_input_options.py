import pytest
import typer
from typer.testing import CliRunner

from shillwatch.models.errors import UserError
from shillwatch.replay.reading import ReadOptions
from shillwatch.stream_app.cli.input_options import with_input_options


def run(*arguments):
    app, seen = typer.Typer(), []

    @app.command()
    @with_input_options
    def command(file: str, options: ReadOptions, seed: int = 0):
        seen.append((file, options, seed))

    return CliRunner().invoke(app, ["reviews.csv", *arguments]), seen


def test_the_defaults_are_those_of_the_reader():
    assert run()[1] == [("reviews.csv", ReadOptions(), 0)]


def test_every_option_arrives():
    arguments = (
        "--column text=a=b --column user=2 --fake-value -1 --label-delay 1.5h --reported 0.3 "
        "--date-order day-first --time-zone Asia/Shanghai --seed 7 --rating-scale -2..2 "
        "--sheet May --encoding gbk --separator tab --quoting none"
    )
    _, [(_, options, seed)] = run(*arguments.split())
    assert seed == 7
    assert options == ReadOptions(
        columns={"text": "a=b", "user_id": "2"},
        fake_value="-1",
        label_delay=5400,
        reported=0.3,
        date_order="day-first",
        time_zone="Asia/Shanghai",
        seed=7,
        rating_scale=(-2, 2),
        sheet="May",
        encoding="gbk",
        separator="\t",
        quoting="none",
    )


@pytest.mark.parametrize(
    "arguments",
    [
        *("--column text", "--column colour=1", "--label-delay 3", "--reported 30", "--seed -1"),
        *("--reported nan", "--date-order dmy", "--time-zone Mars", "--rating-scale 5..5"),
        *("--rating-scale ten", "--encoding rot13", "--encoding zip", "--separator ab"),
        "--quoting single",
    ],
)
def test_a_bad_value_names_its_option(arguments):
    result, seen = run(*arguments.split())
    said = str(result.exception) if isinstance(result.exception, UserError) else result.output
    assert arguments.split()[0] in said
    assert not seen
