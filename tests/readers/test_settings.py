import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")
SETTINGS = """
column = { question = "year+round" }
outcomes = "ended.csv"

["ann*.csv"]
derive = { probability = "pct / 100", forecaster = "'ann'" }
where = "draft = 'no'"

["old/*.csv"]
column = { question = "id", forecaster = "file", probability = "chance" }
date-order = "mdy"
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "old").mkdir()
    for name, text in {
        "voxpop.toml": SETTINGS,
        "ann-1.csv": "year,round,pct,draft\n2020,1,70,no\n2020,1,5,yes\n",
        "ended.csv": "year,round,result\n2020,1,yes\n",
        "old/bob.csv": "id,chance,date\n2019 / 1,0.4,03/04/2019\n",
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_each_file_gets_the_options_of_its_patterns(folder):
    data = vp.read(f"{folder}/**/*.csv")
    rows = data.forecasts.table.select("question", "forecaster", "probability", "time").sort(
        "question"
    )
    assert [row[:3] for row in rows.rows()] == [("2019 / 1", "bob", 0.4), ("2020 / 1", "ann", 0.7)]
    assert rows["time"][0].month == 3
    assert sum("voxpop.toml" in note for note in data.notes) == 1


def test_one_named_file_brings_its_results(folder):
    assert vp.score(folder / "ann-1.csv").table["score"].to_list() == [pytest.approx(0.09)]


def test_the_options_that_are_given_win(folder):
    data = vp.read(folder, derive={"probability": "pct / 1000"})
    assert data.forecasts.table["probability"].to_list() == [0.07]


def test_a_payout_and_exclusions_reach_the_verb(tmp_path):
    (tmp_path / "voxpop.toml").write_text('payout = 100\nexclude = ["b"]\n')
    (tmp_path / "prices.csv").write_text("question,forecaster,price\nq,a,70\nq,b,20\n")
    assert vp.extract(tmp_path).table["forecaster", "probability"].rows() == [("a", 0.7)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("column = {", "not valid TOML"),
        ('colunm = "a"', '"colunm" is not an option'),
        ('[ann.csv]\nwhere = "a"', "name goes in quotes"),
        ('column = "question=a"', '"column" takes pairs'),
        ('decimal = "dot"', 'does not take "dot"'),
    ],
)
def test_a_fault_in_the_file_is_named(folder, text, message):
    (folder / "voxpop.toml").write_text(text)
    with pytest.raises(vp.InputError, match=f"voxpop.toml: .*{message}"):
        vp.read(folder)
