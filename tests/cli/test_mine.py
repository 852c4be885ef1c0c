import polars as pl
import pytest

from voxpop.cli import main
from voxpop.samples.telemetry import play


def run(capfd, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["mine", *map(str, arguments)])
    assert stop.value.code == 0
    return pl.read_csv(capfd.readouterr().out.encode())


def test_each_command_runs_on_a_file_and_a_saved_model_repeats_itself(tmp_path, capfd):
    log, model = tmp_path / "events.csv", tmp_path / "model.json"
    play(50, 50)["events"].write_csv(log)
    learned = run(
        capfd, "churn", log, "--horizon", "7d", "--trait", "country", "--save-model", model
    )
    assert learned.equals(run(capfd, "churn", log, "--model", model))
    assert run(capfd, "convert", log, "--event", "trade").columns == learned.columns
    assert run(capfd, "value", log, "--measure", "hours").columns == ["player", "value", "reason"]
    assert len(run(capfd, "classify", log, "--target", "variant", "--group", "party")) == 50
    assert run(capfd, "features", log)["events"].sum() == len(pl.read_csv(log))
