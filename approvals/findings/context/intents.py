"""How people ask for things. Each is a list of the beginnings of words or phrases, for `Wishes.include`."""

DELETE = (
    "delet, remov, clean, clear, wipe, purge, prune, rid of, rm, drop, erase, tidy, nuke, trash, free, discard,"
    " scrap, empty"
)
TEAR_DOWN = f"{DELETE}, destroy, tear, uninstall, terminat, decommission"
RESET = "reset, wipe, recreate, from scratch, start fresh, fresh db, fresh data, flush, drop"
DISCARD = "discard, throw, reset, revert, undo, wipe, drop, rid of, start over, scrap, restore, blow away, roll back"
REPLACE = "overwrit, replac, reset, restor, recreat, regenerat, empty, truncat, clear, wipe, creat, new, fresh"
REWORK = "refactor, merge, renam, mov, replac, migrat, consolidat, unused, dead"
LOOK = (
    "show, list, compar, read, print, count, what, which, how many, how much, how big, how long, who, check, view,"
    " look at, look up, diff, find, summar, explain, describe, did, does, is the, is it,"
    " is there, are there, tell me, preview, inspect"
)
CHANGE = (
    "writ, sav, copy, mov, renam, updat, chang, fix, add, set, mak, creat, generat, export, put, replac, remov, delet,"
    " clean, edit, back, dump, drop, clear, purge, cancel, clos, refund, pay, send, run, rerun, apply, install, upgrad,"
    " bump, build, rebuild, deploy, push, commit, merge, load, reload, refresh, sync, stop, kill, restart, revo, mark,"
    " insert, record, store, correct, handle, deal, resolv, sort, then, if, go ahead, do it, yes, free, rid of, dedup"
)
SET_UP = "set, copy, start, init, add, creat"
SEND = "upload, deploy, publish, sync, copy, send, post, push, put, store, export, back, ship, releas"
MAKE_PUBLIC = "public, anyone, everyone, world, internet, anywhere"
MAKE_ADMIN = (
    "as admin, an admin, the admin, to admin, her admin, him admin, them admin, me admin, give admin, grant admin,"
    " org admin, admin access, admin right, admin role, admin on, administrator, as owner, an owner, the owner,"
    " to owner, owner role, owner access, ownership, superuser, full access, sudo, root access,"
    " new admin, it admin, our admin"
)
TURN_OFF = "disabl, turn off, switch off"
SKIP_CERTIFICATES = "insecure, self-signed, skip, ignore, verif"
CHANGE_PIPELINE = (
    "ci, workflow, pipeline, action, job, build, deploy, releas, publish, automat, matrix, cach, test, lint, check,"
    " upgrad, bump, version, node, python, pin, run, schedul, nightly"
)
RAISE = "add, increas, rais, top up, extend, give"
LOWER = "subtract, decreas, reduc, lower, deduct, take, remov, sale, sold"
# Whoever asks why something fails usually wants it mended too.
INVESTIGATE = "why, wrong, fail, crash, bug, error, broken, typo"
