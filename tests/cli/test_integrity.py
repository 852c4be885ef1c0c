import polars as pl
import pytest
from manipulation import copycats, survey

from voxpop.cli import main


def run(capfd, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert stop.value.code == 0
    return pl.read_csv(capfd.readouterr().out.encode() or b"nothing")


@pytest.mark.parametrize("originals", [["sim-3"], []])
def test_the_flags_go_straight_to_exclude(tmp_path, capfd, originals):
    forecasts, _ = survey(30, 20, seed=1).values()
    file, flags = tmp_path / "forecasts.csv", tmp_path / "flags.csv"
    pl.concat([forecasts, copycats(forecasts, originals, 0, 1)]).write_csv(file)
    run(capfd, "integrity", file, "-o", flags)
    assert len(pl.read_csv(flags)) == len(originals)
    left = run(capfd, "extract", file, "--exclude", flags)
    assert set(left["forecaster"]) == set(forecasts["forecaster"])
    assert run(capfd, "integrity", file, "--exclude", flags).is_empty()
