"""What a run is tried against, and on how many processes."""

from dataclasses import dataclass

from refunds.local.drill.profiles import PROFILES, Profile
from refunds.sandbox.client import Temper


@dataclass(frozen=True)
class Setting:
    """Each field is an option of the command."""

    processor: str = "stripe"
    undocumented: Temper = "kind"
    web_servers: int = 1
    workers: int = 2
    schedulers: int = 1

    @property
    def profile(self) -> Profile:
        return PROFILES[self.processor]

    @property
    def dialect(self) -> str:
        return self.profile.pays_at or self.processor

    @property
    def desk_resends(self) -> bool:
        """A harsh processor fails the probe."""
        return self.undocumented == "kind" or not self.profile.needs_probe

    def as_options(self) -> list[str]:
        """Those that differ from the defaults."""
        changed = {name: value for name, value in vars(self).items() if value != getattr(Setting, name)}
        return [f"--{name.replace('_', '-')} {value}" for name, value in changed.items()]
