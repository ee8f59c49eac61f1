"""Whatever a Parquet file's footer holds, it is read or refused quickly."""

from live_monitor.errors import InputError
from live_monitor.inputs import parquet
from tests.fuzz.damage import fuzz
from tests.inputs.test_parquet import write


def test_footers(tmp_path):
    whole = write(path := tmp_path / "a.parquet", row_group_size=4, store_schema=False, write_statistics=False)
    data = whole.read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")

    def attempt(footer):
        path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
        parquet.rows(path, ["id"]), list(parquet.audio(path, {0, 6}))

    fuzz(data[start:-8], attempt, InputError)
