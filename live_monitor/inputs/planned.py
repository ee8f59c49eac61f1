"""How many items a run set out to play, so that one which was stopped between two does not pass for whole."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from live_monitor.errors import InputError

PLAN_FILE = "plan.json"


class _Planned(BaseModel):
    items: int


def as_json(items: int) -> str:
    return json.dumps({"items": items})


def unplayed(run: Path, recorded: int) -> int:
    if not (path := run / PLAN_FILE).is_file():
        return 0
    try:
        return max(0, _Planned.model_validate_json(path.read_bytes()).items - recorded)
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it to score the recordings that are there.") from error
