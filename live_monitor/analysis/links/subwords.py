"""A vector for each subword of a text, from a middle layer of a multilingual BERT. It runs without PyTorch."""

import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from live_monitor.errors import ModelError
from live_monitor.host.resources import in_background
from live_monitor.models import bert_files, hub
from live_monitor.settings import MINILM, Settings

# A bare word boundary, and the stand-ins for an unknown sign, which would all match one another.
_MEANINGLESS = ("▁", "<unk>", "[UNK]")
# What these have in common, any text has. Taking it out puts the cosines of different models on one scale.
_UNRELATED_TEXTS = (
    "She said that the trains would not run on Sunday, and we had to find another way to get there.",
    "El precio del trigo subió un diez por ciento después de la sequía del año pasado.",
    "Ich weiß nicht, ob er das Buch schon gelesen hat, aber es liegt noch auf dem Tisch.",
    "Les chercheurs ont découvert une nouvelle espèce de poisson dans le sud du pays.",
    "Вчера наша команда выиграла матч, хотя никто этого не ожидал.",
    "Hastane yönetimi yeni doktorlar almak için karar verdi.",
    "这座城市的历史很长，每年都有许多人来参观。",
    "明日は雨が降るそうなので、会議は午後から始めます。",
    "يجب على الحكومة أن تغير هذا القانون في أقرب وقت.",
    "मेरे भाई को संगीत सुनना और खाना बनाना बहुत पसंद है।",
)
# Those on MiniLM's model card, by Whisper's codes.
_MINILM_KNOWS = frozenset(
    """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko lt lv mk mn mr ms my nl no pl pt ro
    ru sk sl sq sr sv th tr uk ur vi zh""".split()  # noqa: SIM905
)


def unknown_to(model: str, languages: Iterable[str]) -> list[str]:
    """Those that the model is known not to have been trained on."""
    return sorted(set(languages) - _MINILM_KNOWS) if model == MINILM else []


@dataclass(frozen=True)
class Subwords:
    spans: list[tuple[int, int]]
    """Where each starts and ends in the text, in characters."""
    vectors: NDArray[np.float32]
    """A row for each."""


Encode = Callable[[str], Subwords]


class Encoder:
    """An `Encode` that runs on one thread, and that several threads may share.

    `folder` is one that `bert_files.model_folder` gave. Raises ModelError if the model in it cannot be loaded.
    """

    def __init__(self, folder: Path) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        try:
            self._model = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=1, intra_threads=1)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            config = json.loads((folder / "config.json").read_bytes())
            self._tokenizer.enable_truncation(config["max_position_embeddings"])
        except Exception as error:  # the tokeniser raises plain exceptions
            raise ModelError(
                f"could not load the word encoder in {folder} ({hub.cause_of(error)}). "
                "Delete a damaged copy, so that it is made again."
            ) from error
        self._tokenizer.no_padding()
        self._meaningless = {self._tokenizer.token_to_id(piece) for piece in _MEANINGLESS}
        self._centre = np.concatenate([self.hidden(text).vectors for text in _UNRELATED_TEXTS]).mean(axis=0)

    def __call__(self, text: str) -> Subwords:
        """The subwords of `text`, with the mean vector of unrelated text taken out."""
        subwords = self.hidden(text)
        return Subwords(subwords.spans, subwords.vectors - self._centre)

    def hidden(self, text: str) -> Subwords:
        """The layer's own vectors. Unknown signs, and subwords past the model's last position, are left out."""
        tokens = self._tokenizer.encode(text)
        # One text a call: padding would make a text's vectors depend on its neighbours in the batch.
        vectors = np.array(self._model.forward_batch([tokens.ids]).last_hidden_state)[0]
        pieces = enumerate(zip(tokens.ids, tokens.special_tokens_mask, strict=True))
        kept = [index for index, (piece, special) in pieces if not special and piece not in self._meaningless]
        spans = tokens.offsets
        return Subwords([spans[index] for index in kept], vectors[kept])


def encoder_for(settings: Settings) -> Encoder:
    """The one that the whole process shares. Raises ModelError if it cannot be had."""
    with _loading:
        return _loaded(bert_files.folder_for(settings))


_loading = threading.Lock()


@lru_cache(maxsize=1)
def _loaded(folder: Path) -> Encoder:
    return in_background(lambda: Encoder(folder))
