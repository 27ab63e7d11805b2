"""The table of commands."""

import typer

from jsig.cli.catalogue import learners
from jsig.cli.devices import devices
from jsig.cli.features import features
from jsig.cli.flags import GroupedHelp
from jsig.cli.panel import panel
from jsig.cli.predict import evaluate, predict
from jsig.cli.study import study
from jsig.cli.train import import_, show, train
from jsig.cli.validate import demo, validate

app = typer.Typer(
    help="Molecular signatures, with every step of learning redone inside every fold.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_OF_SIGNATURES = train, import_, show, predict, evaluate
for command in (demo, learners, validate, panel, *_OF_SIGNATURES, features, study, devices):
    app.command(command.__name__.rstrip("_"), cls=GroupedHelp)(command)
