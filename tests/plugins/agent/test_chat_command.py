"""`scouthost agent chat`, on a real terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from PIL import Image

from scouthost_agent import read_chat
from support.cli import SCOUTHOST
from support.files import write_files
from support.model_server import Answer, Failure, call
from support.system import require, wait_until

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"
# A process can be given a controlling terminal only from inside, and Ctrl-C needs one.
WITH_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Keyboard:
    def __init__(self, terminal):
        self.terminal = terminal
        self.unread = b""

    def see(self, text):
        """Wait for a text, and return what was shown up to its end, without colours and moves of the cursor."""
        while text.encode() not in self.unread:
            assert select.select([self.terminal], [], [], 30)[0], self.unread
            try:
                self.unread += os.read(self.terminal, 65536)
            except OSError:
                pytest.fail(f"The command has ended: {self.unread.decode()}")
        shown, _, self.unread = self.unread.partition(text.encode())
        return re.sub(r"\x1b\[[\d;?]*\w|\r", "", shown.decode()) + text

    def press(self, keys):
        os.write(self.terminal, keys.encode())

    def reply(self, prompt, keys):
        """Type at a new prompt, which begins by switching on bracketed paste."""
        shown = self.see("\x1b[?2004h") + self.see(prompt)
        self.press(keys)
        return shown

    def say(self, text):
        return self.reply("you>", f"{text}\r")


@contextmanager
def chatting(root, *arguments):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", WITH_TERMINAL, SCOUTHOST, "agent", "chat", *arguments]
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with subprocess.Popen(command, cwd=root, stdin=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield (keyboard := Keyboard(ours))
            keyboard.reply("you>", CTRL_D)
            keyboard.see("--resume")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)


def said(root):
    (file,) = root.glob("var/agent_chats/*.chat")
    return [content for role, content in read_chat(file) if role in ("user", "assistant")]


def test_changes_are_shown_and_asked_for_and_a_turn_is_taken_back(root, model):
    write_files(root, {"a": "one\ntwo\nthree\n"})
    edit = call("precise_edit", path="a", operation="replace", selector="two", replacement="2\x1b[2K", expect_matches=1)
    command = call("bash", cmd="echo " + "x" * 300 + "\nrm a")
    writes = [call("write", path=name, content="new") for name in "bc"]
    model.script(call("read", path="a"), edit, command, writes, "Done.")
    with chatting(root, "--tool", "ComputerUse") as keyboard:
        keyboard.say("Edit it.")
        assert "   one\n  -two\n  +2\\x1b[2K\n   three\n" in keyboard.reply("Run precise_edit?", "")
        assert (root / "a").read_text() == "one\ntwo\nthree\n"
        keyboard.press("y\r")
        assert "x" * 300 + "\n  rm a\n" in keyboard.reply("Run bash?", "keep that file\r")
        assert "+++ b\n" in keyboard.reply("Run write?", "a\r")
        keyboard.see("55 tokens in, 35 out")
        assert [(root / name).read_text() for name in "ac"] == ["one\n2\x1b[2K\nthree\n", "new"]
        assert model.requests[3].outputs[-1].endswith("The user refused it, and says: keep that file")

        model.script("Hello.")
        keyboard.say("/undo")
        keyboard.see('Took back the turn "Edit it."')
        keyboard.say("Hi.")
        keyboard.see("Hello.")
    assert ((root / "a").read_text(), (root / "b").exists()) == ("one\ntwo\nthree\n", False)
    assert said(root) == ["Hi.", "Hello."]


@pytest.mark.slow
def test_ctrl_c_keeps_the_chat_which_is_resumed_with_its_tools_and_history(root, model):
    released = threading.Event()
    Image.new("RGB", (4, 4)).save(root / "shot.png")
    model.script(call("pwd"), Answer("So far", pause=released), Failure(401), "Going on.", "Resumed.")
    try:
        with chatting(root, "--tool", "ComputerUse pwd", "--model", "other") as keyboard:
            keyboard.say("Start.")
            keyboard.see("> pwd")
            keyboard.see("So far")
            keyboard.press(CTRL_C)
            keyboard.see("Stopped.")
            keyboard.say("Refused.")
            keyboard.see("Check the key.")
            keyboard.say("/imag shot.png")
            keyboard.see("Did you mean /image")
            keyboard.say("/image shot.png")
            keyboard.say(f"Go on with {model.key}")
            keyboard.see("Going on.")
    finally:
        released.set()
    with chatting(root, "--resume") as keyboard:
        assert "assistant: Going on." in keyboard.reply("you>", UP)
        keyboard.see("removed]")
        keyboard.press("\r")
        keyboard.see("Resumed.")
    prompt = "Go on with [key removed]"
    assert said(root) == ["Start.", "So far\n[Stopped here.]", prompt, "Going on.", prompt, "Resumed."]
    last = model.requests[-1]
    assert (last.body["model"], "pwd" in last.tools, last.outputs, len(last.pictures)) == (
        "other",
        True,
        [str(root)],
        1,
    )


@pytest.mark.slow
def test_ctrl_c_stops_a_command_and_the_next_turn_runs(root, model):
    require("bwrap")
    steps = [call("write", path="a", content="x"), call("bash", cmd="touch begun; sleep 100")]
    model.script(steps, call("bash", cmd="echo alive"), "Fine.")
    with chatting(root, "--yes", "--tool", "ComputerUse", "--chat", "talk") as keyboard:
        keyboard.say("Work.")
        wait_until((root / "begun").exists)
        keyboard.press(CTRL_C)
        keyboard.see("Stopped.")
        keyboard.say("Go on.")
        keyboard.see("Fine.")
        assert "interrupted" in model.requests[1].outputs[1]
        assert "alive" in model.requests[2].outputs[2]
        keyboard.say("/undo")
        keyboard.say("/undo")
        keyboard.see('"Work."')
        assert [name for name in ("a", "begun", "talk") if (root / name).exists()] == []
        (root / "talk").touch()  # the farewell that ends each of these tests names the chat's file


def test_a_script_is_pointed_to_ask(cli, model):
    assert "agent ask --chat" in cli("agent", "chat", status=2).stderr
