import polars as pl
import pytest

from voxpop.cli import main
from voxpop.samples.epidemic import TARGET, outbreaks


@pytest.fixture
def run(capfd, tmp_path):
    outbreaks(weeks=30)["streams"].write_csv(tmp_path / "streams.csv")

    def run(options):
        with pytest.raises(SystemExit) as stop:
            main(["fuse", str(tmp_path / "streams.csv"), "--target", TARGET, *options.split()])
        return stop.value.code, *capfd.readouterr()

    return run


def test_the_table_goes_to_stdout_and_the_verdict_to_stderr(run):
    code, out, err = run("--from 2022-04-01 --to 2022-07-01 --horizon 1 --threshold 3 --levels 2")
    table = pl.read_csv(out.encode())
    assert code == 0
    assert table.columns[5:] == ["actual", "probability", "up to 2", "over 2"]
    assert table["horizon"].to_list() == [0, 1] * 13
    assert "repeating the last value" in err


def test_an_ignored_stream_holds_no_capital(run):
    _, out, _ = run("--ignore searches --show streams")
    assert "pharmacy" in out
    assert "searches" not in out


def test_a_bad_option_exits_with_its_remedy(run):
    code, _, err = run("--lag 0")
    assert code == 2
    assert "from 1 to 52" in err
