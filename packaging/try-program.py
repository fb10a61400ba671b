#!/usr/bin/env python3
"""Checks that an installed neartie starts the explorer, writes a page and serves the room.

Usage: try-program.py PROGRAM

It works in an empty folder, so the program can use nothing but what was built into it, and GPT-2.
"""
import contextlib
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
import urllib.request
from collections.abc import Iterator
from typing import Any

PATIENCE_SECONDS = 120
PROMPT = "I sat on the"
BEST_TOKEN = "couch"


def check(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(f"failed: {complaint}")


@contextlib.contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a program, and ends it however the check turns out."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor: int, wanted: bytes) -> bytes:
    """Returns all that was read up to the arrival of the wanted bytes."""
    seen = b""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while wanted not in seen:
        ready, _, _ = select.select([descriptor], [], [], max(0, deadline - time.monotonic()))
        try:
            chunk = os.read(descriptor, 65536) if ready else b""
        except OSError:  # Linux reports a closed terminal in this way.
            chunk = b""
        check(len(chunk) > 0, f"the program never wrote {wanted!r}; its last output was {seen[-500:]!r}")
        seen += chunk
    return seen


def start_the_explorer(program: str) -> None:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with running([program, PROMPT, "--theme", "dark"], **terminal) as process:
        os.close(theirs)
        read_until(ours, BEST_TOKEN.encode())
        os.write(ours, b"q")
        leaves_the_full_screen = b"\x1b[?1049l"
        read_until(ours, leaves_the_full_screen)
        check(process.wait(PATIENCE_SECONDS) == 0, "the explorer did not quit cleanly")
    os.close(ours)


def write_a_page(program: str) -> None:
    subprocess.run([program, "lesson", "temperature", "-o", "page.html"], check=True)
    with open("page.html", encoding="utf-8") as file:
        page = file.read()
    check("<script" in page and "<style" in page, "the page lacks its script or its style")


def serve_the_room(program: str) -> None:
    # The room is on this machine, so no proxy should be asked.
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running([program, "serve"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        address = read_until(process.stdout.fileno(), b"\n").decode().splitlines()[0]
        with browser.open(address, timeout=PATIENCE_SECONDS) as answer:
            check(b"<script" in answer.read(), "the room's address gives no page")
        body = json.dumps({"prompt": PROMPT}).encode()
        request = urllib.request.Request(address + "next", body, {"Content-Type": "application/json"})
        with browser.open(request, timeout=PATIENCE_SECONDS) as answer:
            best = json.load(answer)["candidates"][0]["text"]
        check(best.strip() == BEST_TOKEN, f"the room's best token is {best!r}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_STATE_HOME=folder, TERM="xterm-256color")
        # Any download happens here, where no check is waiting for it.
        subprocess.run([program, "next", PROMPT], check=True, stdout=subprocess.DEVNULL)
        for step in (start_the_explorer, write_a_page, serve_the_room):
            step(program)
            print("ok:", step.__name__.replace("_", " "), flush=True)


if __name__ == "__main__":
    main()
