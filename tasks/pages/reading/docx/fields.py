"""What a field shows, where that is not the result that Word stored with it."""

from dataclasses import dataclass

from chartlake.tasks.pages.reading.docx.styles import is_on, properties_in
from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number
from chartlake.tasks.pages.reading.typeset.content import PAGE_COUNT, PAGE_NUMBER, UNKNOWN_SIGN

_PAGE_FIELDS = {"PAGE": PAGE_NUMBER, "NUMPAGES": PAGE_COUNT, "SECTIONPAGES": PAGE_COUNT}


@dataclass
class _Field:
    form: Element | None
    instruction: str = ""
    is_evaluated: bool = False
    shows_result: bool = False


class OpenFields:
    """The fields that have begun and not ended, the outermost first."""

    def __init__(self) -> None:
        self._fields: list[_Field] = []

    @property
    def hide_text(self) -> bool:
        return not all(each.shows_result for each in self._fields)

    def follow(self, element: Element) -> str:
        """Follows a field from its start over its instruction to its result. Returns any text that replaces that."""
        kind = element.get("fldCharType")
        if kind == "begin":
            self._fields.append(_Field(element.find("ffData")))
        if kind == "begin" or not self._fields:
            return ""
        current = self._fields.pop() if kind == "end" else self._fields[-1]
        if element.tag == "instrText":
            current.instruction += element.text or ""
        if element.tag == "instrText" or current.is_evaluated:
            return ""
        text = field_text(current.instruction, current.form)
        current.is_evaluated, current.shows_result = True, text is None
        return text if text and all(each.shows_result for each in self._fields if each is not current) else ""

    def end_paragraph(self) -> None:
        """A field that lacks its end must not hide the rest of the document."""
        self._fields = [each for each in self._fields if each.shows_result]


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
