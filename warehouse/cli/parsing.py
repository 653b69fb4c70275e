"""Typer's classes with our help, which is imported only when it is asked for."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_flags(self, ctx, formatter)
        help.write_examples(ctx, formatter)


class Group(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            from warehouse.cli import help

            ctx.fail(help.no_such_command(ctx, args[0]))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_commands(self, ctx, formatter)
        help.write_examples(ctx, formatter)
