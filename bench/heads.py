"""Choose the attention heads that time words best, for TIMINGS in models/whisper_files.py.

    python -m bench.heads SIZE

Heads are added one at a time, by the error of word starts on TIMIT's fitted speakers. It needs PyTorch, since
CTranslate2 shows only the mean of the heads that it was told of. bench/humans.py measures the outcome.
"""

import sys
from itertools import accumulate

import numpy as np
import torch
from transformers import WhisperModel

from bench.truth.people import timit
from live_monitor.speech.whisper import Whisper

HEADS, CANDIDATES, FRAME_S = 6, 30, 0.02


def attention(size):
    """For each sentence: each head's weights by token and frame, the row of each word, and the words' true starts."""
    decoder = WhisperModel.from_pretrained(f"openai/whisper-{size}", attn_implementation="eager").decoder.float()
    tokenizer = (whisper := Whisper(size))._tokenizer("en", "transcribe")
    for row, clip in timit("fit"):
        words = [word.strip(".,?!;:") for word in row["text"].replace("-", " ").split()]
        if len(words) != len(clip.words):
            continue
        spelt = [
            tokenizer.encode(f" {w[0]}") + [t for letter in w[1:] for t in tokenizer.encode(letter)] for w in words
        ]
        tokens = [*tokenizer.sot_sequence, tokenizer.no_timestamps, *(t for word in spelt for t in word), tokenizer.eot]
        encoded = whisper.encode_tightly(clip.audio) if whisper._ending is not None else whisper.encode(clip.audio, 8)
        with torch.inference_mode():
            features = torch.tensor(np.array(encoded.features))
            layers = decoder(torch.tensor([tokens]), encoder_hidden_states=features, output_attentions=True)
        weights = torch.cat(layers.cross_attentions)[..., : encoded.mel_frames // 2].flatten(0, 1) + 1e-9
        weights = weights / weights.sum(-1, keepdim=True)
        weights = (weights - weights.mean(1, keepdim=True)) / (weights.std(1, keepdim=True) + 1e-9)
        smoothed = torch.nn.functional.pad(weights, (1, 1), "reflect").unfold(-1, 3, 1).median(-1).values
        rows = np.array(list(accumulate(map(len, spelt[:-1])))) + 1
        yield smoothed[:, 3:-1].numpy(), rows, np.array([start for _, start, _ in clip.words[1:]])


def first_frames(weights):
    """Dynamic time warping for many matrices at once: the frame at which the path enters each row."""
    count, rows, frames = weights.shape
    totals, costs, steps = np.cumsum(-weights, -1), np.full((count, frames), np.inf), []
    for row in range(rows):
        diagonal = np.column_stack([np.full(count, np.inf if row else 0), costs[:, :-1]])
        entering = np.minimum(diagonal, costs) - totals[:, row] - weights[:, row]
        best = np.minimum.accumulate(entering, 1)
        steps.append((np.maximum.accumulate(np.where(entering == best, np.arange(frames), 0), 1), diagonal <= costs))
        costs = best + totals[:, row]
    frame, each, found = np.full(count, frames - 1), np.arange(count), []
    for entered, diagonally in reversed(steps):
        found.append(frame := entered[each, frame])
        frame = np.maximum(frame - diagonally[each, frame], 0)
    return np.array(found[::-1]).T


def main(size):
    torch.set_num_threads(1)
    sentences = list(attention(size))

    def errors_s(candidates, chosen):
        return np.hstack(
            [first_frames(w[candidates] + w[chosen].sum(0))[:, rows] * FRAME_S - true for w, rows, true in sentences]
        )

    def ranked(candidates, chosen):
        errors = errors_s(candidates, chosen)
        return [candidates[at] for at in np.abs(errors - np.median(errors, 1, keepdims=True)).mean(1).argsort()]

    candidates, chosen = ranked(list(range(len(sentences[0][0]))), [])[:CANDIDATES], []
    while len(chosen) < HEADS:
        chosen.append(ranked([head for head in candidates if head not in chosen], chosen)[0])
    per_layer = WhisperModel.config_class.from_pretrained(f"openai/whisper-{size}").decoder_attention_heads
    [errors] = errors_s(chosen[-1:], chosen[:-1])
    heads, scatter_ms = tuple(divmod(head, per_layer) for head in chosen), 1000 * np.abs(errors - errors.mean()).mean()
    print(f'"{size}": Timing({heads}, {errors.mean():.3f}),  # scatter {scatter_ms:.0f} ms')


if __name__ == "__main__":
    main(sys.argv[1])
