"""Puts a Word document together from its body, its headers and footers, and its notes."""

from functools import cache

from chartlake.tasks.pages.reading.docx.numbering import Numbering
from chartlake.tasks.pages.reading.docx.package import Package, Part
from chartlake.tasks.pages.reading.docx.story import Shared, Story
from chartlake.tasks.pages.reading.docx.styles import Styles, is_on, properties_in
from chartlake.tasks.pages.reading.markup.xml import Element, attribute
from chartlake.tasks.pages.reading.typeset.content import Block, Content, Paragraph, Section, Span

_UNREAD_COMMENTS = "the Word document has comments, which were not read"


def docx_content(package: Package) -> Content:
    main = package.main_part()

    def related(kind: str) -> Element | None:
        return package.part(main.targets[kind]).root if kind in main.targets else None

    @cache
    def margin(name: str | None) -> list[Block]:
        part = package.part(name) if name else None
        return Story(part, shared).blocks(part.root) if part else []

    shared = Shared(package, Styles(related("styles")), Numbering(related("numbering")))
    has_even_pages = is_on(properties_in(related("settings"), "."), "evenAndOddHeaders")
    sections: list[Section] = []
    # A section without a header of some kind has that of the section before it.
    names: dict[str, dict[str, str | None]] = {"headerReference": {}, "footerReference": {}}
    for blocks, ending in Story(main, shared).sections(main.root.find("body")):
        for reference in () if ending is None else ending.iterchildren(*names):
            names[reference.tag][reference.get("type", "default")] = main.targets.get(reference.get("id", ""))
        has_first_page = is_on(properties_in(ending, "."), "titlePg")
        kinds = ["default", *["first"] * has_first_page, *["even"] * has_even_pages]
        headers, footers = ({kind: margin(each.get(kind)) for kind in kinds} for each in names.values())
        is_continuous = attribute(ending, "type") == "continuous"
        if sections and is_continuous and (headers, footers) == (sections[-1].headers, sections[-1].footers):
            sections[-1].blocks += blocks
        else:
            sections.append(Section(blocks, headers, footers))
    sections[-1].blocks += _notes(main, shared)
    if main.root.find(".//commentReference") is not None:
        shared.review_reasons[_UNREAD_COMMENTS] = None
    return Content(sections, list(shared.review_reasons))


def _notes(main: Part, shared: Shared) -> list[Block]:
    """The footnotes and endnotes that the text refers to, in its order."""
    notes: dict[int, list[Block]] = {}
    for kind in {kind for kind, _ in shared.notes if f"{kind}s" in main.targets}:
        part = shared.package.part(main.targets[f"{kind}s"])
        for note in part.root:
            if place := shared.notes.get((kind, note.get("id", ""))):
                blocks = notes[place] = Story(part, shared).blocks(note)
                if blocks and isinstance(blocks[0], Paragraph):
                    blocks[0].spans.insert(0, Span(f"[{place}] "))
    return [block for place in sorted(notes) for block in notes[place]]
