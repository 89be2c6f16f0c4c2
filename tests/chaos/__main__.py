import argparse
import logging
import sys
import tempfile
import time

from tests.chaos.checker import faults
from tests.chaos.storm import Storm
from tests.support.server import Server


def main():
    parser = argparse.ArgumentParser(prog="make chaos")
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        server, start = Server(folder, SAYSO_AGENTS="tests.chaos.agents:agent"), time.monotonic()
        server.make_accounts()
        storm = Storm(server, options.calls, options.seed)
        try:
            storm.run()
            found = list(faults(storm))
        finally:
            server.kill()
        ran = sum(len(storm.ran(number)) for number in range(options.calls))
    print(f"{options.calls} calls in {time.monotonic() - start:.0f} s: {len(storm.decided)} decisions, and {ran} ran")
    print(
        *(f"{count:6} {what}" for what, count in sorted(storm.counts.items())), *found, f"{len(found)} faults", sep="\n"
    )
    sys.exit(bool(found))


main()
