"""Keeps Typer's notation, such as `<bool>`, `{LAKE}` and `[x>=0]`, out of the help of every command."""

from typing import Any

from typer.core import TyperGroup, TyperOption


class PlainHelp(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _name_values(self, ctx)
        return super().parse_args(ctx, args)


def _name_values(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        # Typer has no setting for this column. A version without the method shows its own words.
        if hasattr(parameter, "display_type_rich"):
            name = _value_name(parameter, parameter.display_type(context))
            parameter.display_type_rich = lambda ctx, name=name: name
            parameter._get_number_range_help_str = lambda: None
        if parameter.param_type_name == "argument":
            parameter.get_usage_pieces = lambda ctx, name=parameter.metavar or parameter.name: [name]
    for subcommand in getattr(command, "commands", {}).values():
        _name_values(subcommand, context)


def _value_name(parameter: Any, python_type: str) -> str:
    if not isinstance(parameter, TyperOption) or parameter.is_flag:
        return ""
    is_choice = "|" in python_type
    return parameter.metavar or (python_type.strip("<>") if is_choice else str(parameter.name).upper())
