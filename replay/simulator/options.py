"""What can be asked of the simulator."""

from dataclasses import dataclass

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field
from shillwatch.replay.filters import FILTERS

TEXT_CHOICES = ("english", "chinese", "none")
RANGES = {
    "reviews": (1, 5_000_000),
    "seed": (0, 2**63 - 1),
    "reported": (0, 1),
    "fake_share": (0, 0.5),
    "days": (1, 3650),
    "max_delay_days": (0.001, 3650),
}


@dataclass(frozen=True)
class SimulationOptions:
    reviews: int = 10_000
    seed: int = 0
    reported: float = 0.3  # the share of fakes that the site's filter reports
    fake_share: float = 0.12
    text: str = "english"
    days: int = 180
    max_delay_days: float = 7.0  # from a review to its report
    declared: tuple[Field, ...] = ()  # the site's own fields, which get invented values
    filter: str = "random"  # which fakes it sees: one of FILTERS
    crowds: bool = False  # also outages, launches, campuses and a default text

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise UserError(f"`{name}` must be between {least:,} and {most:,}")
        if self.text not in TEXT_CHOICES:
            raise UserError(f"`text` must be one of {', '.join(TEXT_CHOICES)}")
        if self.filter not in FILTERS:
            raise UserError(f"`filter` must be one of {', '.join(FILTERS)}")
