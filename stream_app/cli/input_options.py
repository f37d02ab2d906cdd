"""The options of every command that reads dumps, declared once."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields

if TYPE_CHECKING:
    from shillwatch.replay.reading import ReadOptions

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_FIELD_SHORTHANDS = {"id": "review_id", "user": "user_id", "product": "product_id"}
_NUMBER = r"\d+(?:\.\d+)?"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _read_options(
    config: ConfigOption = None,
    column: Annotated[
        list[str] | None,
        _option(
            "FIELD=HEADER_OR_NUMBER",
            "Which column is review_id, user_id, ip, product_id, rating, time, text, title, "
            "label, label_time or a declared field. FIELD=none ignores a field. "
            "Repeat for each.",
        ),
    ] = None,
    fake_value: Annotated[
        str | None, _option("VALUE", "The label that means fake; several with commas.")
    ] = None,
    label_delay: Annotated[
        str | None,
        _option(
            "DURATION", "From a review to its report, such as 0, 6h or 2d. [default: up to 7d]"
        ),
    ] = None,
    reported: Annotated[
        float, _option("SHARE", "Report this share of the labelled fakes and hide the rest.")
    ] = 1.0,
    date_order: Annotated[
        str | None, _option("ORDER", "day-first, month-first or year-first, for 01/02/03.")
    ] = None,
    time_zone: Annotated[
        str | None, _option("NAME", "Of times without one, such as Asia/Shanghai. [default: UTC]")
    ] = None,
    rating_scale: Annotated[
        str | None, _option("WORST..BEST", "The scale of the ratings, such as 0..10.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME_OR_NUMBER", "The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, _option("NAME", "The text encoding, such as gb18030.")] = None,
    separator: Annotated[
        str | None, _option("CHARACTER", "Between the cells of a row; also tab or space.")
    ] = None,
    quoting: Annotated[
        str | None, _option("STYLE", "How CSV writes a quote: standard, backslash or none.")
    ] = None,
    seed: Annotated[int, _option("N", "Seeds made-up times, delays and hidden fakes.")] = 0,
) -> "ReadOptions":
    from shillwatch.replay.reading import ReadOptions

    return ReadOptions(
        columns=dict(map(_field_and_column, column or [])),
        fake_value=fake_value,
        label_delay=None if label_delay is None else _duration(label_delay),
        reported=reported,
        date_order=date_order,
        time_zone=time_zone,
        rating_scale=None if rating_scale is None else _scale(rating_scale),
        sheet=sheet,
        encoding=encoding,
        separator=_SEPARATORS.get(separator or "", separator),
        quoting=quoting,
        seed=seed,
        declared=declared_fields(config),
    )


def with_input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command these options in place of its parameter `options`, a ready `ReadOptions`.

    If the command declares one of them itself, such as `seed`, both get the value.
    """
    own = dict(inspect.signature(command).parameters)
    del own["options"]
    shared = inspect.signature(_read_options).parameters

    @functools.wraps(command)
    def run(**values: Any) -> Any:
        options = _read_options(**{name: values[name] for name in shared})
        return command(**{name: values[name] for name in own}, options=options)

    merged = own | {name: parameter for name, parameter in shared.items() if name not in own}
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in merged.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _field_and_column(text: str) -> tuple[str, str]:
    field, _, column = (part.strip() for part in text.partition("="))
    if not column:
        raise typer.BadParameter(
            "write FIELD=HEADER_OR_NUMBER, as in text=4", param_hint="--column"
        )
    return _FIELD_SHORTHANDS.get(field, field), column


def _duration(text: str) -> float:
    if text == "0":
        return 0
    if match := re.fullmatch(rf"({_NUMBER}) ?([smhdw])", text):
        return float(match[1]) * _SECONDS[match[2]]
    raise typer.BadParameter("give a unit, as in 30s, 10m, 6h or 2d", param_hint="--label-delay")


def _scale(text: str) -> tuple[float, float]:
    if match := re.fullmatch(rf"(-?{_NUMBER})(?:\.\.|-)(-?{_NUMBER})", text):
        return float(match[1]), float(match[2])
    raise typer.BadParameter("write WORST..BEST, as in 0..10", param_hint="--rating-scale")
