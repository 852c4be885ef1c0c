"""What `check` tells a newcomer."""

import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")


@pytest.fixture
def check(tmp_path):
    def run(text, **options):
        (tmp_path / "input.csv").write_text(text, encoding="utf-8")
        return vp.check(tmp_path / "input.csv", **options)

    return run


def test_it_says_what_each_heading_became_and_how_cells_were_read(check):
    text = "Event;User;Date;Prob;Mood;Junk\nq;a;03/04/2024;70%;up;x\nq;b;13/04/2024;0,5;up;x\n"
    result = check(text, ignore=["junk"])
    assert result.columns.drop("file").rows() == [
        ("Event", "question", None, None),
        ("User", "forecaster", None, None),
        ("Date", "time", "03/04/2024", "3 Apr 2024 00:00 UTC"),
        ("Prob", "probability", "70%", "0.7"),
        ("Mood", "further column", None, None),
        ("Junk", "ignored", None, None),
    ]
    assert 'probability from "Prob" (70% is 0.7)' in result.notes[0]
    assert "The rows are dated from 3 Apr 2024 to 13 Apr 2024." in result.notes


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("question,user,p\nq,a,.5\n", "voxpop forecast"),
        ("question,user,p,result\nq,a,.5,yes\n", "voxpop report"),
        ("question,trader,shares,price\nq,a,5,.5\n", "voxpop traders"),
        ("question,bookie,outcome,odds\nq,a,x,1.9\nq,a,y,1.9\n", "voxpop extract"),
        ("date,ili\n2024-01-06,2\n", "voxpop fuse"),
        ("player,time,event\na,2024-01-06,play\n", "voxpop mine overview"),
        ("player,level\na,3\n", "voxpop mine overview"),
        ("question,outcome\nq,yes\n", "Give these files beside some"),
        ("question,Ann,Bo,actual\ngdp,2.5,3.1,3\n", "--wide forecasters"),
        ("milk,bread\n" + "milk,eggs,tea\ntea\nbread,milk\n" * 5, "voxpop mine rules"),
    ],
)
def test_it_says_what_to_run_next(check, text, step):
    result = check(text)
    assert step in " ".join([*result.notes, *result.problems["problem"]])


def test_it_lists_every_problem_with_its_lines(check):
    rows = ("q,a,2024-01-01,7", "r,a,soon,.5", "s,a,2024-01-01,8", "t,,2024-01-01,.5", "u,a,,9")
    problems = check("\n".join(("question,user,time,p", *rows))).problems
    assert problems["line"].to_list() == [5, 3, 2]
    assert "2 more rows like it, at line 4, line 6" in problems["problem"][2]
