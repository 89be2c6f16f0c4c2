"""A user's own finder, which goes wrong on a call that has one of these words as an argument."""

import time


def own(call):
    for value in call.texts:
        if value.value == "fails":
            raise KeyError(call.arguments)
        if value.value == "hangs":
            time.sleep(2)
