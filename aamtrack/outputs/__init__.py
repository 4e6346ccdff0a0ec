"""Where results go: CSV files, overlays, plots and other programs."""

import cv2  # noqa: F401  (before av, or a later cv2.imshow hangs with OpenCV's desktop wheel)
