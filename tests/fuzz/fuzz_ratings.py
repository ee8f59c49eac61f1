"""Whatever a file of ratings holds, it becomes a table or is refused with an InputError."""

from live_monitor import opinion
from live_monitor.errors import InputError
from live_monitor.opinion.design import SCALES
from live_monitor.opinion.making import make
from live_monitor.opinion.ratings import RATINGS_FORMAT, contents
from live_monitor.views.opinions import table
from testkit.raters import saved
from tests.fuzz.damage import fuzz
from tests.opinion.runs import run
from tests.opinion.test_returns import zipped


def test_ratings(tmp_path):
    runs = [run(tmp_path / "run", 2)]
    design = make(runs, ["run"], {}, 2, 0).design

    def attempt(data):
        (tmp_path / "ratings.json").write_bytes(data)
        opinions = opinion.scores(runs, ["run"], [tmp_path])
        table(opinions), opinions.model_dump_json()

    answers = {clip: dict.fromkeys(SCALES, 3) for trial in design.trials for clip in trial.clips}
    fuzz(saved(design, "simulated", answers), attempt, InputError)


def test_zipped_ratings(tmp_path):
    def attempt(data):
        (tmp_path / "ratings.zip").write_bytes(data)
        list(contents(tmp_path / "ratings.zip"))

    fuzz(zipped({"a/r.txt": RATINGS_FORMAT * 9, "b.zip": zipped({"r.json": RATINGS_FORMAT})}), attempt, InputError)
