"""Stop a call of the user's code that does not finish. Use this through `guarded` and `watched`.

A watchdog thread samples the call at every tick, as a profiler does. Each sample adds up its
processor time, waiting and memory. Python cannot kill a thread, so past a limit it escalates:

1. It throws `Stop` into the code. That ends nearly all, and lets `finally` blocks tidy up.
2. If a bare `except:` swallows that, it throws `_StopByTracing`, which starts a trace function
   that raises `Stop` on every line, and so on the line of the `except:` too.
3. Neither reaches code that is blocked in a wait, so it wakes the main thread with a signal.

A browser has no threads. There the trace function runs from the start, and takes the samples too.
"""

import dis
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import takewhile
from types import FrameType
from typing import Any

from autograd.usercode import is_users

if sys.platform in ("linux", "darwin"):
    import resource

Stack = list[tuple[FrameType, int]]  # each frame with the line that it was on, outermost first

MAX_SECONDS = 2.5  # of the processor's time, so that a busy machine fails nobody
MAX_IDLE_SECONDS = 5.0  # of waiting, with next to no computing
MAX_BYTES = 2**28
TICK = 0.05
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])  # `while True: pass` starts no new line
_EXTRA_DEPTH = 30  # calls, for `_StopByTracing` to run in if the code has used up the stack


class Stop(BaseException):
    """Thrown into the user's code. Not an Exception, or most `except` clauses would catch it."""


class GuardedCall:
    """One call of the user's code, made by our frame `base`, and what has been seen of it."""

    def __init__(self, base: FrameType, max_seconds: float | None, max_bytes: float | None) -> None:
        self.base: FrameType | None = base
        self.max_seconds, self.max_bytes = max_seconds or MAX_SECONDS, max_bytes or MAX_BYTES
        self.stacks: list[Stack] = []  # one for each sample
        self.seconds = self.waited = self.slept = 0.0
        self._clock = self._memory = 0.0
        self.stopped = ""  # once it is to be stopped: what it was still doing
        self.interrupted = False  # by a real Ctrl-C
        self.next_sample = time.monotonic() + TICK
        self.ticks_overdue = self.extra_depth = 0

    def stack(self, top: FrameType | None) -> Stack:
        """The frames of this call, up to `top`."""
        frames = traceback.walk_stack(top) if top else ()
        return list(takewhile(lambda entry: entry[0] is not self.base, frames))[::-1]

    def sample(self, top: FrameType | None, clock: float) -> None:
        """Look at the running code, given its thread's time. Past a limit, set `stopped`."""
        stack, memory = self.stack(top), _peak_memory()
        # Loading a large library takes seconds, and is no fault of the code that asks for it.
        inner = takewhile(lambda frame: not is_users(frame), (f for f, _ in reversed(stack)))
        if not self.stacks or any("importlib._bootstrap" in f.f_code.co_filename for f in inner):
            self._clock, self._memory = clock, memory
        else:
            self.waited += TICK
        self.seconds += clock - self._clock
        self._clock = clock
        self.stacks.append(users_frames(stack))
        if memory - self._memory > self.max_bytes:
            self.stopped = "taking more and more memory"
        elif self.seconds > self.max_seconds:
            self.stopped = "running"
        elif self.waited > MAX_IDLE_SECONDS and self.seconds < self.waited / 50:
            self.stopped = "waiting"

    def stop(self, doing: str) -> None:
        """Stop the call at once, from inside it."""
        self.stopped, self.stacks = doing, [users_frames(self.stack(sys._getframe()))]
        raise Stop


class _ThreadState(threading.local):
    calls: list[GuardedCall] | None = None  # innermost last; None while no watchdog runs
    by_tracing = False  # there are no threads, so a trace function takes the samples


THIS_THREAD = _ThreadState()


def allow_seconds(seconds: float) -> None:
    """Give the call that is running so much processor time from now on, and no more."""
    if THIS_THREAD.calls:
        call = THIS_THREAD.calls[-1]
        call.max_seconds = call.seconds + seconds


def users_frames(stack: Stack) -> Stack:
    """Those of the frames that are in the user's code."""
    return [(frame, line) for frame, line in stack if line and is_users(frame)]


def _peak_memory() -> float:
    """In bytes. No file is read: each read would give the code another turn to double a list."""
    if sys.platform in ("linux", "darwin"):
        unit = 1024 if sys.platform == "linux" else 1
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return 0


