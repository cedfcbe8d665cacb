"""The commands, in the order that help lists them."""

import typer

from outsample.cli import data_commands, live_commands, regression_commands, study_commands, workspace_commands

app = typer.Typer(
    help="Would this forecast have made money, or does it only look good?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for module in (study_commands, live_commands, regression_commands, data_commands, workspace_commands):
    for command in module.COMMANDS:
        app.command()(command)
