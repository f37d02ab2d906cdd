"""Shillwatch as users get it: installed elsewhere, with only the libraries that it declares."""

import re
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from benchmarks.service_rig import read_records

ROOT = Path(__file__).parents[2]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    run(sys.executable, "-m", "uv", *arguments)


def copy_what_the_image_copies(source):
    source.mkdir()
    build_stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[0]
    for names in re.findall(r"^COPY (.+) \S+$", build_stage, re.MULTILINE):
        for name in names.split():
            assert f"!{name}" in (ROOT / ".dockerignore").read_text().splitlines()
            copy = (
                partial(shutil.copytree, symlinks=True) if (ROOT / name).is_dir() else shutil.copy
            )
            copy(ROOT / name, source / name)
    shutil.copy(ROOT / ".gitignore", source)


def wheel(source):
    uv("build", "--wheel", source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("init", "add .", "commit --no-gpg-sign --message=Everything"):
        run(*git, *step.split(), cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_replay_runs_outside_the_checkout_and_leaves_no_stray_file(package, tmp_path, monkeypatch):
    source, venv, folder, scratch = (tmp_path / name for name in ("source", "venv", "cwd", "tmp"))
    copy_what_the_image_copies(source)
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "-c", source / "constraints.txt", package(source))
    shutil.rmtree(source)
    folder.mkdir()
    scratch.mkdir()
    (folder / "models").mkdir()
    for decoy in ("models/__init__.py", "replay.py"):
        (folder / decoy).write_text("raise SystemExit('imported from the working directory')")
    names = "import importlib.metadata as m; print(*m.packages_distributions().items())"
    ours = re.findall(r"'(\w+)', \['shillwatch'\]", run(venv / "bin" / "python", "-c", names))
    assert ours == ["shillwatch"]
    run(venv / "bin" / "python", "-B", "-c", "import shillwatch.replay.simulator", cwd=folder)
    dump = ROOT / "examples" / "reviews.csv"
    api = f"import shillwatch as s; s.backtest({str(dump)!r}); s.Detector().learn_one({{}}, 1)"
    run(venv / "bin" / "python", "-B", "-c", api, cwd=folder)
    monkeypatch.setenv("TMPDIR", str(scratch))
    run(venv / "bin" / "shillwatch", "replay", dump, "--out", "out", cwd=folder)
    assert {path.name for path in folder.iterdir()} == {"models", "replay.py", "out"}
    assert list(scratch.iterdir()) == []
    assert (folder / "out" / "scores.csv").read_text().count("\n") > 100
    assert "<svg" in (folder / "out" / "report.html").read_text()


def test_replay_and_send_run_on_the_lowest_versions_that_are_allowed(settings, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    copy_what_the_image_copies(source)
    uv("venv", "--python", sys.executable, venv)
    lowest = ["--resolution", "lowest-direct", "-r", source / "pyproject.toml", wheel(source)]
    uv("pip", "install", "--python", venv, *lowest)
    versions = run(sys.executable, "-m", "uv", "pip", "freeze", "--python", venv)
    assert set(versions.split()) - set((ROOT / "constraints.txt").read_text().split())
    shillwatch = partial(run, venv / "bin" / "shillwatch", cwd=tmp_path)
    shillwatch("simulate", "--reviews", "12000", "--text", "chinese", "--out", "site")
    for file in (ROOT / "examples" / "reviews.csv", tmp_path / "site" / "events.jsonl"):
        shillwatch("replay", file, "--out", "out")
        assert (tmp_path / "out" / "scores.csv").read_text().count("\n") > 100
    shillwatch("send", file)
    assert len(read_records(settings, settings.events_topic)) == file.read_bytes().count(b"\n")


def test_a_checkout_that_converts_line_endings_keeps_its_scripts(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "scripts", source / "scripts")
    shutil.copy(ROOT / ".gitattributes", source)
    run("git", "clone", "-c", "core.autocrlf=true", git_url(source)[4:], tmp_path / "clone")
    assert run(tmp_path / "clone/scripts/with-token", tmp_path / "token", "echo", "up") == "up\n"


def test_every_declared_library_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["dev"]
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert {re.match(r"[\w-]+", line)[0] for line in declared} - set(pinned) == set()
