"""Where hunks land in one file, named `f`, and which are refused."""

import re
from textwrap import indent

import pytest

from support.files import tree
from support.patches import apply, envelope, unified, update

ABC = "a\nb\nc\n"
TEN = "".join(f"{letter}\n" for letter in "abcdefghij")
TWINS = "[one]\nx\ny\nz\n\n[two]\nx\ny\nz\n"
SECOND_TWIN = "[one]\nx\ny\nz\n\n[two]\nx\nY\nz\n"
FIRST_TWIN = "[one]\nx\nY\nz\n\n[two]\nx\ny\nz\n"
CODE = "def cooldown():\n    n = 1\n\ndef cool():\n    n = 1\n\ndef heat():\n    n = 1\n    m = 2\n"
OPEN = "def open():\n    n = 1\n"
COOLED = CODE.replace("cool():\n    n = 1", "cool():\n    n = 0")
COOL = "@@ def cool\n-    n = 1\n+    n = 0\n"
LONG = "def cool(temperature, minutes, fan_speed_in_turns):"
B = " a\n-b\n+B\n c\n"
Y = " x\n-y\n+Y\n z\n"
DONE = "a\nB\nc\n"
PLAIN = unified(f"@@ -1,3 +1,3 @@\n{B}")
SECOND = unified("@@ -3 +3 @@\n-c\n+C\n")
DELETE = "*** Delete File: f\n"
NO_NEWLINE = "\\ No newline at end of file\n"

