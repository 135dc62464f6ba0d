from .drawing import sample as sample
from .evolving import windows as windows
from .frames import Frames as Frames
from .frames import Framing as Framing
from .frames import frames_of as frames_of
from .live import Stream as Stream
from .live import live_windows as live_windows
