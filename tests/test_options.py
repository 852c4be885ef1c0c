import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

import voxpop as vp
from voxpop.cli.app import app
from voxpop.options import CROWDS, OPTIONS, taken_by
from voxpop.pooling.methods import NUMBER_POOLS, PROBABILITY_POOLS
from voxpop.readers import read_streams

COMMANDS = typer.main.get_command(app).commands


def test_the_table_names_only_commands_that_exist():
    assert {name for option in OPTIONS.values() for name in option.commands} <= set(COMMANDS)


@pytest.mark.parametrize("name", [*sorted(CROWDS), "fuse", "simulate", "mine"])
def test_each_command_offers_its_options_of_the_table(name):
    command = COMMANDS[name].commands["churn"] if name == "mine" else COMMANDS[name]
    assert [p.name for p in command.params if p.name in OPTIONS] == taken_by(name)


@pytest.mark.parametrize(
    "verb", [vp.read, read_streams, vp.score, vp.traders, vp.simulate, vp.mine.overview]
)
def test_a_misspelt_keyword_fails_as_any_would(verb):
    with pytest.raises(TypeError, match="unexpected keyword argument 'colums'"):
        verb("anything.csv", colums={})


def test_the_help_lists_every_pool():
    shown = CliRunner().invoke(app, ["forecast", "--help"], env={"COLUMNS": "400"}).stdout
    assert all(name in shown for name in (*PROBABILITY_POOLS, *NUMBER_POOLS))


def test_the_command_line_starts_without_the_heavy_libraries():
    program = "import sys, voxpop.cli; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
