import polars as pl
import pytest

from voxpop.cli import main
from voxpop.jobs.simulate.streams import flu_like


def run(capfd, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["simulate", "--days", "5", "--runs", "2", *map(str, arguments)])
    return stop.value.code, *capfd.readouterr()


def test_with_no_file_the_figures_are_labelled_as_simulated(capfd):
    code, out, err = run(capfd, "--b", "1,2.5", "--population", "zi+kelly")
    rows = pl.read_csv(out.encode()).select("population", "b").rows()
    assert code == 0 and rows == [("zi+kelly", 1), ("zi+kelly", 2.5)]
    assert "The flu season is simulated" in err


def test_a_file_is_cut_to_the_dates_and_never_overwritten(tmp_path, capfd):
    file = tmp_path / "flu.csv"
    flu_like(0).rename({"value": "ili"}).with_columns(other=1).write_csv(file)
    options = "--target ili --from 2030-10-12 --to 2030-11-02 --no-oracle --show agents"
    code, out, err = run(capfd, file, *options.split())
    assert code == 0 and "4 markets" in err and pl.read_csv(out.encode())["agent"][0] == "a99"
    saved = file.read_bytes()
    assert run(capfd, file, "--target", "ili", "-o", file)[0] == 2 and file.read_bytes() == saved
