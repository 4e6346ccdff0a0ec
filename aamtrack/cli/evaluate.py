"""`aamtrack evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from aamtrack.cli import data_options as shared
from aamtrack.cli import options
from aamtrack.cli.data_options import numbers, text_option
from aamtrack.cli.progress import progress
from aamtrack.errors import AamtrackError


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, or `default` for the bundled one.")],
    data: shared.Data,
    fitter: options.Fitter = None,
    direction: options.Direction = options.DIRECTION,
    starts: Annotated[
        str, typer.Option(metavar="NAME", help="perturbed, or detector for the end-to-end result alone.")
    ] = "perturbed",
    noise: Annotated[
        str, typer.Option(metavar="SHIFT,SCALE,DEGREES", help="The perturbation's standard deviations.")
    ] = "0.04,0.04,4",
    repeats: Annotated[int, typer.Option(metavar="N", min=1, help="Perturbed starts for each object.")] = 1,
    folds: Annotated[
        int | None, text_option("N", "Cross-validate: train MODEL's recipe again without each fold.")
    ] = None,
    schedule: Annotated[str, typer.Option(metavar="NAME", help="photo, or video for a track's first fit.")] = "photo",
    threshold: Annotated[float, typer.Option(metavar="ERROR", help="A larger error is a failure.")] = 0.08,
    n_shape: shared.ShapeModes = None,
    n_appearance: shared.AppearanceModes = None,
    iterations: shared.Iterations = None,
    sampling: Annotated[str | None, text_option("LIST", "Fit with every Nth sample across and down.")] = None,
    prior: shared.Prior = None,
    no_cascade: Annotated[bool, typer.Option("--no-cascade", help="Leave out learned descent.")] = False,
    plot: Annotated[Path | None, text_option("FILE", "The cumulative-error plot.  [default: STEM.errors.png]")] = None,
    no_plot: shared.NoPlot = False,
    fit_plot: Annotated[Path | None, text_option("FILE", "Draw one fit's iterations and error curve.")] = None,
    image: Annotated[str | None, text_option("NAME", "The image for --fit-plot.  [default: the worst]")] = None,
    as_json: shared.Json = False,
    group: shared.Group = None,
    tracks: shared.Tracks = None,
    face_id: shared.FaceIds = None,
    seed: shared.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure a model's error on labelled images.

    A LIST is one value for all scales, or one for each, with commas between. It overrides the model's own.
    """
    options.use_one_math_thread()
    from aamtrack.evaluation.evaluate import evaluate, load_to_evaluate
    from aamtrack.files import check_outputs
    from aamtrack.fitting.fitter import Fitter
    from aamtrack.model.storage import load_model

    model = shared.model_path(model)
    plot = shared.figure_path(plot, None if as_json or no_plot else f"{model.stem}.errors.png")
    options.claim_outputs([plot, shared.figure_path(fit_plot, None)], [model, data, tracks], overwrite)
    lists = {"n_shape": n_shape, "n_appearance": n_appearance, "iterations": iterations, "sampling": sampling}
    tuning: dict[str, Any] = {name: numbers(name.replace("_", "-"), text) for name, text in lists.items()}
    tuning |= {
        "fitter": fitter,
        "direction": direction,
        "prior": prior,
        "cascade": not no_cascade,
        "schedule": schedule,
    }
    loaded = load_model(model)
    samples = load_to_evaluate(loaded, data, group=group, tracks=tracks, face_ids=face_id or (), progress=progress)
    check_outputs([plot, fit_plot], {file for sample in samples for file in sample.files})
    if image is not None and (fit_plot is None or image not in {sample.name for sample in samples}):
        raise AamtrackError(f"--image {image}: it needs --fit-plot, and a name in the data such as {samples[0].name}")

    result = evaluate(
        loaded,
        samples,
        starts=starts,
        noise=numbers("noise", noise) or (),
        repeats=repeats,
        folds=folds,
        seed=seed,
        threshold=threshold,
        progress=progress,
        **tuning,
    )
    worst = int(result.errors.argmax())
    print(
        json.dumps(result.summary())
        if as_json
        else _report(result.summary(), starts.lower() == "detector", result.names[worst], result.errors[worst])
    )
    if plot is not None:
        from aamtrack.pictures import draw_cumulative_error

        shared.write_figure(draw_cumulative_error(result), plot)
    if fit_plot is not None:
        from aamtrack.pictures import draw_fit

        if image in result.missed:
            raise AamtrackError(f"--image {image}: this object was not found, so it has no fit")
        fit = result.fits[worst if image is None else result.names.index(image)]
        again = Fitter(fit.model, tuning.pop("fitter"), **tuning)  # with folds, the model is not the one that was given
        shared.write_figure(draw_fit(again.fit(fit.image, fit.initial_shape, truth=fit.truth, history=True)), fit_plot)


def _report(summary: dict[str, Any], by_detector: bool, worst: str, worst_error: float) -> str:
    lines = [
        "fitter         {fitter}",
        "fits           {fits}, from " + ("the detector's starts" if by_detector else "perturbed starts"),
        "initial error  {initial_error:.2%} of the {unit}",
        "final error    {final_error:.2%} (median {median_error:.2%}), {pixel_error:.2f} px",
        "AUC            {auc:.3f} up to {threshold:.1%}",
        "failure rate   {failure_rate:.1%}",
        "time           {ms_per_fit:.2f} ms " + ("an object, with the search" if by_detector else "a fit"),
        "worst          {worst_error:.2%} on {worst!r}",
    ]
    report = "\n".join(lines).format(worst=worst, worst_error=worst_error, **summary)
    if found := summary if by_detector else summary["end_to_end"]:
        line = "\nend to end     {right} right, {wrong} wrong, {missed} missed, {extra} extra"
        report += (line + ("; error {final_error:.2%}, {pixel_error:.2f} px" if found["fits"] else "")).format(**found)
    return report
