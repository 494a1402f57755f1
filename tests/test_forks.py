"""Compiling in copies of the process."""

import os
import sys
import time
from functools import partial

import pytest

from graphprobe.compute import forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_each_job_is_done_once_by_one_of_the_processes(tmp_path):
    def job(number):
        time.sleep(0.1)
        (tmp_path / f"{number} {os.getpid()}").touch()

    forks.side_by_side([partial(job, number) for number in range(6)], 2)
    numbers, processes = zip(*(path.name.split() for path in tmp_path.iterdir()), strict=True)
    assert sorted(numbers) == list("012345")
    assert len(set(processes)) == 2


def test_a_copy_that_hangs_is_ended(tmp_path, monkeypatch):
    parent = os.getpid()

    def job():
        (tmp_path / str(os.getpid())).touch()
        while os.getpid() != parent or len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)

    monkeypatch.setattr(forks, "_PATIENCE", 0.1)
    forks.side_by_side([job, job], 2)
    [copy] = {int(path.name) for path in tmp_path.iterdir()} - {parent}
    with pytest.raises(ProcessLookupError):
        os.kill(copy, 0)
