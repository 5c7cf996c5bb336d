"""What a field shows, where that is not the result that Word stored with it."""

from chartlake.tasks.pages.reading.docx.styles import is_on, properties_in
from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number
from chartlake.tasks.pages.reading.typeset.content import PAGE_COUNT, PAGE_NUMBER, UNKNOWN_SIGN

_PAGE_FIELDS = {"PAGE": PAGE_NUMBER, "NUMPAGES": PAGE_COUNT, "SECTIONPAGES": PAGE_COUNT}


def field_text(instruction: str, form: Element | None) -> str | None:
    """None if the stored result stands. `form` is the field's `ffData`."""
    name = next(iter(instruction.upper().split()), "")
    if name == "FORMCHECKBOX":
        box = properties_in(form, "checkBox")
        return "☑" if is_on(box, "checked" if "checked" in box else "default") else "☐"
    if name == "FORMDROPDOWN" and form is not None:
        entries = dict(enumerate(form.iterfind("ddList/listEntry")))
        chosen = attribute(form, "ddList/result") or attribute(form, "ddList/default")
        return attribute(entries.get(int(number(chosen))), ".") or ""
    if name == "EQ" and "□" in instruction:
        # Chinese forms print a tick over a square.
        return "☑" if set(instruction) & set("√✓✔") else "☒" if "×" in instruction else UNKNOWN_SIGN
    return UNKNOWN_SIGN if name in ("EQ", "SYMBOL") else _PAGE_FIELDS.get(name)
