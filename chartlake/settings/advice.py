"""Says in a user's words what is wrong with a setting. Pydantic's messages name Python's types."""

from collections.abc import Mapping
from typing import Any

_WHOLE_NUMBER = "give a whole number"
_NUMBER = "give a number"
_SWITCH = "give true or false"
_SIZE = 'give a size, such as "500MB"'
_ADVICE = {
    **dict.fromkeys(("int_type", "int_parsing", "int_parsing_size", "int_from_float"), _WHOLE_NUMBER),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), _NUMBER),
    **dict.fromkeys(("bool_type", "bool_parsing"), _SWITCH),
    **dict.fromkeys(("byte_size", "byte_size_unit"), _SIZE),
    **dict.fromkeys(("tuple_type", "list_type"), 'give a list, such as ["first", "second"]'),
    **dict.fromkeys(("literal_error", "enum"), "give {expected}"),
    "dict_type": 'give names with their values, such as {{ name = "value" }}',
    "string_type": "give text, in quotes",
    "string_too_short": "it must not be empty",
    "path_type": "give a path, in quotes",
    "greater_than": "give a number above {gt:g}",
    "greater_than_equal": "give {ge:g} or more",
    "less_than": "give a number below {lt:g}",
    "less_than_equal": "give {le:g} or less",
    "value_error": "{error}",
}


def advice_on(problem: Mapping[str, Any]) -> str:
    """For one entry of `ValidationError.errors()`. It never quotes the value, which may be a secret."""
    context = problem.get("ctx", {})
    if str(context.get("pattern")).startswith("^https?://"):
        return "give an address such as https://host:8080"
    template = _ADVICE.get(problem["type"])
    return template.format(**context) if template else str(problem["msg"])
