import pytest

from voxpop.readers import read
from voxpop.tables import InputError

HEADER = """# TITLE: Club chair
# DATA TYPE: toi
# ALTERNATIVE NAME 1: Pine
# ALTERNATIVE NAME 2: Oak: the elder
# ALTERNATIVE NAME 3: Elm
# ALTERNATIVE NAME 4: Ash
"""


@pytest.mark.parametrize("name", ["club.toi", "club.txt"])
def test_each_voter_has_a_ballot_and_ties_are_kept(write, name):
    data = read(write(HEADER + "31: 3,1\n2: {1, 2}, 3\n", name))
    ballots = data.ballots.table
    assert ballots["forecaster"].n_unique() == 33
    assert sorted(ballots.group_by("rank", "outcome").len().rows()) == [
        *[(1, "Elm", 31), (1, "Oak: the elder", 2), (1, "Pine", 2)],
        *[(2, "Pine", 31), (3, "Elm", 2)],
    ]
    assert data.questions.table[["question", "title", "options"]].rows() == [
        ("club", "Club chair", ["Pine", "Oak: the elder", "Elm", "Ash"])
    ]


def test_two_files_share_no_voter(write):
    write(HEADER + "2: 1\n0: 3\n", "a.soi")
    folder = write(HEADER + "3: 2\n", "b.soi").parent
    assert read(folder).ballots.table["forecaster"].n_unique() == 5


def test_namesakes_stay_apart(write):
    data = read(write(HEADER.replace("Ash", "Elm") + "1: 4,3\n", "club.soi"))
    assert data.ballots.table["outcome"].to_list() == ["Elm (4)", "Elm (3)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "999999999999: 1,2\n", "the limit is 1,000,000"),
        (HEADER + "1: 1,9\n", "line 7: No entrant has the number 9"),
        (HEADER + "1: 1,{2\n", "line 7: .* is not a count"),
        (HEADER + "1: 1,1\n", "twice"),
        (HEADER + "# NUMBER VOTERS: 5\n4: 1\n", "counts 5 voters"),
        (HEADER, "no forecast"),
        ("2\n1,Pine\n2,Elm\n", "old format"),
        ("", "names no entrant"),
    ],
)
def test_a_bad_file_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text, "club.toi"))
