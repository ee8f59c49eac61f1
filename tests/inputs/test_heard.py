"""A source with the files that were heard of it: tracks, channels, clocks, subtitles and test sets."""

import logging
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import live_monitor
import live_monitor_replay as recordings
from live_monitor.audio import from_pcm, resample
from live_monitor.errors import InputError
from live_monitor.inputs import media, samples, subtitles, testsets
from live_monitor.inputs.discovery import inputs_at
from live_monitor.inputs.item import BEGAN
from live_monitor.inputs.pairs import content_of
from live_monitor.inputs.places import Place
from live_monitor.metrics.wording import how_far_behind
from live_monitor.scoring import pairing
from live_monitor.settings import References, Settings
from live_monitor.speech.identify import spoken_language, written_language
from live_monitor.speech.leak import offset_by_leak
from live_monitor.speech.tracks import tracks
from testkit.media import encoded, with_tracks
from testkit.speech import Clip, sentences, silence
from testkit.subtitles import ass, rolled_up, srt, vtt
from testkit.translations import SENTENCES

CUES = [(1, 2, "Guten Abend,"), (2, 3, "Guten Abend,\nmeine Damen"), (3, 4.5, "meine Damen\nund Herren. [Beifall]")]
SHOWN = [(1, "Guten Abend,"), (2, "meine Damen"), (3, "und Herren.")]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, source, reply):
    monkeypatch.chdir(tmp_path)
    source.save(tmp_path / "floor.wav")
    reply.save(tmp_path / "booth.wav")


def at_48k(clip):
    return resample(clip.audio, 16_000, 48_000)


def place_s(part, whole):
    size = 2 * (len(whole) + len(part))
    at = np.fft.irfft(np.fft.rfft(whole, size) * np.fft.rfft(part, size).conj()).argmax()
    return (at - size * (at > size / 2)) / 16_000


def read(path, **arguments):
    """Each input, with its settings, its two sides' audio and the text that was shown."""
    found = []
    with inputs_at(Path(path), arguments) as inputs:
        for item, settings in inputs:
            with recordings.Reader(item.output) as reader:
                events = [each for each in reader.events() if isinstance(each, recordings.Text)]
            shown = [(round(each.at_ns / 1e9, 2), each.text.strip()) for each in events]
            found.append((item, settings, *tracks(item.output, 16_000, Settings()), shown))
    return found


@pytest.mark.parametrize("offset_s", [None, 2.345, -0.1])
def test_separate_files_start_together_unless_an_offset_is_given(reply, offset_s):
    [(_, _, _, heard, _)] = read("floor.wav", heard="en=booth.wav", offset_s=offset_s)
    assert place_s(reply.audio, heard) == pytest.approx(offset_s or 0, abs=1e-4)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "mp3"), ("adts", "aac"), ("mp4", "aac"), ("ogg", "libopus"), ("mpegts", "aac")]
)
def test_what_an_encoder_puts_first_is_no_lag(saved, reply, container, codec):
    unmarked = {"write_xing": "0"} if codec == "mp3" else {}  # some versions of FFmpeg mark the wrong length
    saved("booth", encoded(container, codec, (0, reply.audio), rate=16_000, **unmarked))
    [(_, _, _, heard, _)] = read("floor.wav", heard="en=booth")
    assert place_s(reply.audio, heard) == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize(
    ("container", "codecs"),
    [
        ("matroska", ("flac", "aac")),
        ("matroska", ("libopus", "mp3")),
        ("mp4", ("aac", "aac")),
        ("mpegts", ("aac", "mp2")),
    ],
)
@pytest.mark.parametrize("starts_s", [(0, 1.5), (0.5, 0.51), (0.3, 0)])
def test_the_tracks_of_a_container_keep_its_clock(saved, source, reply, container, codecs, starts_s):
    both = zip(codecs, ("fra", "eng"), starts_s, map(at_48k, (source, reply)), strict=True)
    saved("event", with_tracks(container, *both))
    [(_, _, floor, heard, _)] = read("event#track=1", heard="en=event#track=2")
    apart_s = place_s(reply.audio, heard) - place_s(source.audio, floor)
    assert apart_s == pytest.approx(starts_s[1] - starts_s[0], abs=0.003)


