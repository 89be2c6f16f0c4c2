"""Python runs this first in the programs that tests start, most of which spend their short lives on imports."""

import gc
import sys

gc.set_threshold(50_000)
# httpx would load its own command line, with rich and pygments, since other test tools have installed those.
sys.modules["httpx._main"] = None
