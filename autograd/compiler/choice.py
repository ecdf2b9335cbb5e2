"""A plan's three forms, and the choice among them.

It goes by estimates of time, in microseconds. They count operations and never look at a clock, so
a call picks the same form each time that it is made.
"""

from functools import cached_property, lru_cache
from math import ceil, inf
from threading import get_ident
from typing import TYPE_CHECKING, Any

from autograd import ops
from autograd.compiler.forms import tile_rows
from autograd.compiler.forms.array_form import ArrayForm
from autograd.compiler.forms.float_form import FloatForm
from autograd.compiler.plan import SUMS, Plan
from autograd.compiler.recording import RecordedGraph
from autograd.selection import EQUALS, INDEX

if TYPE_CHECKING:
    from autograd.compiler.native.kernels import NativeForm

SAFE_CODE_SIZE, MAX_CODE_SIZE = 500, 4000  # in operations. Between the two, a trial decides
START_UP = 30_000  # loading the runtime, and the least that compiling takes
MAX_SHARED_NODES = 5000  # a larger graph is not kept for later programs


class Forms:
    """Each is written when it is first needed. `asked` is the `form` that `compile` was given."""

    def __init__(self, plan: Plan, asked: str) -> None:
        self.plan, self.asked = plan, asked
        self.kernels: dict[Any, Any] = {}  # the latest training kernel, keyed by its options
        nodes, self._parameters = len(plan.recording.steps), len(plan.parameters)
        sums = [group for group in plan.groups if group.op in SUMS]
        products = sum(group.arguments // 2 for group in sums)
        written_out = sum(group.arguments for group in sums if not group.suits_a_loop)
        self._code_size = nodes + len(plan.recording.inputs) / 2 + written_out / 6
        loops = sum(group.suits_a_loop for group in sums)
        self._compiling = START_UP + 70 * self._code_size + 3500 * loops
        # What a call of the array form costs anyway, and then what each row costs in each form.
        self._array_call = 5 * len(plan.groups) + 0.002 * self._parameters
        self._array_row = 0.006 * nodes + 0.0001 * products
        self._float_row = 0.1 + 0.08 * nodes + 0.06 * products
        self._native_row = 0.0016 * nodes + 0.00026 * products
        few = self._array_call // (self._float_row - self._array_row)
        self.max_float_rows = {"floats": inf, "arrays": 0}.get(asked, few)

    def __reduce__(self) -> tuple[Any, ...]:
        return Forms, (self.plan, self.asked)  # a copy or a pickle writes its code again

    @cached_property
    def floats(self) -> FloatForm:
        return FloatForm(self.plan)

    @cached_property
    def arrays(self) -> ArrayForm:
        return ArrayForm(self.plan)

    @cached_property
    def native(self) -> "NativeForm | None":
        """None if the graph is too large, or there is nothing to run WebAssembly."""
        from autograd.compiler.native import kernels, runtime  # a short run would notice the time

        if self._code_size > MAX_CODE_SIZE or not runtime.is_available():
            return None
        if self._code_size > SAFE_CODE_SIZE and kernels.has_too_many_variables(self.plan):
            return None
        return kernels.NativeForm(self.plan)

    def for_rows(self, count: int) -> "FloatForm | ArrayForm | NativeForm":
        """Native only if asked: NumPy is good at many rows, and few do not repay compiling."""
        if self.asked == "native" and count and self.native:
            return self.native
        return self.floats if count <= self.max_float_rows else self.arrays

    def native_time(self, batch: int) -> float:
        """How long the native form takes for one step on a batch."""
        rows = tile_rows(batch)
        return 0.03 + ceil(batch / rows) * rows * self._native_row + 0.0012 * self._parameters

    def break_even(self, batch: int) -> float:
        """After how many passes over a batch the native form has repaid its compiling."""
        floats, arrays = 5 + batch * self._float_row, self._array_call + batch * self._array_row
        saved = min(floats, arrays) - self.native_time(batch)
        return self._compiling / saved if saved > 0 else inf


def forms_of(recording: RecordedGraph, asked: str) -> Forms:
    """New forms, or those of an equal graph: networks from different seeds share their code."""
    size = len(recording.steps) + len(recording.parameters) + len(recording.captured)
    # A user's own operation may read a variable, so its rules need not give the same code twice.
    own = {node.op for node in recording.steps} - {*ops.TABLE.values(), INDEX, EQUALS}
    if own or size > MAX_SHARED_NODES:
        return Forms(Plan(recording), asked)
    kept = recent_forms(recording.structure(), asked, get_ident())
    if not kept:
        kept.append(Forms(Plan(recording), asked))
    return kept[0]


@lru_cache(maxsize=8)
def recent_forms(structure: tuple[Any, ...], asked: str, thread: int) -> list[Forms]:
    """A list to keep such forms in. Each thread has its own, or they would wait for one kernel."""
    return []
