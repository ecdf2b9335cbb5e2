"""The classroom: what a course needs around the engine (`autograd`) and the networks (`nn`)."""

import nn  # noqa: F401  (reports a clash with PyPI's `autograd`)
from deltagrad.examples import han_kamber

__all__ = ["han_kamber"]