APPLIED = {
    "numbers/far off": (ABC, unified(f"@@ -900,3 +900,3 @@\n{B}"), DONE),
    "numbers/out of order": (TEN, unified("@@\n i\n-j\n@@\n-a\n b\n"), TEN[2:-2]),
    "numbers/zero context": (ABC, unified("@@ -0,0 +1 @@\n+0\n@@ -2 +2,0 @@\n-b\n@@ -3,0 +4 @@\n+d\n"), "0\na\nc\nd\n"),
    "numbers/shifted alike": (
        f"n\nn\n{TWINS}",
        unified(f"@@ -1 +1 @@\n-[one]\n+[1]\n@@ -7,3 +7,3 @@\n{Y}"),
        f"n\nn\n{SECOND_TWIN}".replace("one", "1"),
    ),
    "numbers/heading picks twin": (TWINS, unified(f"@@ -40,3 +40,3 @@ [two]\n{Y}"), SECOND_TWIN),
    "numbers/placeholders": (ABC, unified(f"@@ -N,3 +N,3 @@\n{B}"), DONE),
    "counts/too small": (ABC, unified(f"@@ -1,1 +1,1 @@\n{B}"), DONE),
    "counts/met before last addition": (ABC, unified("@@ -1,2 +1,2 @@\n a\n-b\n+B\n+C\n"), "a\nB\nC\nc\n"),
    "counts/beyond the file": (ABC, unified("@@ -2,7 +2,9 @@\n b\n-c\n+C\n"), "a\nb\nC\n"),
    "counts/too large in a fence": (TEN, "```\n" + unified("@@ -1,5 +1,5 @@\n-a\n+A\n") + "```", "A" + TEN[1:]),
    "bare/dots": (ABC, unified(f"@@ ... @@\n{B}"), DONE),
    "bare/doubled": (ABC, update(f"@@ @@\n{B}"), DONE),
    "bare/order picks twin": (TWINS, update("@@\n-[two]\n+[2]\n@@\n-y\n+Y\n"), SECOND_TWIN.replace("two", "2")),
    "bare/one hunk for each twin": (TWINS, update(f"@@\n{Y}@@\n{Y}"), TWINS.replace("y", "Y")),
    "bare/context hunk leads": (TWINS, update(f"@@\n [two]\n@@\n{Y}"), SECOND_TWIN),
    "bare/shared context": (ABC, update("@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n"), "A\nb\nC\n"),
    "anchor/whole words": (CODE, update(COOL), COOLED),
    "anchor/closed": (CODE, update(COOL.replace("cool", "cool(): @@")), COOLED),
    "anchor/in a unified diff": (CODE, unified(COOL), COOLED),
    "anchor/repeated as context": (CODE, update(COOL.replace("cool", "cool():\n def cool():")), COOLED),
    "anchor/beats exact match elsewhere": (CODE.replace("1\n\ndef heat", "1 \n\ndef heat"), update(COOL), COOLED),
    "anchor/context names a later block": (
        CODE,
        update("@@ def cooldown\n def cool():\n-    n = 1\n+    n = 0\n"),
        COOLED,
    ),
    "heading/renamed since": (ABC, unified(f"@@ -1,3 +1,3 @@ def gone():\n{B}"), DONE),
    "heading/cut in a word": (f"{LONG}\n x\n", unified(f"@@ -9 +8,0 @@ {LONG[:40]}\n- x\n"), f"{LONG}\n"),
    "heading/outweighs a number": (CODE, unified(COOL.replace("@@", "@@ -2 +2 @@")), COOLED),
    "counts/off, no last newline": (TEN, unified(f"@@ -1,4 +1,6 @@\n{B}")[:-1], TEN.replace("b", "B")),
    "anchor/right below": ("@x\n@y\ndef f():\n", update("@@ def f\n @x\n-@y\n"), "@x\ndef f():\n"),
    "anchor/insertion": (ABC, update("@@ a\n+1\n"), "a\n1\nb\nc\n"),
    "anchor/out of order": (TWINS, update(f"@@ [two]\n{Y}@@ [one]\n{Y}"), TWINS.replace("y", "Y")),
    "no at/changes only": (ABC, update("-b\n+B\n"), DONE),
    "no at/then a second hunk": (TEN, update("-a\n b\n@@\n i\n-j\n"), TEN[2:-2]),
    "no at/empty file": ("", update("+a\n"), "a\n"),
    "envelope/append": (ABC, update("@@\n+d\n*** End of File\n"), f"{ABC}d\n"),
    "envelope/diff headers inside": (ABC, update(PLAIN), DONE),
    "envelope/only a diff inside": (ABC, envelope(PLAIN), DONE),
    "envelope/then a diff": (ABC, update("-a\n") + unified("-c\n"), "b\n"),
    "bom/removed": ("\ufeffa\n", unified("-\ufeffa\n+a\n"), "a\n"),
    "bom/added": ("a\n", unified("-a\n+\ufeffa\n"), "\ufeffa\n"),
    "envelope/twice": (ABC, update("-b\n+x\n") + "\n" + update("-x\n+B\n"), DONE),
    "envelope/blank lines between": (ABC, update(f"\n@@\n{B}\n\n"), DONE),
    "envelope/no outer lines": (ABC, f"*** Update File: f\n{B}", DONE),
    "envelope/delete then add": (ABC, envelope("*** Delete File: f\n*** Add File: f\n+n\n\n+m\n"), "n\n\nm\n"),
    "envelope/closing stars": (ABC, f"*** Begin Patch ***\n*** Update File: f ***\n{B}*** End Patch ***", DONE),
    "envelope/path in backticks": (ABC, envelope("*** Delete File: f\n*** Add File: `f`\n+n\n"), "n\n"),
    "envelope/fence inside": (ABC, update(f"```diff\n@@\n{B}```\n"), DONE),
    "drift/signless below a blank": ("a\n\nb\n", unified("@@\n-a\n+A\n\nb\n+ c\n"), "A\n\nb\n c\n"),
    "drift/signless above indents": ("a\n\nb\n  c\n", unified("@@\n-a\n\nb\n-  c\n"), "\nb\n"),
    "wrapper/tildes": (ABC, f"~~~patch\n{PLAIN}~~~\n", DONE),
    "wrapper/heredoc": (ABC, f"git apply <<'END'\n{PLAIN}END\n", DONE),
    "wrapper/heredoc in a fence": (ABC, f"```sh\ncd x && patch -p1 <<EOF\n{unified(B)}EOF\n```\n", DONE),
    "wrapper/bare heredoc": (ABC, f"<<'EOF'\n{unified(B)}EOF\n", DONE),
    "wrapper/bullets": (ABC, f"- first\n\n```diff\n{PLAIN}```\n- changed b\n+ more\n", DONE),
    "wrapper/prose without fence": (ABC, f"Try:\n{unified(B)}\nThat is all:\n- b is B\n", DONE),
    "wrapper/two fences": (ABC, f"```\n{unified('-a')}\n```\nand\n```\n{unified('-c')}\n```", "b\n"),
    "wrapper/indented": (ABC, "".join(f"    {line}\n" for line in update(B).splitlines()), DONE),
    "wrapper/padded alike": (ABC, update("-b\n+B  \n").replace("\n", " \n"), "a\nB  \nc\n"),
    "wrapper/padded to a width": (ABC, "".join(f"{line:40}\n" for line in PLAIN.splitlines()), DONE),
    "wrapper/space after one header": (ABC, unified("@@\n-b\n+B \n", "a/f "), "a\nB \nc\n"),
    "wrapper/mail": (ABC, f"Subject: b\n\n- why\n---\n f | 2 +-\n\ndiff --git a/f b/f\n{PLAIN}-- \n2.43.0\n\n", DONE),
    "wrapper/svn": (ABC, "Index: f\n=====\n" + unified(f"@@ -1,3 +1,3 @@\n{B}", "f\t(revision 4)", "f\t(mine)"), DONE),
    "unended/on context": (ABC, PLAIN[:-1], DONE),
    "unended/on a marker": (ABC, unified(f"@@ -3 +3 @@\n-c\n+c\n{NO_NEWLINE}")[:-1], "a\nb\nc"),
    "ending/append keeps none": ("a\nb", update(" b\n+c\n"), "a\nb\nc"),
    "ending/last line removed": ("a\nb", update(" a\n-b\n"), "a"),
    "ending/marked line removed": ("a\nb", unified(f" a\n-b\n{NO_NEWLINE}"), "a\n"),
    "ending/marked context": ("a\nb", unified(f"-a\n+A\n b\n{NO_NEWLINE}"), "A\nb"),
    "ending/blank lines stay": (f"{ABC}\n\n", update(B), f"{DONE}\n\n"),
    "ending/emptied": (ABC, update("-a\n-b\n-c\n"), ""),
    "crlf/append to unended": ("a\r\nb", update(" b\n+c\n"), "a\r\nb\r\nc"),
    "crlf/insert by number": ("a\r\nb\r\n", unified("@@ -1,0 +2 @@\n+x\n"), "a\r\nx\r\nb\r\n"),
    "crlf/whole patch": ("a\r\nb\r\nc\r\n", PLAIN.replace("\n", "\r\n"), "a\r\nB\r\nc\r\n"),
    "crlf/body on lf": (ABC, unified(B.replace("\n", "\r\n")), DONE),
    "crlf/mixed region": ("a\nb\r\nc\n", update(B), "a\nB\r\nc\n"),
    "crlf/conversion": ("a\r\n", unified("-a\r\n+a\n"), "a\n"),
    "bom/first line replaced": ("\ufeffa\nb\n", update("-a\n+A\n"), "\ufeffA\nb\n"),
    "bom/line put first": ("\ufeffa\n", update("+0\n a\n"), "\ufeff0\na\n"),
    "bom/first line removed": ("\ufeffa\nb\n", update("-a\n"), "\ufeffb\n"),
    "bom/in the hunk": ("\ufeffa\n", unified("-\ufeffa\n+\ufeffA\n"), "\ufeffA\n"),
    "bom/in context": ("\ufeffa\nb\n", unified(" \ufeffa\n-b\n"), "\ufeffa\n"),
    "bom/in context below an addition": ("\ufeffa\n", unified("+0\n \ufeffa\n"), "\ufeff0\na\n"),
    "bom/alone in the file": ("\ufeff", update("+a\n"), "\ufeffa\n"),
    "bom/on the patch": (ABC, f"\ufeff{PLAIN}", DONE),
    "blank/closing context lost": ("a\nb\n\n\nc\n", unified("@@ -1,4 +1,4 @@\n a\n-b\n+B"), "a\nB\n\n\nc\n"),
    "blank/closing context counts": ("x\ny\nx\n\n", update("@@\n-x\n+X\n \n"), "x\ny\nX\n\n"),
    "blank/has spaces in file": ("a\n  \nb\n", update(" a\n\n-b\n"), "a\n  \n"),
    "blank/spaces after the patch": (ABC, f"{PLAIN}   \n\t\n", DONE),
    "blank/opens the hunk": ("x\n\nx\n", update("@@\n\n-x\n+X\n"), "x\n\nX\n"),
    "drift/context keeps its spaces": ("a \nb\nc\t\n", update(B), "a \nB\nc\t\n"),
    "drift/new line exists elsewhere": ("a \nb\n", update("-a\n+b\n"), "b\nb\n"),
    "drift/spaces removed": ("a \n", update("-a \n+a\n"), "a\n"),
    "drift/number picks loose twin": ("x \ny\nx  \n", unified("@@ -3 +3 @@\n-x\n+X\n"), "x \ny\nX\n"),
    "drift/context lost its sign": (ABC, unified("@@ -1,3 +1,3 @@\na\n-b\n+B\nc\n"), DONE),
    "drift/signless in envelope": ("a\n    b\n", update("@@\na\n    b\n+    c\n"), "a\n    b\n    c\n"),
    "typography/file curly": ("“a”\u00a0– b…\nc\n", update(' "a" - b...\n-c\n+“C”\n'), "“a”\u00a0– b…\n“C”\n"),
    "typography/straightened": ("it’s\n", update("-it’s\n+it's\n"), "it's\n"),
    "tabs/all became spaces": ("t:\n\tb\n", update(" t:\n-    b\n+    B\n+        C\n"), "t:\n\tB\n\t\tC\n"),
    "tabs/spaces became tabs": ("t:\n    b\n", update(" t:\n-\tb\n+\tB\n"), "t:\n    B\n"),
    "tabs/retabbed": ("t:\n\tb\n", update("-\tb\n+    b\n"), "t:\n    b\n"),
    "tabs/inside context": ("k\tv\nb\n", update(" k   v\n-b\n"), "k\tv\n"),
    "markers/counted": ("a\n-- x\n", unified("@@ -1,2 +1,2 @@\n a\n--- x\n+++ x\n"), "a\n++ x\n"),
    "markers/uncounted": ("a\n-- old\nc\n", unified("@@\n a\n--- old\n+++ new\n c\n"), "a\n++ new\nc\n"),
    "markers/last removal unended": ("a\n-- x\n", unified("@@ -1,2 +1 @@\n a\n--- x"), "a\n"),
    "markers/envelope lines": ("*** End Patch\n", update(" *** End Patch\n+@@ x\n"), "*** End Patch\n@@ x\n"),
    "markers/envelope in a diff": ("*** Begin Patch\nb\n", unified(" *** Begin Patch\n-b\n"), "*** Begin Patch\n"),
    "markers/fence and EOF": ("```\nEOF\n", f"```\n{unified(' ```')}\n-EOF\n+```\n```\n", "```\n```\n"),
    "bytes/lone carriage return": ("a\rb\nc\n", update(" a\rb\n-c\n+\x0c\u2028\n"), "a\rb\n\x0c\u2028\n"),
    "bytes/latin-1": ("caf\udce9\nb\n", update(" caf\ufffd\n-b\n+B\n"), "caf\udce9\nB\n"),
}

