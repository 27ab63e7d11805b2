"""Flags and their help, from the model of the options."""

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer.core
from typer import Argument, Option

from jsig.options import SPECTRA, Options, fields_of, flag_of, kind_of

DATA = (
    "A matrix (TSV, CSV, Excel, Parquet, GEO, GCT, RES, ARFF, AnnData); a cBioPortal folder; "
    "counts (featureCounts, HTSeq, STAR, salmon, kallisto, RSEM), also as a folder or a quoted "
    "pattern such as 'salmon/*/quant.sf'; a table of proteins or peaks from its software; or a "
    "sheet whose `file` column names spectra."
)
Cohorts = Annotated[
    list[Path] | None,
    Argument(help=f"{DATA} Several matrices are cohorts, joined on the features that they share."),
]
SignatureFile = Annotated[Path, Argument(help="A signature, from `jsig train` or `jsig.save`.")]
Json = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]


def with_options(**defaults: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags that bear its name. It gets them as its argument `options`."""

    def decorated(command: Callable[..., None]) -> Callable[..., None]:
        fields = fields_of(command.__name__)

        @functools.wraps(command)
        def called(**given: Any) -> None:
            options = {own.name: given.pop(own.name) for own in fields}
            command(options=Options.of(fields, options, "the flags"), **given)

        own = inspect.signature(command).parameters
        flags = [_parameter(field, defaults.get(field.name, field.default)) for field in fields]
        whole = [*(own[name] for name in own if name != "options"), *flags]
        called.__signature__ = inspect.Signature(whole)  # type: ignore[attr-defined]
        called.__annotations__ = {parameter.name: parameter.annotation for parameter in whole}
        return called

    return decorated


def _parameter(field: Any, default: Any) -> inspect.Parameter:
    told, flag, (container, kind) = field.metadata, flag_of(field), kind_of(field)
    is_list = container is Sequence
    option = Option(
        f"--{flag}" + f"/--no-{flag}" * (default is True),
        help=told["help"] + " Repeatable." * is_list,
        metavar=told["metavar"] or {int: "N", float: "X"}.get(kind),
        min=told.get("least"),
        max=told.get("most"),
        rich_help_panel=told["group"].title,
    )
    annotation: Any = Annotated[(list[kind] | None) if is_list else field.type, option]  # type: ignore[valid-type]
    default = None if is_list else default
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


class GroupedHelp(typer.core.TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        def title(flag: Any) -> str:
            return (
                "Arguments"
                if flag.param_type_name == "argument"
                else getattr(flag, "rich_help_panel", None) or "Options"
            )

        flags = self.get_params(ctx)
        titles = list(dict.fromkeys(map(title, flags)))
        for name, own in itertools.groupby(
            sorted(flags, key=lambda f: titles.index(title(f))), title
        ):
            with formatter.section(name):
                if name == SPECTRA.title and self.name != "features":
                    names = ", ".join(flag.opts[0] for flag in own)
                    formatter.write_text(f"{names}. See `jsig features --help`.")
                else:
                    formatter.write_dl([flag.get_help_record(ctx) for flag in own])
