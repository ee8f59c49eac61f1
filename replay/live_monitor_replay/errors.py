"""What goes wrong with a recording."""

from pydantic import ValidationError


class RecordingError(Exception):
    """A recording cannot be written, or is missing, damaged or too new to read."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    return f"{field}: {problem['msg']}" if field else problem["msg"]
