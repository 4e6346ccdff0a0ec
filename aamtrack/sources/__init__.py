"""Where pictures come from: video files, photos, cameras and streams."""

import cv2  # noqa: F401  (before av, or a later cv2.imshow hangs with OpenCV's desktop wheel)