@contextmanager
def watching() -> Iterator[None]:
    """Watch the calls that this thread puts in `THIS_THREAD.calls`."""
    calls: list[GuardedCall] = []
    done, earlier = threading.Event(), signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    dog = threading.Thread(target=_watch, args=(threading.get_ident(), calls, done), daemon=True)
    with ExitStack() as undo:
        undo.callback(vars(THIS_THREAD).clear)
        THIS_THREAD.calls = calls
        if is_main and (callable(earlier) or earlier is signal.SIG_IGN):  # as in a background job
            signal.signal(signal.SIGINT, partial(_on_interrupt, calls, earlier))
            undo.callback(signal.signal, signal.SIGINT, earlier)
        try:
            dog.start()
            undo.callback(dog.join)
            undo.callback(done.set)
        except RuntimeError:
            THIS_THREAD.by_tracing = True
        yield


def _on_interrupt(calls: list[GuardedCall], earlier: Any, *details: Any) -> None:
    if earlier is signal.SIG_IGN or (calls and calls[-1].stopped):
        return  # if it is the watchdog's own signal, running this has let its throw arrive
    try:
        earlier(*details)
    except KeyboardInterrupt:
        for call in calls:  # remembered, in case a bare `except:` swallows it
            call.interrupted = True
        raise


def _watch(thread: int, calls: list[GuardedCall], done: threading.Event) -> None:
    import ctypes  # a browser never gets here

    clock: Any = time.process_time
    if sys.platform == "linux":
        clock = partial(time.clock_gettime, time.pthread_getcpuclockid(thread))
    throw = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(thread))
    while not done.wait(TICK):
        for call in calls[-1:]:  # a slice, as the other thread may empty the list at any time
            if not (call.stopped or call.interrupted):
                call.sample(sys._current_frames().get(thread), clock())
            if call.stopped or call.interrupted:
                call.ticks_overdue += 1
            # Act at ticks 1, 2, 4, 8 and so on: a throw can knock out the last one's tracer.
            if (ticks := call.ticks_overdue).bit_count() != 1:
                continue
            error = ctypes.py_object(_StopByTracing if ticks > 2 else Stop)
            # The call may end at any moment, so each step first makes sure that it has not.
            if ticks > 2 and call in calls:
                call.extra_depth += _EXTRA_DEPTH
                sys.setrecursionlimit(sys.getrecursionlimit() + _EXTRA_DEPTH)
            if call in calls:
                throw(error)
            is_ours = getattr(signal.getsignal(signal.SIGINT), "func", None) is _on_interrupt
            if ticks > 4 and is_ours and thread == threading.main_thread().ident and call in calls:
                if sys.platform == "win32":
                    signal.raise_signal(signal.SIGINT)
                else:
                    signal.pthread_kill(thread, signal.SIGINT)


class _StopByTracing(Stop):
    """Only a thread itself can turn its tracing on, and an exception is built in its target."""

    def __init__(self, *_: object) -> None:
        if THIS_THREAD.calls:
            Tracer(THIS_THREAD.calls[-1]).start(sys._getframe())


class Tracer:
    """The trace function that raises Stop on every line of a stopped call."""

    raised = False  # set here, since a throw can cut `__init__` short

    def __init__(self, call: GuardedCall) -> None:
        self.call = call

    def start(self, top: FrameType) -> None:
        """Trace the call's frames, those that exist and those to come."""
        for frame, _ in self.call.stack(top):
            frame.f_trace = self._enter(frame)
        sys.settrace(self._enter)

    def _enter(self, frame: FrameType, *_: Any) -> Any:
        if not is_users(frame):
            return None
        frame.f_trace_opcodes = _JUMP_TO_ITSELF in frame.f_code.co_code
        return Tracer(self.call)

    def __call__(self, frame: FrameType, event: str, _: Any) -> Any:
        call = self.call
        if THIS_THREAD.by_tracing and not call.stopped and time.monotonic() > call.next_sample:
            call.next_sample = time.monotonic() + TICK
            call.sample(frame, time.monotonic())
        if (call.stopped or call.interrupted) and event in ("line", "opcode"):
            self.raised = True
            del self  # or the traceback would keep it alive, and `__del__` would come too late
            raise Stop
        return self

    def __del__(self) -> None:
        # Python drops a tracer that raises, and turns tracing off. This turns it on again.
        if self.raised and self.call in (THIS_THREAD.calls or ()):
            frame = sys._getframe(1)
            frame.f_trace = self._enter(frame)
            sys.settrace(Tracer(self.call)._enter)