def test_a_channel_is_counted_from_one(saved, source, reply):
    columns = np.zeros((len(reply.audio) + len(source.audio), 6))
    columns[: len(source.audio), 2], columns[len(source.audio) :, 5] = source.audio, reply.audio
    saved("desk#1.wav", encoded("wav", "pcm_s16le", (0, columns), rate=16_000))
    [(_, _, floor, heard, _)] = read("desk#1.wav#channel=3", heard="en=desk#1.wav#channel=6")
    assert np.allclose(floor, columns[: len(floor), 2], atol=1e-3) and np.allclose(heard, columns[:, 5], atol=1e-3)


@pytest.fixture
def event(saved, source, reply):
    both = ("flac", "fra", 0.5, at_48k(source)), ("flac", "deu", 1, at_48k(reply))
    return saved("event.mkv", with_tracks("matroska", *both, subtitles=srt(CUES)))


def test_a_source_that_is_played_takes_a_track_and_says_when_it_takes_the_first(event, source, reply, caplog):
    with caplog.at_level(logging.WARNING):
        for name, clip, start_s in (("event.mkv#track=2", reply, 0.5), ("event.mkv", source, 0)):
            assert not caplog.text
            [entry] = testsets.read(event.with_name(name), References(), "en", None)
            played = from_pcm(media.decode_clip(entry.audio, 16_000))
            assert (entry.id, place_s(clip.audio, played)) == ("event", pytest.approx(start_s, abs=0.002))
    assert "the first is used: #track=1 (audio, fr), #track=2 (audio, de)" in caplog.text


@pytest.mark.parametrize(
    ("path", "arguments", "message"),
    [
        ("event.mkv", {"heard": "en=booth.wav"}, r"#track=1 \(audio, fr\), #track=2 \(audio, de\), #track=3 \(subt"),
        ("floor.wav", {"heard": "en=event.mkv"}, "several tracks.*Choose one"),
        ("event.mkv", {"heard": "en=event.mkv#track=2"}, r"Choose one, as in event\.mkv#track=1\."),
        ("floor.wav", {"heard": "en=event.mkv#track=4"}, "no track 4. It has #track=1"),
        ("event.mkv#track=3", {"heard": "en=booth.wav"}, "is subtitles, and speech is needed"),
        ("floor.wav", {"heard": "en=booth.wav#channel=2"}, "1 channel, and no channel 2"),
        ("floor.wav", {"heard": "en=./floor.wav"}, "both the source and what was heard"),
        ("floor.wav", {"heard": "en=absent.wav"}, "cannot read absent.wav"),
        ("floor.wav", {"heard": "en=rtmp://127.0.0.1/live/key"}, "this is a URL. Listen to a stream with `run` and"),
        ("floor.wav", {"heard": "en=booth.wav", "offset_s": 1e12}, "Put them on one clock"),
        ("floor.wav", {"heard": "en=booth.wav", "offset_s": -60}, "Put them on one clock"),
        ("floor.wav", {"offset_s": 1}, "--offset-s is for --heard"),
        ("floor.wav#channel=1", {}, "Give the other as --heard"),
        ("floor.wav", {"heard": ["en=booth.wav", "de=booth.wav"], "ref": "Hello"}, "for both en and de"),
    ],
)
def test_a_mistake_is_named(event, path, arguments, message):
    with pytest.raises(InputError, match=message):
        read(path, **arguments)


@pytest.mark.parametrize(("name", "write"), [("a.srt", srt), ("a.vtt", vtt), ("a.ass", ass), ("a.txt", srt)])
def test_subtitles_show_each_word_once(saved, name, write):
    saved(name, "\ufeff" + write(CUES[::-1]).replace("\n", "\r\n"))
    [(_, settings, _, _, shown)] = read("floor.wav", heard=name)
    assert (shown, settings.lang, settings.expect) == (SHOWN, "de", "text")


