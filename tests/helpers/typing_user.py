"""Somebody at a prompt. A script is a generator that is sent each screen, and yields the line to type.

When it returns, the input ends. It may also yield an exception, such as `KeyboardInterrupt()`.
"""

import contextlib
import io
import os
import subprocess
import sys
from unittest import mock

from mattazza_app.cli import app


class _Keyboard(io.TextIOBase):
    def __init__(self, script, screen):
        self._script, self._screen, self._read = script, screen, 0

    def readline(self, size=-1):
        shown = self._screen.getvalue()
        new, self._read = shown[self._read :], len(shown)
        line = _answer(self._script, new)
        if isinstance(line, BaseException):
            raise line
        return line


def _answer(script, screen):
    try:
        line = script.send(screen)
    except StopIteration:
        return ""
    return line if isinstance(line, BaseException) else f"{line}\n"


def typing(*lines):
    yield
    for line in lines:  # noqa: UP028 - a tuple cannot be sent screens
        yield line


def run(*arguments, script=None):
    """What a command prints, run in this process. A script starts with a bare `screen = yield`."""
    script, screen = script or typing(), io.StringIO()
    next(script)
    with contextlib.redirect_stdout(screen), mock.patch.object(sys, "stdin", _Keyboard(script, screen)):
        assert not app(list(map(str, arguments)), standalone_mode=False)
    assert next(script, "done") == "done", f"the command ended before the script did:\n{screen.getvalue()}"
    return screen.getvalue()


def run_over_a_pipe(*arguments, script, **environment):
    """The same in a process of its own. Lines are sent as UTF-8, and the output must be ASCII."""
    next(script)
    command = [sys.executable, "-m", "mattazza_app", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        shown, read = "", 0
        while data := process.stdout.read(1 << 16):
            shown += data.decode("ascii")
            if shown.endswith("> ") and not shown.endswith("-> ") and not process.stdin.closed:
                line, read = _answer(script, shown[read:]), len(shown)
                process.stdin.write(line.encode()) if line else process.stdin.close()
    assert process.returncode == 0, shown
    return shown
