"""`aamtrack live`."""

import gc
import logging
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from aamtrack.cli import options
from aamtrack.cli.startup import compile_kernels
from aamtrack.errors import AamtrackError

_log = logging.getLogger("aamtrack")
_LARGEST = 1e6  # of any rate or time; a million seconds are eleven days


def live(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A camera's number, a stream's URL, or a video file.")
    ] = "0",
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the tracks; - is standard output.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the overlay: .mp4, .mov or .mkv.")] = None,
    no_window: Annotated[bool, typer.Option("--no-window", help="Open no window. Stop with Ctrl-C.")] = False,
    appearance: Annotated[
        Literal["inset", "face", "none"], typer.Option(help="Where the overlay shows the synthesized face.")
    ] = "inset",
    axes: options.Axes = False,
    hide_camera: Annotated[
        bool, typer.Option("--hide-camera", help="Start the window without the camera's picture.")
    ] = False,
    mirror: Annotated[
        bool | None, typer.Option("--mirror/--no-mirror", help="Mirror the window only.  [default: for cameras]")
    ] = None,
    vmc: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Drive an avatar by VMC, by default on port 39539.")
    ] = None,
    vmc_shapes: Annotated[
        Literal["both", "arkit", "vrm"], typer.Option(help="The expressions that --vmc sends.")
    ] = "both",
    osc: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send results as OSC messages, by default on port 9000.")
    ] = None,
    opentrack: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send head pose to opentrack, by default on port 4242.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Ask the camera for this frame size.")] = None,
    fps: Annotated[float | None, typer.Option(metavar="RATE", help="Ask the camera for this frame rate.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="MS", help="The time for a frame's fits.  [default: half a frame time]")
    ] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this long.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The silence after which a source counts as lost.")
    ] = 5.0,
    reconnect: Annotated[
        float, typer.Option(metavar="SECONDS", help="Try a lost source again for this long; 0 ends the run at once.")
    ] = 60.0,
    insecure: Annotated[bool, typer.Option("--insecure", help="Accept any certificate from a stream.")] = False,
    columns: options.Columns = None,
    model: options.Model = None,
    fitter: options.Fitter = None,
    direction: options.Direction = options.DIRECTION,
    no_cascade: options.NoCascade = False,
    effort: options.Effort = "full",
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    no_smooth: options.NoSmooth = False,
    focal: options.Focal = None,
    init: options.Init = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track a camera, a stream or a file as it plays, in a window.

    An ADDRESS is HOST:PORT, HOST, or a PORT on this computer.
    """
    options.use_one_math_thread()
    for name, value in {"fps": fps, "budget": budget, "duration": duration, "timeout": timeout}.items():
        if value is not None and not 0 < value < _LARGEST:
            raise AamtrackError(f"--{name} must be above 0 and below {_LARGEST:.0f}, not {value:g}")
    if not reconnect >= 0:
        raise AamtrackError(f"--reconnect must be 0 or more, not {reconnect:g}")
    frame_size = None if size is None else _frame_size(size)
    keywords = options.tracker_keywords(model, fitter, direction, max_faces, min_face, focal, init, no_cascade, effort)
    groups = options.column_groups(columns)

    from aamtrack.live.loop import LiveLoop
    from aamtrack.live.recording import Sink, csv_recorder, video_recorder
    from aamtrack.live.session import Session
    from aamtrack.model.storage import load_model
    from aamtrack.outputs.avatar import Avatar
    from aamtrack.outputs.opentrack import OpentrackSender
    from aamtrack.outputs.osc import OscSender
    from aamtrack.outputs.overlay import Overlay
    from aamtrack.outputs.udp import UdpSender
    from aamtrack.outputs.vmc import VmcSender
    from aamtrack.sources.addresses import is_camera, local_file
    from aamtrack.sources.camera import Camera
    from aamtrack.tracking.tracker import Tracker

    options.claim_outputs([video], [local_file(source), *options.tracker_inputs(model, init)], overwrite, csv=csv)
    if video:
        from aamtrack.outputs.video_writer import check_video_name

        check_video_name(video)
    avatar = Avatar() if load_model(model).head else None
    if not avatar and (opentrack, vmc) != (None, None):
        raise AamtrackError(f"{model}: this model gives no head pose to send to opentrack or an avatar")
    compile_kernels(model, "track", bool(video) or not no_window)

    with ExitStack() as stack:
        senders: list[UdpSender] = []
        if vmc is not None:
            senders.append(stack.enter_context(VmcSender(vmc, avatar, vmc_shapes)))
        if opentrack is not None:
            senders.append(stack.enter_context(OpentrackSender(opentrack)))
        if osc is not None:
            senders.append(stack.enter_context(OscSender(osc)))
        sinks: list[Sink] = [sender.send for sender in senders]
        if avatar and vmc is None and not no_window:
            sinks.append(avatar.update)  # for the window's bars
        if not no_window:
            from aamtrack.live import screen, window

            stack.enter_context(screen.display("add --no-window to run without one"))
        camera = Camera(source, size=frame_size, rate=fps, timeout=timeout, reconnect=reconnect, verify=not insecure)
        stack.enter_context(camera)
        tracker = Tracker(**keywords, smooth=not no_smooth, pixel_aspect=camera.pixel_aspect, background_scans=True)
        stack.callback(tracker.close)
        loop = LiveLoop(camera, tracker, budget=budget and budget / 1000, duration=duration)
        loop.warm_up(drawing=bool(video) or not no_window)
        gc.freeze()  # a full collection over the loaded libraries would stop every thread for a frame or two
        stack.callback(loop.statistics.report)
        if csv:
            sinks.append(stack.enter_context(csv_recorder(csv, tracker.model, groups)))
        if video:
            sinks.append(stack.enter_context(video_recorder(video, camera, Overlay(appearance, axes=axes))))

        session = Session(loop, sinks)
        run = session.finish
        if not no_window:
            look = window.View(appearance, True, axes, is_camera(source) if mirror is None else mirror, hide_camera)
            run = window.Window(session, look, bool(csv or video), senders, avatar).run
        height, width = camera.first.grey.shape
        stop = "Ctrl-C" if no_window else "Q"
        with session, suppress(KeyboardInterrupt):  # the usual end of a live run, and no failure
            _log.info("Tracking %s: %dx%d at %.4g fps. %s stops it.", camera.name, width, height, camera.rate, stop)
            run()


def _frame_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([1-9][0-9]{0,4})\s*[xX\u00d7*,]\s*([1-9][0-9]{0,4})\s*", text)):
        raise AamtrackError(f"--size {text}: a size is WIDTHxHEIGHT in pixels, such as 1280x720")
    return int(match[1]), int(match[2])
