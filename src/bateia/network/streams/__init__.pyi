from .frames import Frames as Frames
from .frames import Framing as Framing
from .frames import frames_of as frames_of
