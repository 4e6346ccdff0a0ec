"""The manual's links, and its options against the commands' own."""

import re

import pytest
import typer
from doc_examples import DOCS
from typer.testing import CliRunner

from aamtrack.cli import app
from aamtrack.tracking.options import SMALLEST_FACE, USUAL_FACE

ROOT = DOCS.parent
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md"), ROOT / "models/README.md", ROOT / "demo_videos/README.md"])
COMMANDS = typer.main.get_command(app).commands
_CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
_OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def prose(page):
    return _CODE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_of(*commands):
    names = (name for command in commands for option in command.params for name in option.opts + option.secondary_opts)
    return {name for name in names if name.startswith("--")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_links_to_what_exists_and_names_real_options(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.is_file() and (not anchor or anchor in anchors(target)), link
    assert set(_OPTION.findall(prose(page))) <= {"--help", *options_of(*COMMANDS.values())}
    for command, arguments in re.findall(r"^ *aamtrack (\w+)([^#\n]*)", page.read_text(encoding="utf-8"), re.MULTILINE):
        if command in COMMANDS:
            assert set(_OPTION.findall(arguments)) <= options_of(COMMANDS[command]), command + arguments


def test_every_option_is_in_the_manual_and_every_page_in_the_readme():
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    assert options_of(*COMMANDS.values()) - {"--output"} <= set(_OPTION.findall(manual))  # it is given as -o
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in prose(ROOT / "README.md")] == []


def test_the_help_cuts_no_summary_short_and_gives_the_smallest_face():
    assert "...\n" not in CliRunner().invoke(app, ["--help"]).output.partition("Commands:")[2]
    assert f"from {SMALLEST_FACE}. [default: {USUAL_FACE}]" in " ".join(
        CliRunner().invoke(app, ["fit", "--help"]).output.split()
    )
