"""Training named parts in two processes, each kept in a file until a part that it needs is trained again."""

import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from aamtrack.model.storage import load_part, save_part
from aamtrack.progress import Progress
from aamtrack.training.face.corpus import Item, load_faces, split

_HELD_OUT = 0.08  # of the sources


class Workshop:
    """What a part is trained with."""

    def __init__(self, data: Path, cache: Path, seed: int, length: float) -> None:
        self.data, self.seed, self.length = data, seed, length
        self.folder = cache / f"seed-{seed}-length-{length:g}"
        self.rng = np.random.default_rng(seed)

    @cached_property
    def faces(self) -> tuple[list[Item], list[Item]]:
        """Those to train on, and those set aside."""
        return split(load_faces(self.data), _HELD_OUT)

    def steps(self, full: int) -> int:
        return max(round(full * self.length), 1)

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.npz"

    def load(self, name: str) -> Any:
        return load_part(self.path(name))

    def make(self, name: str, part: "Part") -> None:
        self.rng = np.random.default_rng([self.seed, crc32(name.encode())])
        torch.manual_seed(self.rng.integers(2**31))
        save_part(part.train(self, *map(self.load, part.needs)), self.path(name))


class Part(NamedTuple):
    train: Callable[..., Any]  # of the workshop, then the parts that it needs
    needs: tuple[str, ...] = ()


def make_all(workshop: Workshop, parts: Mapping[str, Part], progress: Progress) -> None:
    """Train what is missing or stale. A part comes after those that it needs."""
    workshop.folder.mkdir(parents=True, exist_ok=True)
    waiting: dict[str, Part] = {}
    for name, part in parts.items():
        made = workshop.path(name).stat().st_mtime if workshop.path(name).exists() else None
        if made is None or any(need in waiting or workshop.path(need).stat().st_mtime > made for need in part.needs):
            waiting[name] = part
    running: dict[Future[None], str] = {}
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), _open, (workshop,))
    with pool, progress("Training", len(waiting), "parts") as advance:
        while waiting or running:
            unmade = {*waiting, *running.values()}
            for name in [name for name, part in waiting.items() if unmade.isdisjoint(part.needs)][: 2 - len(running)]:
                running[pool.submit(_make, name, waiting.pop(name))] = name
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                done.result()
                del running[done]
                advance()


_workshops: list[Workshop] = []  # a worker's own, which keeps its faces from part to part


def _open(workshop: Workshop) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    threadpool_limits(1)
    _workshops.append(workshop)


def _make(name: str, part: Part) -> None:
    _workshops[0].make(name, part)
