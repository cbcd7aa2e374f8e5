"""Frames and figures as result types. A task needs no import from here, unless it writes its own Parquet file."""

from scouthost_frames.frame_file import FrameFile

__all__ = ["FrameFile"]
