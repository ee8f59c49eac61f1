"""Runs in COMET's environment, so it imports nothing of ours: `python comet_worker.py REQUEST ANSWER`.

A request has `checkpoint`, `device` and `rows` of `src`, `mt` and `ref`. The answer has, for each row, its `score`,
the `errors` that XCOMET marks, and `cut`: the texts that the encoder had no room for, or `joined` if only
their concatenation was too long. COMET's own command is not used, since it rounds the weights to half precision.
"""

import importlib
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any


def answers(checkpoint: str, device: str, rows: list[dict[str, str]]) -> list[dict[str, Any]]:
    comet, torch = importlib.import_module("comet"), importlib.import_module("torch")
    if device == "cuda" and not torch.cuda.is_available():
        raise RuntimeError("its PyTorch finds no GPU for --device cuda")
    model = comet.load_from_checkpoint(checkpoint)
    if not rows:
        return []
    output = model.predict(rows, batch_size=8, gpus=int(device == "cuda"), progress_bar=False, num_workers=0)
    errors = output.get("metadata", {}).get("error_spans") or [[] for _ in rows]
    joins = isinstance(model, comet.models.UnifiedMetric)
    return [
        {"score": output.scores[index], "errors": errors[index], "cut": _cut(model.encoder, row, joins)}
        for index, row in enumerate(rows)
    ]


def _cut(encoder: Any, row: dict[str, str], joins: bool) -> list[str]:
    room = encoder.max_positions - 2
    lengths = {name: len(encoder.tokenizer(text)["input_ids"]) for name, text in row.items()}
    alone = [name for name, length in lengths.items() if length > room]
    return alone or (["joined"] if joins and sum(lengths.values()) > encoder.max_positions else [])


def _exit_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    # As in host/children.py, the parent's pipe is moved off stdin. Nobody reads stdout.
    threading.Thread(target=_exit_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        Path(sys.argv[2]).write_text(json.dumps(answers(**json.loads(Path(sys.argv[1]).read_bytes()))))
    except Exception as error:
        sys.exit(f"\n{type(error).__name__}: " + str(error).strip().partition("\n")[0])
