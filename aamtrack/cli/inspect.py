"""`aamtrack inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from aamtrack.cli import data_options as shared
from aamtrack.cli import options
from aamtrack.cli.data_options import text_option

_LONGEST_VALUE = 100


def inspect(
    model: Annotated[
        Path | None, typer.Argument(metavar="MODEL", help="A model file.  [default: the bundled face model]")
    ] = None,
    plot: Annotated[Path | None, text_option("FILE", "The figure of the modes.  [default: STEM.modes.png]")] = None,
    no_plot: shared.NoPlot = False,
    modes: Annotated[int, typer.Option(metavar="N", min=1, max=30, help="How many modes to draw.")] = 5,
    explore: Annotated[bool, typer.Option("--explore", help="Open a window with a slider for each mode.")] = False,
    as_json: shared.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Print a model's recipe and sizes, and draw its modes."""
    from aamtrack.fitting.choice import fitter_names
    from aamtrack.model.storage import load_model
    from aamtrack.model.summary import summarise

    path = shared.model_path(model)
    plot = shared.figure_path(plot, None if as_json or no_plot or explore else f"{path.stem}.modes.png")
    options.claim_outputs([plot], [path], overwrite)
    loaded = load_model(path)
    summary = {"megabytes": round(path.stat().st_size / 1e6, 2), "fitters": fitter_names(loaded), **summarise(loaded)}
    print(json.dumps(summary) if as_json else _report(summary))
    if plot is not None:
        from aamtrack.pictures import draw_model

        shared.write_figure(draw_model(loaded, modes), plot)
    if explore:
        from aamtrack.live import explorer

        explorer.explore(loaded)


def _report(summary: dict[str, Any]) -> str:
    scales, recipe = summary.pop("scales"), summary.pop("recipe")
    by_scale = {name: [scale[name] for scale in scales] for name in scales[0]}
    sections = {"Model": summary, "Scales, coarse to fine": by_scale, "Recipe": recipe}
    return "\n\n".join(
        "\n".join([title, *(f"  {name.replace('_', ' '):<17} {_shown(value)}" for name, value in facts.items())])
        for title, facts in sections.items()
    )


def _shown(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= _LONGEST_VALUE or isinstance(value, str) else f"{len(value)} items (see --json)"