REFUSED = {
    "twins, wrong number": (TWINS, unified(f"@@ -5,3 +5,3 @@\n{Y}"), "Ambiguous: hunk 1 of f fits at lines 2, 7"),
    "twins, made-up numbers": ("x\nm\nx\nn\n", unified("@@ -1 +1 @@\n-x\n@@ -1 +1 @@\n-n\n"), "Ambiguous"),
    "overlapping twins": ("x\nx\nx\n", update(" x\n-x\n+y\n"), "Ambiguous: hunk 1 of f fits at lines 1, 2"),
    "insertion without a place": (ABC, update("@@\n+d\n"), "Ambiguous: hunk 1 of f only adds"),
    "insertion past the end": (ABC, unified("@@ -9,0 +10 @@\n+d\n"), "Ambiguous"),
    "anchor twice": (CODE, update(COOL.replace("def cool", "def")), "Ambiguous: hunk 1 of f fits at lines 2, 5, 8"),
    "depth unclear": (CODE, update("-m = 2\n+m = 3\n"), "Ambiguous: hunk 1 of f fits at line 9, but is indented"),
    "outside the anchor's block": (CODE, update("@@ def cool\n-    m = 2\n"), "Absent: hunk 1 of f is not in the"),
    "outside the section": ("[a]\n[b]\nx\n", update("@@ [a]\n-x\n"), "Absent"),
    "anchor names no line": (
        OPEN,
        update("@@ def close():\n-    n = 1\n+    n = 0\n"),
        "Absent: no line is 'def close",
    ),
    "anchor names no line, context": (ABC, update(f"@@ the middle\n{B}"), "Absent: no line is 'the middle'"),
    "anchor names no line, last line": (ABC, update("@@ q\n-c\n*** End of File\n"), "Absent: no line is 'q'"),
    "heading names no line": (OPEN, unified("@@ -2 +2 @@ def close():\n-    n = 1\n"), "Absent: no line is"),
    "heading and number both wrong": (ABC, unified(f"@@ -7,3 +7,3 @@ q\n{B}"), "Absent: no line is 'q'"),
    "anchor renamed by its hunk": (OPEN, update("@@ def go():\n-def go():\n+def open():\n"), "Already applied"),
    "context from another block": (CODE, update("@@ def cool\n     n = 1\n-    m = 2\n"), "Absent: .* not in the"),
    "context from another section": ("[a]\n[b]\nx\ny\n", update("@@ [a]\n x\n-y\n"), "Absent: .* not in the"),
    "anchors not nested": (CODE, update("@@ def cool\n@@ def heat\n     n = 1\n-    m = 2\n"), "Absent"),
    "insertion above a shifted hunk": (TEN, unified("@@ -1,0 +2 @@\n+x\n@@ -5 +5,0 @@\n-h\n"), "Ambiguous: hunk 1"),
    "insertion under another heading": (CODE, unified("@@ -2,0 +3 @@ def cool():\n+    x\n"), "Ambiguous"),
    "insertion at no anchor": (ABC, update("@@ q\n+d\n"), "Absent: no line is 'q'"),
    "not at the end": (ABC, update("-a\n*** End of File\n"), "Absent: hunk 1 of f is marked as the end"),
    "one context line differs": (ABC, update(" a\n-b\n+B\n q\n"), "Absent: .* expects 'q', but line 3 is 'c'"),
    "like a line": ("limit = 900\n", update("-limit = 990\n+x\n"), "Absent: .*\n1: limit = 900"),
    "case differs": (ABC, update("-B\n+x\n"), "Absent"),
    "blank line skipped": ("a\n\nb\n", update(" a\n-b\n+B\n"), "Absent"),
    "other cell": ("r\t\t7\n", update("-r\t7\t\n+s\n"), "Absent: .* with its tabs"),
    "second hunk absent": (TEN, update("@@\n-a\n@@\n-q\n"), "Absent: hunk 2"),
    "appended before": (ABC, update(" b\n+c\n"), "Already applied"),
    "prepended before": (ABC, update("+a\n b\n"), "Already applied"),
    "appended at the end before": (ABC, update("+c\n*** End of File\n"), "Already applied"),
    "inserted by number before": (ABC, unified("@@ -1,0 +2 @@\n+b\n"), "Already applied"),
    "inserted at anchor before": (ABC, update("@@ a\n+b\n"), "Already applied"),
    "removed before": ("a\nc\n", update(" a\n-b\n c\n"), "Already applied"),
    "numbered twin done": (SECOND_TWIN, unified(f"@@ -7,3 +7,3 @@\n{Y}"), "Already applied: .* at line 7"),
    "anchored twin done": (FIRST_TWIN, update(f"@@ [one]\n{Y}"), "Already applied"),
    "anchored twin done, no blocks": ("k\nY\nl\ny\n", update("@@ k\n-y\n+Y\n"), "Already applied"),
    "spaces removed before": ("a\n", update("-a \n+a\n"), "Already applied"),
    "newline added before": (ABC, unified(f"-c\n{NO_NEWLINE}+c\n"), "Already applied"),
    "half applied": (DONE, update("@@\n-b\n+B\n@@\n-c\n+C\n"), "Already applied: .* hunk 1"),
    "no End Patch": (ABC, update(B).removesuffix("*** End Patch\n"), "Cut off"),
    "cut in a line": (ABC, PLAIN.removesuffix("B\n c\n"), "Cut off"),
    "cut after a removal": (ABC, PLAIN.removesuffix("+B\n c\n"), "Cut off"),
    "cut after @@": (ABC, f"{PLAIN}@@ -9,2 +9,2 @@\n", "Cut off"),
    "cut in the next header": (ABC, f"{PLAIN}--- a/g", "Cut off"),
    "cut after the next header": (ABC, f"{PLAIN}diff --git a/g b/g\nindex 1234567..89abcde 100644\n", "Cut off"),
    "cut in a new file": (ABC, unified("@@ -0,0 +1,3 @@\n+a\n", "/dev/null", "b/g"), "Cut off"),
    "fence left open": (ABC, f"```diff\n{PLAIN}", "Cut off"),
    "heredoc left open": (ABC, f"patch <<EOF\n{PLAIN}", "Cut off"),
    "same line twice": (ABC, update("@@\n-b\n+1\n@@\n-b\n+2\n"), "Conflict: hunk 1 of f and hunk 2 of f"),
    "change after a signless fence": ("a\n```\nb\n", unified("-a\n```\n-b\n```\n"), "Malformed: line 5"),
    "hunk after the envelope": (ABC, update("-a\n") + "-c\n", "Malformed"),
    "order after a diff": (ABC, f"{PLAIN}\n{DELETE}", "Malformed: line 9 .* one dialect"),
    "envelope after a diff": (ABC, PLAIN + update("@@\n-c\n"), "Malformed: line 8 .* one dialect"),
    "context diff after a diff": (ABC, f"{PLAIN}\n*** g\n--- g\n*****\n*** 1 ****\n! b\n", "Malformed: line 12"),
    "context diff before a diff": (ABC, f"*** g\n--- g\n*****\n*** 1 ****\n! b\n{PLAIN}", "Malformed: line 4"),
    "second diff indented": (ABC, f"{PLAIN}\nThen:\n\n{indent(SECOND, '   ')}", "Malformed: .* indent all"),
    "second envelope indented": (ABC, update(B) + indent(envelope(DELETE), "  "), "Malformed: .* indent all"),
    "order indented": (ABC, envelope(f" {DELETE}*** Add File: g\n+g\n"), "Malformed: line 2"),
    "order without its colon": (ABC, envelope("*** Delete File f\n*** Add File: g\n+g\n"), "Malformed: line 2"),
    "unknown order before all": (ABC, f"*** Rename File: g\n*** Update File: f\n{B}", "Malformed: line 1"),
    "diff cut after an envelope": (ABC, update("-c\n") + unified("@@ -1,2 +1,2 @@\n-a\n"), "Cut off"),
    "new file ends twice": (ABC, envelope(f"*** Add File: g\n+a\n{NO_NEWLINE}+b\n"), "Malformed: 'a' is marked"),
    "only context": (ABC, update("@@\n a\n"), "Malformed: the patch changes no line"),
    "whole text": (ABC, update("new\ntext\n"), "Malformed: .* pass apply_direct"),
    "unknown marker": (ABC, update("@@\n-a\n*** Rename: g\n"), "Malformed: '.*Rename"),
    "unknown order first": (ABC, envelope("*** Remove File: f\n*** Add File: g\n+g\n"), "Malformed: '.*Remove"),
    "unknown order in text": (ABC, envelope("*** Add File: g\ng\n*** Remove File: f\n"), "Malformed: '.*Remove"),
    "backslash in a path": (ABC, envelope("*** Add File: src\\g\n+g\n"), "Ambiguous: .* backslash"),
    "fenced whole text": (ABC, update("```python\nnew\n```\n"), "Ambiguous: .* code fence"),
    "half a header": (ABC, unified("@@ -1 +1 @@\n-a\n+A\n+++ b/g\n@@ -1 +1 @@\n-b\n+B\n"), "Malformed: line 6"),
    "only Index names the file": (ABC, unified("@@\n-a\nIndex: g\n===\n@@\n-b\n"), "Malformed: a hunk follows 'Index"),
    "only diff names the file": (ABC, unified("@@\n-a\ndiff -u g.0 g\n@@\n-b\n"), "Malformed: a hunk follows 'diff"),
    "additions lost their sign": (ABC, unified("@@ -0,0 +1,3 @@\n+a\n\nb\n", "/dev/null", "b/g"), "Malformed: line 6"),
    "addition after a signless fence": ("a\n```\n```\n", unified("-a\n```\n+ b\n```\n"), "Malformed: line 5"),
    "above the anchor": (CODE, update("@@ def heat\n def cool():\n-    n = 1\n"), "Absent: hunk 1 of f is not in the"),
    "UTF-8 into Latin-1": ("caf\udce9\nb\n", update("-b\n+é\n"), "Unsupported: f is not UTF-8"),
    "UTF-16": ("\udcff\udcfea\0\n\0", update("-a\n"), "Unsupported: f is UTF-16"),
    "lone carriage returns": ("a\rb\r", update("-a\n"), "Unsupported: .* lone carriage return"),
    "binary": (ABC, f"{PLAIN}Binary files a/p.png and b/p.png differ\n", "Unsupported"),
}


def as_bytes(text):
    return text.encode(errors="surrogateescape")


@pytest.mark.parametrize(("before", "patch", "after"), APPLIED.values(), ids=APPLIED)
def test_applied(before, patch, after, host, root):
    (root / "f").write_bytes(as_bytes(before))
    assert apply(host, patch)["suggestion"] == ""
    assert tree(root) == {"f": as_bytes(after)}


@pytest.mark.parametrize(("before", "patch", "suggestion"), REFUSED.values(), ids=REFUSED)
def test_refused(before, patch, suggestion, host, root):
    (root / "f").write_bytes(as_bytes(before))
    result = apply(host, patch)
    assert not result["applied"]
    assert re.match(suggestion, result["suggestion"]), result["suggestion"]
    assert tree(root) == {"f": as_bytes(before)}