@pytest.mark.parametrize("write", [srt, ass, vtt])
def test_a_track_of_subtitles_is_on_the_clock_of_the_sound(saved, source, write):
    saved("a.mkv", with_tracks("matroska", ("flac", "fra", 0.5, at_48k(source)), subtitles=write(CUES)))
    [(*_, shown)] = read("a.mkv", heard="de=a.mkv#track=2")
    assert shown == [(at_s - 0.5, text) for at_s, text in SHOWN]


def test_words_with_times_of_their_own_are_shown_then(saved):
    painted = "one<00:00:01.400><c> two</c>", "one two", "one two\nthree<00:00:02.500><c> four</c>"
    saved("a.vtt", vtt(zip((1, 2, 2.01), (2, 2.01, 3), painted, strict=True)))
    assert read("floor.wav", heard="en=a.vtt")[0][-1] == [(1, "one"), (1.4, "two"), (2.01, "three"), (2.5, "four")]


def test_subtitles_in_a_broadcaster_s_timecode_need_an_offset(saved):
    saved("a.srt", srt([(36_000 + a, 36_000 + b, text) for a, b, text in CUES]))
    with pytest.raises(InputError, match=r"runs from 36,001\.0 s"):
        read("floor.wav", heard="a.srt")
    assert read("floor.wav", heard="a.srt", offset_s=-36_000)[0][-1] == SHOWN


def test_a_text_that_no_screen_could_hold_is_refused(saved):
    saved("a.srt", srt([(1, 2, "word " * 2001)]))
    with pytest.raises(InputError, match=r"at 1\.0 s has over 10,000 characters"):
        read("floor.wav", heard="a.srt")


def test_any_cues_come_back_from_substation():
    rng = random.Random(0)
    for _ in range(100):
        starts_s = [rng.randrange(10**6) / 100 for _ in range(5)]
        cues = [(at_s, at_s + 1, "".join(rng.choices("ab ,:;[]é", k=9)) + ".") for at_s in starts_s]
        found = subtitles.as_written(ass(cues), "a.ass")
        assert [(round(each.start_s, 2), each.text) for each in found] == [(a, text) for a, _, text in cues]
    with pytest.raises(InputError, match=r"a\.ass, line 6: this subtitle cannot be read"):
        subtitles.as_written(ass(CUES).replace("0:00:01.00", "soon"), "a.ass")


def test_each_output_has_its_name_and_its_language(saved):
    saved("a.srt", srt(CUES))
    found = read("floor.wav", heard=["de=booth.wav", "booth.wav", "de=a.srt"], lang="pt-BR")
    assert [(item.id, item.source_id, item.output_name, settings.lang) for item, settings, *_ in found] == [
        ("floor.de", "floor", "de", "de"),
        ("floor.pt-BR", "floor", "pt-BR", "pt-BR"),
        ("floor.de-2", "floor", "de-2", "de"),
    ]


