"""The metrics of voice and intent. WavLM and HuBERT are tiny and random here, and show only that the code is right."""

import shutil

import numpy as np
import pytest

from live_monitor import quality
from live_monitor.errors import ModelError
from live_monitor.inputs.entries import Annotations
from live_monitor.models import hub
from live_monitor.quality import Sample
from live_monitor.quality.encoders import cosine
from live_monitor.quality.sample import Speech
from live_monitor.quality.similarity import SEGURA_DIMENSIONS, SEGURA_MODEL
from live_monitor.settings import Settings
from testkit.quality import measured, rendered, spoken_item, text_item
from testkit.speech import RATE, hiss, sentences, silence, talk

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WAV2VEC2 = "facebook/wav2vec2-base-960h"
TINY = {"conv_dim": [16] * 7, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


def saved(folder, model_class, seed=0, **config):
    torch.manual_seed(seed)
    model = model_class(model_class.config_class(**TINY | config)).eval()
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    return model


def x_vector_model(folder, seed=0):
    return saved(folder, transformers.WavLMForXVector, seed, hidden_size=16, tdnn_dim=[16] * 5, xvector_output_dim=16)


def test_speaker_similarity_is_the_cosine_of_the_trimmed_clips(tmp_path, source, reply):
    model = x_vector_model(tmp_path / "model")
    scored = [spoken_item(tmp_path / "item", silence(1) + source, reply)]
    settings = {"metrics": ["speaker"], "speaker_model": str(tmp_path / "model")}
    quality.check(Settings(**settings), [Annotations()])
    (result,) = measured(scored, **settings)

    sample = Sample(result.item, "en", recording=result.recording)
    assert sample.source().duration_s < source.duration_s and sample.output().duration_s < reply.duration_s
    with torch.no_grad():
        vectors = [
            model(torch.tensor(each.audio)[None]).embeddings.double() for each in (sample.source(), sample.output())
        ]
    expected = torch.nn.functional.cosine_similarity(*vectors, eps=1e-30).item()
    assert 1 - result.item.metrics["speaker_similarity"] == pytest.approx(1 - expected, rel=0.01)
    assert result.signature == {"speaker": str(tmp_path / "model")}


def test_too_little_speech_gives_null_with_a_reason(tmp_path, source, reply):
    x_vector_model(tmp_path / "model")
    scored = [
        spoken_item(tmp_path / "short", source, reply, heard_speech=[(2.5, 2.8)]),
        spoken_item(tmp_path / "hiss", source, hiss(2)),
        text_item(),
        spoken_item(tmp_path / "enough", source, reply, heard_speech=[(2.5, 2.86)]),
    ]
    *nulls, enough = [
        each.item for each in measured(scored, metrics=["speaker"], speaker_model=str(tmp_path / "model"))
    ]
    for item, reason in zip(nulls, ["too short", "the output has no speech", "there is no audio"], strict=True):
        assert item.metrics["speaker_similarity"] is None and not item.warnings
        assert reason in item.not_measured["speaker_similarity"]
    assert enough.metrics["speaker_similarity"] is not None


def test_a_model_without_the_speaker_head_is_refused_and_never_filled_in_at_random(tmp_path, source, reply):
    saved(tmp_path / "model", transformers.WavLMModel, hidden_size=16)
    settings = {"metrics": ["speaker"], "speaker_model": str(tmp_path / "model")}
    with pytest.raises(ModelError, match="lacks weights"):
        quality.check(Settings(**settings), [Annotations()])
    (result,) = measured([spoken_item(tmp_path / "item", source, reply)], **settings)
    assert result.item.metrics["speaker_similarity"] is None and "lacks weights" in result.item.warnings[0]


def test_vectors_are_cached_until_the_model_changes(tmp_path, source, reply, monkeypatch):
    x_vector_model(tmp_path / "model")
    scored = [spoken_item(tmp_path / "item", source, reply)]

    def similarity():
        (result,) = measured(scored, metrics=["speaker"], speaker_model=str(tmp_path / "model"))
        return result.item.metrics["speaker_similarity"]

    first = similarity()
    with monkeypatch.context() as patch:
        patch.delattr("live_monitor.models.pytorch.pretrained")
        assert similarity() == first is not None
    next((tmp_path / "item" / "analysis").iterdir()).write_text("[0.1, 0.")
    assert similarity() == first
    shutil.rmtree(tmp_path / "item" / "analysis")
    (tmp_path / "item" / "analysis").touch()  # nothing can be written there, even by root
    assert similarity() == first
    (tmp_path / "item" / "analysis").unlink()
    assert similarity() == first
    x_vector_model(tmp_path / "model", seed=1)
    assert similarity() not in (first, None)


def test_a_long_clip_is_cut_between_its_stretches_of_speech():
    spans = tuple((start * RATE, end * RATE) for start, end in [(0, 10), (12, 29), (100, 110), (125, 170)])
    windows = Speech(np.arange(170 * RATE), spans).windows(30)
    assert [(each[0] / RATE, len(each) / RATE) for each in windows] == [(0, 29), (100, 10), (125, 30), (155, 15)]


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_published_metric_takes_its_dimensions_from_before_the_last_layer_norm(
    language, tmp_path, monkeypatch, source, reply, source_file
):
    monkeypatch.chdir(tmp_path)  # a folder of that name stands in for the hub's model
    large = {"hidden_size": 1024, "do_stable_layer_norm": True, "feat_extract_norm": "layer"}
    model = saved(SEGURA_MODEL, transformers.HubertModel, num_conv_pos_embeddings=8, conv_bias=True, **large)
    annotations = [rendered(source_file)]
    quality.check(Settings(metrics=["pragmatic"], lang=language), annotations)
    (result,) = measured([spoken_item(tmp_path / "item", source, reply, language)], annotations, metrics=["pragmatic"])

    model.encoder.layer_norm = torch.nn.Identity()
    sample = Sample(result.item, language, annotations[0], result.recording)
    means = []
    for speech in sample.output(), sample.rendition():
        scaled = torch.nn.functional.layer_norm(torch.tensor(speech.audio), speech.audio.shape, eps=0)
        means.append(model(scaled[None]).last_hidden_state[0].mean(0).detach().double().numpy())
    expected = cosine(*(mean[SEGURA_DIMENSIONS[language]] for mean in means))
    assert 1 - result.item.metrics["pragmatic_similarity"] == pytest.approx(1 - expected, rel=1e-3)
    assert result.signature == {"pragmatic": f"{SEGURA_MODEL} segura-{language}"}


def test_a_language_without_published_dimensions_gives_null(tmp_path, source, reply, source_file):
    annotations = [rendered(source_file)]
    quality.check(Settings(metrics=["pragmatic"], lang="de"), annotations)
    (result,) = measured([spoken_item(tmp_path / "item", source, reply, "de")], annotations, metrics=["pragmatic"])
    assert "English and Spanish only" in result.item.not_measured["pragmatic_similarity"]


@pytest.mark.slow
@pytest.mark.parametrize("model", [WAV2VEC2, "openai/whisper-tiny"])
def test_a_rendition_equal_to_the_output_scores_above_another_voice_saying_something_else(model, tmp_path, source):
    output = sentences("john")[1].cut(0, 2.5)
    annotations = [rendered(output.save(tmp_path / "same.wav")), rendered(source.save(tmp_path / "other.wav"))]
    scored = [spoken_item(tmp_path / "item", source, output)] * 2
    same, other = measured(scored, annotations, metrics=["pragmatic"], pragmatic_model=model)
    assert same.item.metrics["pragmatic_similarity"] > max(0.99, other.item.metrics["pragmatic_similarity"])
    assert same.signature == {"pragmatic": f"{model} not-published", "pragmatic-rev": hub.COMMITS[model][:12]}
    assert "Not the published metric" in same.item.details["pragmatic_similarity"]["summary"]


@pytest.fixture(scope="module")
def paired(tmp_path_factory):
    """Ten items whose output is their rendition. The first also has it as its source and as its second rendition."""
    folder = tmp_path_factory.mktemp("paired")
    renditions = [each.cut(0, 1.6) for each in sentences("john")[:5] + sentences("ljspeech")[:5]]
    files = [each.save(folder / f"{index}.wav") for index, each in enumerate(renditions)]
    sources = [renditions[0]] + [sentences("ljspeech")[8]] * 9
    scored = [spoken_item(folder / str(index), sources[index], each) for index, each in enumerate(renditions)]
    return scored, [rendered(files[0], files[0]), *map(rendered, files[1:])]


def test_a_set_with_renditions_gets_baselines_and_a_topline(paired):
    first, *others = [each.item for each in measured(*paired, metrics=["prosody"])]
    assert first.metrics["prosody_distance_source"] == first.metrics["prosody_distance_topline"] == 0
    for item in others:
        assert item.metrics["prosody_distance_source"] > 8 and item.metrics["prosody_distance_random"] > 8
        assert item.metrics["prosody_distance"] < item.metrics["prosody_distance_random"] / 2
        assert item.not_measured == {"prosody_distance_topline": "there is no second human rendition"}


def test_order_and_repeats_move_neither_the_distances_nor_the_random_baseline(paired):
    plain = measured(*paired, metrics=["prosody"])
    shuffled = measured(*(each[::-1] + each[:3] for each in paired), metrics=["prosody"])
    assert shuffled[:10] == plain[::-1]


def test_too_few_different_renditions_give_no_distance(paired):
    for result in measured(*(each[:9] * 2 for each in paired), metrics=["prosody"]):
        assert result.item.metrics["prosody_distance"] is None
        assert "takes 10 different ones with speech, and it has 9" in result.item.not_measured["prosody_distance"]


def test_a_rendition_that_is_gone_or_too_long_costs_only_its_own_item(paired, tmp_path):
    scored, annotations = paired
    whole = talk("john")[0]
    long = (whole.cut(0, 5) + silence(120) + whole.cut(0, 5)).save(tmp_path / "long.wav")
    extra = [rendered(tmp_path / "gone.wav"), rendered(long)]
    *others, gone, too_long = measured(scored + scored[:2], annotations + extra, metrics=["prosody"])
    assert all(each.item.metrics["prosody_distance"] is not None for each in others)
    assert len(gone.item.warnings) == 1 and "gone.wav" in gone.item.warnings[0]
    assert "longer than 120 s" in too_long.item.not_measured["prosody_distance"]
