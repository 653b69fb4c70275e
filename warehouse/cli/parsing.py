"""Typer's classes with our help, which is imported only when it is asked for."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_flags(self, ctx, formatter)
        help.write_examples(ctx, formatter)


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_commands(self, ctx, formatter)
        help.write_examples(ctx, formatter)
