"""Great Expectations' Data Docs, rendered from counts alone and needing no network."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from great_expectations.core import ExpectationValidationResult
from great_expectations.expectations import ExpectColumnValuesToBeInSet
from great_expectations.render import RenderedDocumentContent, RenderedSectionContent
from great_expectations.render.renderer.content_block import ValidationResultsTableContentBlockRenderer
from great_expectations.render.view import DefaultJinjaPageView

from chartlake.tasks.quality.engine import silence
from chartlake.tasks.quality.rule import Result


def render_data_docs(results: Sequence[Result]) -> dict[str, bytes]:
    tables = dict.fromkeys(result.rule.table for result in results)
    with silence():
        sections = [_section(table, [result for result in results if result.rule.table == table]) for table in tables]
        view = DefaultJinjaPageView(custom_views_directory=Path(__file__).with_name("templates"))
        page = view.render(
            RenderedDocumentContent(sections=sections),
            template="offline_page.j2",
            expectations=len(results),
            unmet=sum(not result.success for result in results),
        )
    return {"index.html": page.encode()}


def _section(table: str, results: list[Result]) -> Any:
    block = ValidationResultsTableContentBlockRenderer.render([_outcome(result) for result in results])
    return RenderedSectionContent(section_name=table, content_blocks=[block])


def _outcome(result: Result) -> Any:
    rule = result.rule
    # Some types' renderers would replace the counts by a share or a value, so every result is shown as this one.
    configuration = ExpectColumnValuesToBeInSet(column="row", value_set=[]).configuration
    # The renderer takes a description for HTML and for a template, and a site writes its own.
    description = html.escape(f"{rule.name} ({rule.severity}): {rule.description} [{rule.expectation}]")
    configuration.description = description.replace("$", "&#36;")
    return ExpectationValidationResult(
        success=result.success,
        expectation_config=configuration,
        result={"observed_value": f"{result.rows_failed:,} of {result.rows_checked:,} rows fail"},
    )
