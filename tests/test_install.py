"""Installed outside the checkout, lsqsym runs the main job with its own templates."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from conftest import ROOT

UNTRACKED = shutil.ignore_patterns(".*", "build", "node_modules", "*.egg-info", "__pycache__")


def run(*words, cwd):
    done = subprocess.run([*map(str, words)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_install(tmp_path, route):
    project, home = tmp_path / "project", tmp_path / "venv"
    shutil.copytree(ROOT, project, ignore=UNTRACKED)
    pip = [sys.executable, "-m", "pip"]
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", project, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-mx"],
        ):
            run("git", *words, cwd=project)
        package = f"git+{project.as_uri()}"
    venv.create(home)
    run(*pip, "--python", home, "install", "--no-deps", package, cwd=tmp_path)
    shutil.rmtree(project)
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install with it.
    (next(home.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    lsqsym, model = home / "bin/lsqsym", "y = a0 + a1*x + a2*x^2"
    assert str(home) in run(home / "bin/python", "-c", "import lsqsym.templates as t; print(t.__file__)", cwd=tmp_path)
    assert "<math" in run(lsqsym, "derive", model, "--format", "html", cwd=tmp_path)
    assert "sum_x2y" in run(lsqsym, "generate", model, cwd=tmp_path)
    fitted = run(lsqsym, "fit", model, ROOT / "examples/quadratic.csv", "--exact", "--json", cwd=tmp_path)
    assert json.loads(fitted)["exact"]["a2"] == "521/280"


def test_the_sdist_can_run_its_tests(tmp_path):
    project = shutil.copytree(ROOT, tmp_path / "project", ignore=UNTRACKED)
    run(sys.executable, "-m", "uv", "build", "--sdist", "--python", sys.executable, "-o", tmp_path, cwd=project)
    (archive,) = tmp_path.glob("*.tar.gz")
    shutil.unpack_archive(archive, tmp_path / "unpacked")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    for folder in "docs", "examples", "generated", "templates", "tests":
        for path in (project / folder).rglob("*"):
            assert (unpacked / path.relative_to(project)).exists()
    run(sys.executable, "-m", "pytest", "-q", "tests/test_algebra.py", cwd=unpacked)
