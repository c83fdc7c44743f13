"""The package installs, and keeps in step with the rest of the repository."""

import os
import shutil
import subprocess
import sys
import zipfile

import cuboiddb
from tests.harness import ROOT
from tests.python.programs import output_of
from tools.python_protocol import PACKAGE, generate

FIRST_STEPS = """
import cuboiddb
with cuboiddb.connect(threads=1) as db:
    A = db.put("A", [[1, 2], [3, 4]])
    print(cuboiddb.__file__, (A.T @ A).sum().item())
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_generated_files_match_the_proto():
    for name, content in generate().items():
        assert (PACKAGE / name).read_bytes() == content, "run python -m tools.python_protocol"


def test_the_version_and_the_licence_are_the_programs(cuboid):
    assert cuboiddb.__version__ in cuboid.command("--version").stdout.split()
    assert (PACKAGE.parent / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_pandas_and_scikit_learn_are_optional():
    hide = "import sys; sys.modules.update(pandas=None, sklearn=None)"
    assert output_of(hide + FIRST_STEPS).split()[-1] == "58.0"


def test_a_wheel_from_git_works_in_a_clean_environment_with_the_newest_dependencies(tmp_path):
    repository = tmp_path / "repository"
    leftovers = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    shutil.copytree(PACKAGE.parent, repository / "client/python", ignore=leftovers)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@localhost"
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]:
        run(*git, *arguments, cwd=repository)

    pip = sys.executable, "-m", "pip"
    source = f"git+file://{repository}#subdirectory=client/python"
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-cache-dir", source, cwd=tmp_path)
    [wheel] = tmp_path.glob("cuboiddb-*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if name.startswith("cuboiddb/")}
    assert packed == {f"cuboiddb/{path.name}" for path in PACKAGE.iterdir() if path.is_file()}

    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(*pip, "--python", python, "install", "--no-compile", wheel, cwd=tmp_path)
    location, total = run(python, "-W", "error", "-c", FIRST_STEPS, cwd=tmp_path).split()
    assert location.startswith(str(tmp_path / "venv"))
    assert total == "58.0"
    shutil.rmtree(tmp_path / "venv")
