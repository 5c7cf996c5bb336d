import re
from pathlib import Path

import pytest
from typer.main import get_command

from chartlake.apps.cli import app
from docs.generate import PAGES

ROOT = Path(__file__).parents[2]
MANUAL = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", PAGES)
def test_reference_pages_match_the_code(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == PAGES[name](), "run python docs/generate.py"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], target


def test_commands_and_flags_in_the_manual_exist():
    commands = get_command(app).commands
    text = "\n".join(page.read_text(encoding="utf-8") for page in MANUAL)
    shown = re.findall(
        r"(?:^|`|bin/|\| )chartlake ([a-z]+)([^`\n#|]*)",
        re.sub(r"(?m)^chartlake (?!\w+ \S*[/A-Z-]).*", "", text),
        re.MULTILINE,
    )
    assert len(shown) > 10
    for name, rest in shown:
        targets = getattr(commands[name], "commands", None)
        command = targets[rest.split()[0]] if targets and rest.strip() else commands[name]
        known = {flag for parameter in command.params for flag in [*parameter.opts, *parameter.secondary_opts]}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"chartlake {name}{rest}"
