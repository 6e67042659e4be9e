"""One way of writing for the whole file: its decimal mark, and its order of day and month."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from refunds.tables.problems import Unreadable, excerpt

Value = TypeVar("Value")


@dataclass
class Convention:
    """Set by a person, or else by the first cell that can be read in one way only. Every other cell must agree."""

    option: str
    chosen: str
    survey: Callable[[], Iterator[tuple[str, Mapping[str, Any]]]]
    in_doubt: str
    at_odds_with_file: str
    at_odds_with_choice: str
    example: str = ""

    def pick(self, text: str, readings: Mapping[str, Value]) -> Value:
        values = list(readings.values())
        if len(values) == 2 and values[0] == values[1]:
            return values[0]
        if not self.chosen:
            # The rest of the file is read ahead only when this cell cannot decide the matter itself.
            self._decide(iter([(text, readings)]) if len(values) == 1 else self.survey())
        if self.chosen in readings:
            return readings[self.chosen]
        if not self.chosen:
            raise Unreadable(f"unclear_{self.option}", self.in_doubt, option=self.option, text=excerpt(text))
        sentence = self.at_odds_with_file if self.example else self.at_odds_with_choice
        option = "" if self.example else self.option
        raise Unreadable(f"mixed_{self.option}", sentence, option=option, text=excerpt(text), example=self.example)

    def _decide(self, cells: Iterator[tuple[str, Mapping[str, Any]]]) -> None:
        for text, readings in cells:
            if len(readings) == 1:
                self.chosen, self.example = next(iter(readings)), excerpt(text)
                return
