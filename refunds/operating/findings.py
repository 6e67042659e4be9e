"""What a check of the installation found, and how to mend it."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    level: Level
    sentence: str
    mend: str = ""

    def __str__(self) -> str:
        return f"{self.sentence} {self.mend}".strip()


def ok(sentence: str) -> Finding:
    return Finding(Level.OK, sentence)


def warn(sentence: str, mend: str) -> Finding:
    return Finding(Level.WARN, sentence, mend)


def fail(sentence: str, mend: str) -> Finding:
    return Finding(Level.FAIL, sentence, mend)
