import polars as pl
import pytest

from voxpop.cli import main
from voxpop.samples.bookmakers import league


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    for name, table in league(rounds=5, bias=0.2).items():
        table.write_csv(folder / f"{name}.csv")
    return folder


def run(capfd, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["bet", *map(str, arguments)])
    return stop.value.code, *capfd.readouterr()


def test_bets_go_to_stdout_and_the_warning_to_stderr(folder, capfd):
    options = "--bankroll 50 --bookmakers sim-book-1,sim-book-2 --commission sim-book-1=0.02"
    code, out, err = run(capfd, folder, *options.split())
    table = pl.read_csv(out.encode())
    assert code == 0 and {*table["bookmaker"]} <= {"sim-book-1", "sim-book-2"}
    assert 0 < table["stake"].max() <= 1
    assert '2% at "sim-book-1"' in err and "winning accounts" in err


def test_the_backtest_has_a_summary(folder, capfd):
    _, out, _ = run(capfd, folder, "--backtest", "--show", "summary")
    assert pl.read_csv(out.encode())["strategy"].to_list() == ["kelly", "flat", "random", "kaunitz"]


def test_an_unreadable_commission_is_refused(folder, capfd):
    code, _, err = run(capfd, folder, "--commission", "5%")
    assert code == 2 and "Write 0.02" in err


def test_the_probabilities_are_never_overwritten(folder, tmp_path, capfd):
    own = tmp_path / "mine.csv"
    run_on = pl.read_csv(folder / "outcomes.csv")["question"][-1]
    text = f"question,outcome,probability\n{run_on},home,0.5\n{run_on},away,0.5\n"
    own.write_text(text)
    code, _, err = run(capfd, folder, "--probabilities", own, "-o", own)
    assert code == 2 and "never overwritten" in err and own.read_text() == text