def test_two_folders_are_matched_by_name_and_a_missing_file_is_an_empty_output(tmp_path, saved, source):
    for folder in ("floors", "subtitles"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        source.save(tmp_path / "floors" / f"{name}.wav")
    saved("subtitles/B.srt", srt(CUES))
    found = read("floors", heard="subtitles")
    assert [(item.id, settings.lang, settings.expect, shown) for item, settings, *_, shown in found] == [
        ("a", "de", "text", []),
        ("b", "de", "text", SHOWN),
    ]


def test_a_file_that_is_named_after_no_source_is_told_of_when_a_source_has_none(tmp_path, saved, source, caplog):
    for folder in ("floors", "subtitles"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        source.save(tmp_path / "floors" / f"{name}.wav")
    for name in ("a final", "b"):
        saved(f"subtitles/{name}.srt", srt(CUES))
    read("floors", heard="de=subtitles")
    assert "named after a, and these are named after no source: a final.srt." in caplog.text


def test_subtitles_in_the_place_of_the_source_are_called_so(saved):
    saved("a.srt", srt(CUES))
    with pytest.raises(InputError, match=r"a\.srt is subtitles, and the source must be speech"):
        read("a.srt", heard="floor.wav")


def test_a_manifest_names_what_was_heard(event, saved, reply):
    saved("a.srt", srt(CUES))
    saved("one.csv", "audio;Heard;heard_offset_s;reference_de\nevent.mkv#track=1;a.srt;0,5;Hallo\n")
    [(item, settings, *_, shown)] = read("one.csv")
    assert (item.annotations.reference, settings.lang, shown[0]) == ("Hallo", "de", (1.5, "Guten Abend,"))

    saved("two.csv", "audio,heard_de,heard_fr,reference_de,reference_fr\nfloor.wav,a.srt,booth.wav,Hallo,Salut\n")
    german, french = read("two.csv")
    assert [each[0].annotations.reference for each in (german, french)] == ["Hallo", "Salut"]
    assert (german[-1], place_s(reply.audio, french[3])) == (SHOWN, 0)

    rows = (
        '{"audio": "floor.wav", "heard": "de=a.srt", "tgt_lang": "de"}',
        '{"audio": "floor.wav", "heard": "booth.wav", "tgt_lang": "fr"}',
    )
    saved("long.jsonl", "\n".join(rows))
    assert [settings.lang for _, settings, *_ in read("long.jsonl")] == ["de", "fr"]


def test_a_manifest_s_offsets_hold_for_each_column_and_for_heard(saved):
    def first_shown_s(path, **arguments):
        return [shown[0][0] for *_, shown in read(path, **arguments)]

    saved("a.srt", srt(CUES))
    saved("two.csv", "audio,heard_de,heard_fr,Heard offset,heard_fr_offset_s\nfloor.wav,a.srt,a.srt,0.5,2\n")
    assert first_shown_s("two.csv") == [1.5, 3]
    saved("set.csv", "audio,heard_offset_s\nfloor.wav,0.5\n")
    Path("booth").mkdir()
    saved("booth/floor.srt", srt(CUES))
    assert first_shown_s("set.csv", heard=["de=booth", "fr=a.srt"]) == [1.5, 1.5]
    assert first_shown_s("set.csv", heard="de=booth", offset_s=0) == [1]
    saved("set.csv", "audio,heard_de,heard_offset_s\nfloor.wav,a.srt,#REF!\n")
    with pytest.raises(InputError, match="line 2: heard_offset_s is '#REF!'"):
        read("set.csv")


@pytest.mark.parametrize("columns", ["heard_de,Heard (French)", "heard,heard_offset_ms", "heard_pt-BR,notes"])
def test_no_column_about_what_was_heard_is_passed_over(saved, columns):
    saved("set.csv", f"audio,{columns}\nfloor.wav,booth.wav,500\n")
    with pytest.raises(InputError, match=r"the column `heard_(french|offset_ms|pt_br)` is not understood"):
        read("set.csv", lang="de")


@pytest.mark.parametrize("written", [srt, vtt, ass])
@pytest.mark.parametrize("name", ["a.srt", "a.txt"])
def test_subtitles_as_windows_saves_them_read_the_same_or_say_why_not(written, name):
    text = written([(1, 2, "Grüße aus\nKöln")]).replace("\n", "\r\n")
    Path(name).write_bytes(text.encode("utf-8-sig"))
    assert content_of(Place(name)).fragments == [(1, " Grüße aus Köln")]
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        Path(name).write_bytes(text.encode(encoding))
        with pytest.raises(InputError, match="Save it as UTF-8"):
            content_of(Place(name))


@pytest.mark.parametrize(("header", "point"), [("", ","), ("WEBVTT\n\n", ".")])
@pytest.mark.parametrize(
    ("times", "start_s"),
    [
        ("0:0:3.90 --> 0:0:5.430", 3.09),
        ("00:00:03.90 --> 00:00:05.43", 3.9),
        ("0:00:03.9 --> 0:00:05.432", 3.9),
        ("0:00:03.9 --> 0:00:05.040", 3.9),
    ],
)
def test_a_time_with_fewer_than_three_decimals_is_read_as_its_file_means_it(header, point, times, start_s):
    [cue] = subtitles.as_written(f"{header}1\n{times.replace('.', point)}\nHallo\n", "a")
    assert cue.start_s == pytest.approx(start_s)


def test_a_line_that_stands_apart_from_its_cue_is_not_lost_as_the_name_of_the_next():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\nGuten\n\nAbend\n\n00:02.000 --> 00:03.000\nHallo\n"
    with pytest.raises(InputError, match="line 3: this subtitle cannot be read"):
        subtitles.as_written(text, "a.vtt")


def test_the_headers_of_segments_that_were_joined_are_no_words():
    segment = "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:0,LOCAL:00:00:00.000\n\n00:0{0}.000 --> 00:0{0}.900\nHallo\n"
    cues = subtitles.as_written(segment.format(1) + segment.format(2), "a.vtt")
    assert [(cue.start_s, cue.text) for cue in cues] == [(1, "Hallo"), (2, "Hallo")]


def hls_segment(mpeg_s, *cues, local_s=0):
    """With no `mpeg_s`, it has no map."""
    ticks = round((mpeg_s or 0) * 90_000) % 2**33
    mapped = "" if mpeg_s is None else f"X-TIMESTAMP-MAP=MPEGTS:{ticks},LOCAL:00:00:{local_s:06.3f}\n"
    return f"WEBVTT\n{mapped}" + "".join(f"\n00:{a:06.3f} --> 00:{b:06.3f}\n{text}\n" for a, b, text in cues)


@pytest.mark.parametrize("join", ["", "\n", "\ufeff", "run on"])
@pytest.mark.parametrize("zero_s", [0, 10, 2**33 / 90_000 - 7])
def test_joined_segments_are_put_on_the_first_one_s_clock(zero_s, join):
    segments = [
        hls_segment(zero_s),
        hls_segment(zero_s + 6, (1, 2, "one"), (5, 7, "two")),
        hls_segment(zero_s + 12, (19, 21, "two"), (22, 24, "three <00:23.500>four"), local_s=20),
        hls_segment(zero_s + 18),
        hls_segment(zero_s + 24, (0.5, 1, "five")),
    ]
    text = "".join(each.rstrip() for each in segments) if join == "run on" else join.join(segments)
    Path("a.vtt").write_text(text, encoding="utf-8")
    shown = [(at_s, new.strip()) for at_s, new in content_of(Place("a.vtt")).fragments]
    assert shown == [(7, "one"), (11, "two"), (14, "three"), (15.5, "four"), (24.5, "five")]
    sentences = [(cue.start_s, cue.end_s, cue.text) for cue in subtitles.cues(text, "a.vtt")]
    assert sentences == [(7, 8, "one"), (11, 13, "two"), (14, 16, "three four"), (24.5, 25, "five")]


def test_segments_that_share_a_clock_keep_their_times_in_any_order():
    late, early = hls_segment(16, (7, 8, "two"), local_s=6), hls_segment(10, (1, 2, "one"))
    assert [cue.start_s for cue in subtitles.as_written(late + hls_segment(None) + early, "a.vtt")] == [7, 1]


@pytest.mark.parametrize(
    ("first", "last", "line"),
    [
        (hls_segment(100), hls_segment(10, (1, 2, "the clock restarts")), 8),
        (hls_segment(100), hls_segment(10) + hls_segment(10, (1, 2, "it restarts in a pause")), 10),
        (hls_segment(100), hls_segment(7000, (1, 2, "it leaps")), 8),
        (hls_segment(100), hls_segment(None, (8, 9, "it is left out")), 8),
        (hls_segment(None), hls_segment(112, (1, 2, "its start is unknown")), 7),
    ],
)
def test_joined_segments_whose_times_cannot_be_known_are_refused(first, last, line):
    with pytest.raises(InputError, match=f"line {line}: this segment's X-TIMESTAMP-MAP does not follow on"):
        subtitles.as_written(first + hls_segment(106, (1, 2, "one")) + last, "a.vtt")


@pytest.mark.parametrize("seed", range(20))
def test_however_cues_are_cut_into_segments_they_keep_their_times(seed):
    chance = random.Random(seed)
    zero_s, length_s = chance.randrange(100_000), chance.choice([2, 4, 6])
    cues = [(at / 4, at / 4 + chance.randint(1, 5), f"word{at}") for at in sorted(chance.sample(range(120), 12))]
    text = ""
    for start_s in range(0, 36, length_s):
        local_s = chance.randint(5, 40) if start_s else 0
        own = [(a - start_s + local_s, b - start_s + local_s, word) for a, b, word in cues]
        own = [(a, b, word) for a, b, word in own if a < local_s + length_s and b > local_s]
        text += hls_segment(zero_s + start_s, *own, local_s=local_s)
    assert [(cue.start_s, cue.end_s, cue.text) for cue in subtitles.as_written(text, "a.vtt")] == cues


@pytest.mark.parametrize("offset_s", [4.388, -2.5])
def test_a_faint_leak_gives_the_offset_and_no_leak_gives_none(offset_s):
    floor, voice = (sum(sentences(name)[:6], silence(0)) for name in ("ljspeech", "john"))
    leak = (silence(10) + floor + silence(60)).cut(10 + offset_s, 10 + offset_s + voice.duration_s)
    booth = Clip(voice.audio + 0.02 * leak.audio[: len(voice.audio)])
    assert offset_by_leak(floor.pcm, booth.pcm, 0) == pytest.approx(offset_s, abs=0.001)
    assert offset_by_leak(floor.pcm, voice.pcm, 0) is None


def test_the_language_of_text_is_found():
    assert [written_language(" ".join(texts)) for texts in SENTENCES.values()] == list(SENTENCES)
    assert written_language("12 34") is None


@pytest.mark.slow
def test_the_language_of_speech_is_found_past_its_opening(reply):
    spanish = media.decode(samples.audio("es"), 16_000)[: 32_000 * 12]
    booth = (reply + silence(12 - reply.duration_s)).pcm + spanish
    assert spoken_language([booth]) == "es"
    assert spoken_language([booth], rather_than="es") == "en"
    assert spoken_language([silence(30).pcm]) is None


@pytest.fixture
def talk(tmp_path):
    clip = silence(0.5) + sum(sentences("john")[:3], silence(0))
    clip.save(tmp_path / "talk.wav")
    return clip


@pytest.mark.slow
def test_subtitles_in_the_source_s_language_give_their_delay_even_if_they_are_early(saved, talk):
    saved("live.vtt", vtt(rolled_up(talk.words, 3)))
    saved("prepared.srt", srt([(talk.words[0][1], talk.duration_s, talk.text)]))
    result = live_monitor.score("talk.wav", heard=["live.vtt", "prepared.srt"], source_lang="en")
    live, prepared = result.items
    assert (live.verdict.state, live.system_text) == ("ok", talk.text)
    assert live.metrics.word_lag_s == pytest.approx(3, abs=0.1) and live.metrics.delivered_share > 0.95
    assert prepared.verdict.state == "ok" and prepared.metrics.word_lag_s < -2
    assert "s ahead of the speaker" in how_far_behind(result.of_output("en-2").summary)
    assert "early_subtitles" in [each.code for each in prepared.findings]


@pytest.mark.slow
def test_a_booth_that_carries_the_floor_or_comes_first_is_doubtful(tmp_path, talk):
    (silence(3) + talk).save(tmp_path / "late.wav")
    [item] = live_monitor.score("talk.wav", heard="late.wav", asr="tiny", source_lang="en").items
    assert (item.verdict.state, item.verdict.cause) == ("doubtful", "untranslated")
    [item] = live_monitor.score("late.wav", heard="en=talk.wav", asr="tiny").items
    assert item.verdict.state == "doubtful" and "suggests --offset-s 3.000" in item.verdict.reason
    assert item.findings[1].values["lead_s"] == pytest.approx(3, abs=0.1) and "may be swapped" in item.warnings[1]


@pytest.mark.parametrize(("missed_until_s", "speech_s"), [(0, []), (25, [25]), (90, [40])])
def test_only_what_was_missed_before_a_late_file_began_is_said_to_be(missed_until_s, speech_s):
    observed = SimpleNamespace(notes={BEGAN: ["40"]})
    accounted = SimpleNamespace(links=[], missed=[SimpleNamespace(start_s=0, end_s=missed_until_s)])
    assert [each.values["speech_s"] for each in pairing._clock(observed, accounted)] == speech_s
