"""Text files that are joined to something else by line number."""

from dataclasses import dataclass
from pathlib import Path

from live_monitor.corpora import files
from live_monitor.errors import InputError
from live_monitor.wording import counted


@dataclass(frozen=True)
class Lines:
    """`origin` is the file or the option that they came from."""

    origin: str
    lines: list[str]

    @classmethod
    def read(cls, path: Path) -> "Lines":
        return cls.of(str(path), files.read_lines(path))

    @classmethod
    def of(cls, origin: str, lines: list[str]) -> "Lines":
        lines = [files.tidy(line, origin) for line in lines]
        if not any(character.isalnum() for line in lines for character in line):
            raise InputError(f"{origin} holds no words. Give the text, or leave it out.")
        while not lines[-1]:
            lines.pop()
        return cls(origin, lines)

    def joined(self) -> str:
        return " ".join(filter(None, self.lines))

    def one_each(self, count: int, noun: str, listed_in: Path | None = None) -> list[str]:
        """Exactly `count` lines. Blank ones either all stand for something with no text, or are all spacing."""
        if len(self.lines) == count:
            return self.lines
        filled = [number for number, line in enumerate(self.lines, 1) if line]
        if len(filled) == count:
            return [line for line in self.lines if line]
        line = filled[count] if len(filled) > count else filled[-1]
        blanks = len(self.lines) - len(filled)
        blank = f" (and {blanks} blank, first at line {self.lines.index('') + 1})" if blanks else ""
        raise InputError(
            f"{self.origin}, line {line}: it has {counted(len(filled), 'line')}{blank} for "
            f"{counted(count, noun)}{f' in {listed_in}' if listed_in else ''}. Give a line for each {noun}."
        )
