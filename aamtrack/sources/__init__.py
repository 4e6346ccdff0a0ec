"""Where pictures come from: video files, photos, cameras and streams."""
