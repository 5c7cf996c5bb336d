"""What a hospital prints on every document: letterhead, barcode, running header and footer."""

from samples.drawing.page import Patch
from samples.labels import PageLabel
from samples.writing.chart import Chart

BARS, BAR_HEIGHT = 24, 16


def write_letterhead(chart: Chart, doc_type: str) -> None:
    sheet, title = chart.sheet, chart.words[doc_type]
    chart.title(chart.cast.hospital, larger=3)
    top = sheet.y
    chart.title(" ".join(title) if chart.layout["spaced_labels"] else title, larger=6)
    x = sheet.right - 3.5 * BARS
    title_end = sheet.page.texts[-1].x + sheet.typeface.width(sheet.page.texts[-1].text, sheet.size + 6, bold=True)
    if chart.layout["barcode"] and title_end + sheet.size < x:
        for _ in range(BARS):
            width = chart.rng.choice([0.7, 1.4, 2.1])
            sheet.page.patches.append(Patch(x, top, width, BAR_HEIGHT))
            x += width + chart.rng.choice([0.7, 1.4])
    sheet.skip(0.4)


def finish_pages(chart: Chart, doc_type: str) -> None:
    """Comes last, as the footer needs the number of pages."""
    sheet, cast = chart.sheet, chart.cast
    size, edge = sheet.size - 1.5, sheet.margin / 2
    header = chart.layout["running_header"].format(
        patient=cast.patient, hospital=cast.hospital, id_label=chart.words[chart.id_kind], id=cast.ids[chart.id_kind]
    )
    header_size = min(size, sheet.body_width / (sheet.typeface.width(header, 1) or 1))
    labels = []
    for number, page in enumerate(sheet.pages, 1):
        if header:
            page.texts.insert(0, sheet.aligned(header, edge, header_size))
            page.rule(sheet.margin, edge + size + 3, sheet.right, edge + size + 3, 0.4)
            page.lines.insert(0, header)
        footer = chart.prose["marker"], chart.layout["page_number"].format(page=number, pages=len(sheet.pages))
        page.texts += [
            sheet.aligned(text, sheet.height - edge - size, size, align=side) for side, text in enumerate(footer)
        ]
        page.lines.append("\t".join(footer))
        labels.append(PageLabel(**chart.place(number), doc_type=doc_type, text="\n".join(page.lines)))
    chart.labels.pages += labels
