"""Prints a blind set with Chromium, and degrades every second record to a scan.

python -m benchmarks.blind_sets benchmarks/blind/set-1 OUT [--digital]
"""

import argparse
import shutil
from pathlib import Path
from random import Random

from playwright.sync_api import sync_playwright

from samples.drawing.damage import scan

SOURCES = Path(__file__).with_name("blind")
# Three scans in four are ordinary.
_QUALITIES = ("digital", "ordinary") * 3 + ("digital", "poor")


def print_set(sources: Path, out: Path, digital: bool = False) -> Path:
    """Leaves the records that are already printed as they are, so that their cached readings stay valid."""
    out.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, java_script_enabled=False).new_page()
        for index, source in enumerate(sorted(sources.glob("*.html"))):
            quality = "digital" if digital else _QUALITIES[index % len(_QUALITIES)]
            target = out / f"{source.stem}-{quality}.pdf"
            shutil.copyfile(source.with_suffix(".labels.json"), target.with_suffix(".labels.json"))
            if not target.exists():
                page.set_content(source.read_text(encoding="utf-8"))
                margin = dict.fromkeys(("top", "right", "bottom", "left"), "10mm")
                pdf = page.pdf(format="A4", print_background=True, prefer_css_page_size=True, margin=margin)
                _save(pdf, quality, target)
    return out


def _save(pdf: bytes, quality: str, target: Path) -> None:
    if quality == "digital":
        target.write_bytes(pdf)
        return
    (first, *rest), dpi = scan(pdf, quality, Random(target.stem))
    options = {} if first.mode == "1" else {"quality": 90}
    first.save(target, dpi=(dpi, dpi), save_all=True, append_images=rest, creationDate=None, modDate=None, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--digital", action="store_true", help="degrade none")
    print_set(**vars(parser.parse_args()))
