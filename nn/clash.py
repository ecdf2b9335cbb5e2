"""PyPI has an unrelated package called `autograd`, and pip lets either overwrite the other."""

CURE = """\
`import autograd` found the unrelated package of that name from PyPI, not deltagrad's engine.
The two cannot share an environment. Give deltagrad a virtual environment of its own, or run
    pip uninstall -y autograd deltagrad
then install deltagrad again, and restart Python."""

try:
    from autograd import Value, gradcheck  # noqa: F401
except ImportError as error:
    raise ImportError(CURE) from error
