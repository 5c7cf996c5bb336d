"""Parts lines that an engine read across two cells or two columns."""

from itertools import pairwise

from tasks.structure.fragments import Fragment


def cut_at(fragment: Fragment, boundary: float, next_column: float | None) -> list[Fragment]:
    """Cuts at a wide gap near the boundary, or between words where the next column starts. Never within a number."""
    line, em = fragment.line, fragment.height
    if not fragment.x0 + em / 2 < boundary < fragment.x1 - em / 2 or not line.char_starts or line.vertical:
        return [fragment]
    printed = [index for index in range(fragment.start, fragment.end) if not line.text[index].isspace()]
    cuts = []
    for before, after in pairwise(printed):
        left, right = line.char_ends[before] * fragment.page_width, line.char_starts[after] * fragment.page_width
        is_spaced = after > before + 1
        is_wide = right - left > 0.6 * em and left - em < boundary < right + em
        changes_script = line.text[before].isascii() != line.text[after].isascii()
        is_in_number = not is_spaced and all(line.text[index] in "0123456789." for index in (before, after))
        starts_column = next_column is not None and abs(right - next_column) < 0.6 * em
        if not is_in_number and (is_wide or (starts_column and (is_spaced or changes_script))):
            cuts.append((right - left, before, after))
    if not cuts:
        return [fragment]
    _, before, after = max(cuts)
    return [fragment.part(fragment.start, before + 1), fragment.part(after, fragment.end)]
