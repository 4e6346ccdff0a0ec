"""Labelled images: landmark files in seven formats, or a video with its tracks."""

from aamtrack.datasets.discovery import read_labels, read_shape
from aamtrack.datasets.loading import load_dataset
from aamtrack.datasets.samples import Sample, crop_sample

__all__ = ["Sample", "crop_sample", "load_dataset", "read_labels", "read_shape"]
