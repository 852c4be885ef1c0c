"""A full disk, a damaged cache and Ctrl-C end in a message or a recovery."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import voxpop as vp
from voxpop.errors import InputError, machine_fault
from voxpop.kernels.compiling import jit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Uses Linux's devices and limits")

ROWS = "question,forecaster,probability\n" + "".join(f"q{i},ann,0.{i + 1}\n" for i in range(300))


@pytest.fixture
def write(tmp_path):
    def written(text, name="input.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def run(*arguments, before="", **how):
    program = f"{before}\nfrom voxpop.__main__ import main\nmain()"
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | how
    return subprocess.run([sys.executable, "-c", program, *map(str, arguments)], **how)


def test_a_full_disk_under_the_output_is_named_in_one_line(write):
    with Path("/dev/full").open("wb") as full:
        done = run("extract", write(ROWS), stdout=full)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: No space left on device")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_file_that_cannot_be_finished_leaves_the_old_one(write, tmp_path, name):
    path, target = write(ROWS), write("old", name)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))"
    done = run("extract", path, "-o", target, before=limit)
    assert "Cannot write this file (File too large)" in done.stderr
    assert "Traceback" not in done.stderr
    assert target.read_text() == "old"
    assert {*tmp_path.iterdir()} == {path, target}


def test_only_the_machines_faults_are_taken_for_them():
    assert machine_fault(pl.exceptions.ComputeError("x (os error 28)")) == os.strerror(28)
    assert machine_fault(ValueError("28")) is None


@pytest.mark.parametrize("module", ["typer", "polars"])
@pytest.mark.parametrize("hidden", [False, True])
def test_ctrl_c_while_loading_ends_quietly(write, module, hidden):
    before = f"""
import signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal({int(signal.SIGINT)})
            except KeyboardInterrupt:
                if not {hidden}:
                    raise
            raise ImportError("A library hides the interruption.")
sys.meta_path.insert(0, Finder())
"""
    done = run("extract", write(ROWS), before=before)
    assert (done.returncode, done.stderr.strip()) == (130, "")


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_an_emptied_cache_of_compiled_loops_is_built_again(write, tmp_path, damaged):
    scope = {"__name__": __name__}
    path = write("def double(x):\n    return 2 * x\n", "loop.py")
    exec(compile(path.read_text(), path, "exec"), scope)
    first = jit(scope["double"])
    assert first(2) == 4
    files = list(Path(first.stats.cache_path).glob(damaged))
    assert files
    for file in files:
        file.write_bytes(b"")
    assert jit(scope["double"])(3) == 6
    mended = jit(scope["double"])
    assert mended(4) == 8
    assert sum(mended.stats.cache_hits.values()) == 1


@pytest.mark.parametrize("joined", [" OR ", " AND ", " + "])
def test_thousands_of_terms_are_refused_and_a_long_list_is_not(write, joined):
    path = write(ROWS)
    with pytest.raises(InputError, match="5,000 terms, and the limit is 300"):
        vp.extract(path, where=joined.join(f"question = 'q{i}'" for i in range(5000)))
    listed = ", ".join(f"'q{i}'" for i in range(290, 5000))
    assert vp.extract(path, where=f"question IN ({listed})").table["question"].n_unique() == 10
