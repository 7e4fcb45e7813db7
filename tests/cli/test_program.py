"""The command as a program: help, streams, colour and exit statuses."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import ROOT

COMMANDS = ["graph", "run", "explain", "profile", "check", "inspect", "ops"]


def start(*words, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "minijit", *words],
        env={**os.environ, "PYTHONPATH": str(ROOT), **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    assert f"    {command} " in cli("--help").out
    assert cli(command, "--help").out.startswith(f"usage: minijit {command}")


def test_version(cli, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", {"minijit": "1.2"}.get)
    assert cli("--version").out == "minijit 1.2\n"


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["compile"],
        ["check"],
        ["ops", "a", "b"],
        ["graph", "model.py:decay", "--code", "--dot"],
        ["graph", "model.py:decay", "--code", "--inline"],
        ["graph", "model.py:decay", "-o", "model.py"],
        ["run", "model.py:decay", "x.npy", "--backend", "gpu"],
    ],
)
def test_bad_usage(cli, words):
    assert not cli(*words, status=2).out


def test_colour_is_only_for_a_terminal(cli, monkeypatch):
    def printed():
        return cli("graph", "model.py:decay").out, cli("graph", "absent.py", status=1).err

    plain = printed()
    assert "\033" not in "".join(plain)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    graph, error = printed()
    assert "\033[36m%x\033[0m" in graph and error.startswith("\033[1;31merror:")
    monkeypatch.setenv("NO_COLOR", "1")
    assert printed() == plain


def test_a_file_cannot_drive_the_terminal(cli, monkeypatch):
    Path("f.py").write_text("def f(): return missing  # \033[2J")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\033[2J" not in cli("run", "f.py", status=1).err


def test_text_that_the_console_cannot_show_is_escaped():
    Path("f.py").write_text("def f(): return '減'", encoding="utf-8")
    assert start("run", "f.py", PYTHONIOENCODING="ascii").communicate() == (b"\\u6e1b\n", b"")


def test_a_closed_pipe_is_not_an_error_to_report():
    with start("ops", "add") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
