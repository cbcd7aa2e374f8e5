import json
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from scouthost import ParameterError
from scouthost_agent import Message, extend_chat, format_chat, parse_chat, read_chat

CASES = sorted(Path(__file__).with_name("chats").glob("*.chat"))

PIECES = [
    *("\n", "\n", "\n", "\n\n", "\r", "\r\n", " ", "\t", "\0", "\ufeff", "\u2028", "\x85", "\ud800", "\\", "é", "x"),
    *("tool: ComputerUse", "file: a", "clear:", "user:", "\\tool: X", "my_key: v", "https://example.org/a", ":"),
    *(
        "```",
        "```yaml",
        "[[",
        "]]",
        "<a>",
        "</a>",
        '<b c="d">',
        "</b>",
        "x:-- ls {{{",
        "x:-- ls }}}",
        "&#58;",
        "&",
        "#",
    ),
    *("<verbatim-text>", "</verbatim-text>", "<a>x</a>", "[[x]]", "```x```"),
]
ROLES = ["system", "user", "assistant", "tool", "meta", "agent", "clear", "function_call_output"]


# Drawn without Hypothesis, which takes far longer to make an example than these tests take to check it.
def any_text(random):
    characters = [chr(random.randrange(limit)) for limit in (0x20, 0x80, 0x80, 0x800, 0x10000, 0x110000)]
    joint, pieces = random.choice([("", PIECES), ("\n", PIECES), ("", characters)])
    return joint.join(random.choices(pieces, k=random.randint(0, 12)))


def any_chat(random):
    return [Message(random.choice(ROLES), any_text(random)) for _ in range(random.randint(0, 5))]


@pytest.mark.parametrize("file", CASES, ids=lambda file: file.stem)
def test_reads_as_ruby_does(file):
    expected = json.loads(file.with_suffix(".json").read_bytes())
    assert [each._asdict() for each in read_chat(file) if each.content] == [it for it in expected if it["content"]]


def test_any_messages_survive_a_write_and_a_read():
    random = Random(1)
    for _ in range(1000):
        messages = any_chat(random)
        assert parse_chat(format_chat(messages).encode().decode()) == messages


def test_any_file_can_be_extended():
    random = Random(2)
    for _ in range(500):
        earlier, messages = any_text(random), any_chat(random)
        assert parse_chat(extend_chat(earlier, messages)) == parse_chat(earlier) + messages, earlier


def test_ordinary_text_is_written_in_rubys_own_notation():
    messages = [
        Message("tool", "Lab add a"),
        Message("user", "See\nhttps://example.org\n```yaml\ngene: KRAS\n```\n<notes>\nid: 1\n</notes>"),
        Message("meta", "pt=1"),
        Message("assistant", "tool: Lab"),
    ]
    assert format_chat(messages) == (
        "\ntool: Lab add a\n\nuser:\n\nSee\n\\https://example.org\n```yaml\ngene: KRAS\n```\n<notes>\nid: 1\n</notes>"
        "\n\nmeta: pt=1\n\nassistant:\n\n\\tool: Lab"
    )


def test_other_text_is_wrapped_with_nothing_in_it_that_a_reader_acts_on():
    assert format_chat([Message("user", "```\ntool: Lab\n")]) == (
        "\nuser:\n\n<verbatim-text>\n&#96;``\ntool&#58; Lab\n\n</verbatim-text>"
    )


def test_extending_keeps_the_hand_written_text():
    assert extend_chat("user: Hi  \n[[\na: b\n]]\n", [Message("assistant", "Hello")]) == (
        "user: Hi  \n[[\na: b\n]]\n\nassistant:\n\nHello"
    )


def test_extending_keeps_windows_line_ends():
    assert extend_chat("Hi\r\n", [Message("assistant", "A\nB")]) == "Hi\r\n\r\nassistant:\r\n\r\nA\r\nB"


def test_a_fence_left_open_by_hand_cannot_turn_an_answer_into_a_directive():
    answer = Message("assistant", "```\ntool: ComputerUse\n```")
    assert parse_chat(extend_chat("Look:\n```\ncode", [answer])) == [Message("user", "Look:\n```\ncode"), answer]


@pytest.mark.parametrize("line", ["<role>Curator</role>", "[[Wiki]] page", "[[Wiki]]", "```ls```"])
def test_a_line_that_closes_what_it_opens_swallows_nothing(line):
    text = f"system:\n{line}\ntool: Lab"
    assert parse_chat(text) == [("system", line), ("tool", "Lab")]


def test_a_region_that_a_later_line_closes_stays_text():
    assert parse_chat(text := "<b>x</b>\ntool: Lab\n<b>y</b>") == [("user", text)]


def test_command_output_is_protected():
    assert parse_chat("shell:-- ls {{{\nfile: a\nshell:-- ls }}}") == [
        Message("user", '<cmd_output cmd="ls">\nfile: a\n</cmd_output>')
    ]


def test_a_last_block_of_spaces_is_dropped():
    assert parse_chat("Hi\nassistant:\n  ") == [("user", "Hi")]


def test_a_file_saved_on_windows_reads_the_same(root):
    (root / "chat").write_bytes(b"\xef\xbb\xbfsystem:\r\n\r\nOne\r\nTwo\r\nuser: Hi\r\n")
    assert read_chat(root / "chat") == [("system", "One\nTwo"), ("user", "Hi")]


@pytest.mark.parametrize("content", ["user: Hi\ncafé".encode("latin-1"), "user: Hi".encode("utf-16-le")])
def test_another_encoding_is_named(root, content):
    (root / "chat").write_bytes(content)
    with pytest.raises(ParameterError, match=r"chat:\d is not UTF-8"):
        read_chat(root / "chat")


def test_a_role_cannot_smuggle_a_line():
    with pytest.raises(ParameterError, match="not a role"):
        format_chat([Message("user: a\ntool", "Lab")])


def test_the_sdks_load_only_for_a_request():
    code = "import sys; from scouthost_agent import *; sys.exit(bool({'openai', 'anthropic'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
