"""Run the examples of some pages, and rewrite the output that is shown under them.

    python docs/write_outputs.py PAGE...

An example is a `python` block, or the `jsig` commands of an `sh` block. Its output is the `text`
block right after it, if there is one. A `toml` block is saved under the name in its first comment.
"""

import contextlib
import io
import re
import runpy
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import jsig.cli

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"(?ms)^```(python|sh|toml)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?")


def stock(folder: Path) -> None:
    """The example files, and those of a clone that the README names."""
    runpy.run_path(str(ROOT / "docs" / "example_files.py"))["write_all"](folder)
    (folder / "jsig").mkdir()
    (folder / "jsig" / "data").symlink_to(ROOT / "jsig" / "data")


def run_commands(block: str) -> None:
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] != ["jsig"]:
            continue
        with contextlib.ExitStack() as stack:
            if words[-2] == ">":
                stack.enter_context(
                    contextlib.redirect_stdout(stack.enter_context(open(words[-1], "w")))
                )
                del words[-2:]
            try:
                jsig.cli.main(words[1:])
            except SystemExit as leaving:
                if leaving.code:
                    raise RuntimeError(f"Status {leaving.code} from: {line}") from None


def with_outputs(page: Path) -> str:
    """The page with what its examples print now. They run in the current folder."""
    text, namespace = page.read_text(), dict[str, Any](__name__="__main__")

    def run(example: re.Match[str]) -> str:
        language, block, shown = example.groups()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if language == "sh":
                run_commands(block)
            elif language == "toml":
                Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
            else:
                lines_before = "\n" * text.count("\n", 0, example.start(2))
                exec(compile(lines_before + block, str(page), "exec"), namespace)
        if shown is None:
            return example[0]
        output = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines())
        return f"```{language}\n{block}```\n\n```text\n{output}```"

    return EXAMPLE.sub(run, text)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            stock(Path(folder))
            page.write_text(with_outputs(page))
