"""Python runs this first in the programs that tests start, most of which spend their short lives on imports."""

import atexit
import gc
import sys

gc.set_threshold(50_000)
# Collecting at the exit would walk all that was imported, for a quarter of the time that importing it took.
atexit.register(gc.freeze)
# httpx would load its own command line, with rich and pygments, since other test tools have installed those.
sys.modules["httpx._main"] = None
