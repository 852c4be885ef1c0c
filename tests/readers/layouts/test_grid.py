import pytest

from voxpop.readers import read
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")


def book(data, name):
    return dict(data.odds.table.filter(forecaster=name)[["outcome", "odds"]].rows())


@pytest.mark.parametrize("corner", ["Horse", "Player", ""])
def test_a_grid_is_one_question(write, corner):
    rows = "Red,2,2.1,1,2.1\nBlue,3,2.9,3,3\nGrey,4,4,4,4\nDun,50,,40,50\n"
    data = read(write(f"{corner},A,B,C,Best\n{rows}", "derby.csv"))
    assert data.questions.table[["question", "options"]].rows() == [
        ("derby", ["Red", "Blue", "Grey", "Dun"])
    ]
    assert book(data, "B") == {"Red": 2.1, "Blue": 2.9, "Grey": 4}
    assert set(data.odds.table["forecaster"]) == {"A", "B"}
    assert len(data.notes) == 2


def test_beside_fractions_a_bare_number_is_that_to_one(write):
    data = read(write("Horse,A,B\nRed,evens,11/10\nBlue,2,2\nGrey,401/ 100,4\n"))
    assert book(data, "A") == pytest.approx({"Red": 2, "Blue": 3, "Grey": 5.01})


def test_the_runners_may_be_in_any_column(write):
    assert book(read(write("A,B,Team\n1.5,1.6,Red\n2.5,2.4,Blue\n")), "B")["Blue"] == 2.4


def test_american_odds_must_be_named(write):
    path = write("Team,A,B\nRed,-150,-140\nBlue,+130,+120\n")
    with pytest.raises(InputError, match="--odds-format american"):
        read(path)
    assert book(read(path, odds_format="american"), "A")["Blue"] == pytest.approx(2.3)


@pytest.mark.parametrize(
    "text",
    [
        "name,age,height\nAnn,31,170\nBob,45,182\n",
        "team,won,lost\nRed,6,2\nBlue,3,3\nGrey,2,6\n",
        "north,south,east\n1.9,2,2\n2,1.9,1.9\n",
        "person,a,b\nAnn,0.5,0.6\nBob,0.5,0.4\n",
    ],
)
def test_other_tables_of_numbers_are_not_grids(write, text):
    with pytest.raises(InputError, match='No column "question"'):
        read(write(text))


def test_numbers_by_date_are_not_a_grid(write):
    assert read(write("date,north,south\n2024-01-01,1.9,2\n2024-01-02,2,1.9\n")).odds is None
