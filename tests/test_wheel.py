"""The built wheel, used from outside the checkout."""

import os
import subprocess
import sys

from commands import read_rows
from workflow_runs import ROOT


def test_the_wheel_runs_the_workflow(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    python("-m", "pip", "install", "--no-deps", "--target", "site", *tmp_path.glob("dist/*.whl"))
    where = python("-c", "from endotrace.experiment.launcher import *; print(snakefile())")
    assert where.startswith(str(tmp_path / "site"))
    small = ["methods=mean-shape", "simulation={subjects: 4}", "batch=2"]
    python("-m", "endotrace", "reproduce", "--out", "my out", "--cores=2", "--", "--config", *small)
    assert read_rows(tmp_path / "my out/tables/summary.csv")[0]["subjects"] == "2"
    assert (tmp_path / "my out/report.html").exists()
