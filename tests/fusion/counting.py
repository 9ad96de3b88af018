"""Tells how often a function has been traced."""

import functools

import lanewise as lw


def counted(function, **options):
    """Fuse a function. `.runs` of the result has an item for each time that its body has run."""
    runs = []

    @functools.wraps(function)
    def body(*args, **kwargs):
        runs.append(None)
        return function(*args, **kwargs)

    fused = lw.fuse(body, **options)
    fused.runs = runs
    return fused
