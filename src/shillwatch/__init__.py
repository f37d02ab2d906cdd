"""Shillwatch finds the fake reviews that a site's own filter misses."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shillwatch.models.errors import UserError
    from shillwatch.replay.backtesting import Backtest, backtest
    from shillwatch.replay.classifier import Detector

__all__ = ["Backtest", "Detector", "UserError", "backtest"]
_MODULES = {
    "Backtest": "replay.backtesting",
    "backtest": "replay.backtesting",
    "Detector": "replay.classifier",
    "UserError": "models.errors",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, since every command imports this package."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
