"""What is known of Parakeet, and where it is kept once it has been converted.

The model is NVIDIA's Parakeet TDT 0.6B v3, under CC BY 4.0. Its converted folder carries the credit.
"""

from collections.abc import Callable
from pathlib import Path

from live_monitor.models import converted, hub

REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"
LANGUAGES = frozenset("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905
# Its publisher reports word errors of 20% or more on FLEURS in the others.
HEARD_WELL = LANGUAGES - {"el", "lt", "lv", "mt", "sl"}
ENCODER, DECODER = "encoder.onnx", "decoder.onnx"
# The longest audio that the converted encoder takes, in its frames of 80 ms.
MOST_FRAMES = 200
CREDIT = (
    f"Parakeet TDT 0.6B v3, by NVIDIA (https://huggingface.co/{REPOSITORY}), is licensed under CC BY 4.0 "
    "(https://creativecommons.org/licenses/by/4.0/), with no warranty. live-monitor converts it to ONNX, and rounds "
    "its weights to 8 bits."
)


def converted_folder() -> Path:
    return hub.cache_folder() / f"{REPOSITORY.replace('/', '--')}-int8"


def model_folder() -> Path:
    """It is downloaded and converted on first use."""
    return converted.ensure(_convert, REPOSITORY, converted_folder())


def _convert(fetch: Callable[[str], Path], target: Path) -> None:
    from live_monitor.models.parakeet_conversion import convert_parakeet

    convert_parakeet(fetch, target)
    (target / "NOTICE").write_text(f"{CREDIT}\n", encoding="utf-8")
