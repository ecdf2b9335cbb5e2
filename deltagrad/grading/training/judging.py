"""Judge one training step: choose the loss that it follows, and find what is wrong with it.

The first loss whose gradient is found on the way to every update is taken to be the one meant. Then
the updates themselves are judged. If there is no such loss, the nearest is used to find the line.
"""

from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import chain, combinations

import numpy as np

from deltagrad.grading.training import doubts, frozen, momentum, optimiser, scales, terms
from deltagrad.grading.training.blame import Fault, find_fault, first_delta, line_of_shape
from deltagrad.grading.training.descent import Descent, Objection
from deltagrad.grading.training.explanations import explained
from deltagrad.grading.training.gradients import BackwardPass
from deltagrad.grading.training.losses import (
    Loss,
    given_deltas,
    losses_with_held_targets,
    own_losses,
    usual_losses,
)
from deltagrad.grading.training.matching import ROUGH, TOLERANCE, Comparison, compare
from deltagrad.grading.training.step import Parameter, TrainingStep
from deltagrad.recording import rules
from deltagrad.recording.tape import TIES, CallSite, Mask

# What is asked of a step whose gradients are right. The first objection stands.
UPDATE_CHECKS = (
    optimiser.not_stored,
    optimiser.assigned,
    momentum.not_cleared,
    momentum.borrowed_memory,
    momentum.borrowed_gradient,
    momentum.wrong_correction,
    scales.unequal_scales,
    optimiser.not_downhill,
    terms.wrong_penalty,
    terms.missing_term,
    momentum.never_kept,
    momentum.wrong_power,
    terms.other_loss,
    optimiser.unseen_parameter,
    optimiser.never_read,
    frozen.unused_gradient,
    frozen.partly_trained,
    frozen.drifting,
    frozen.stray_update,
    frozen.unused_parameter,
)


class Outcome(Enum):
    RIGHT = "right"
    WRONG = "wrong"
    UNDECIDED = "undecided"
    NOTHING = "nothing"  # this step shows nothing, but another may


@dataclass
class Judgement:
    """What one step showed."""

    outcome: Outcome
    step: TrainingStep
    loss: Loss | None = None
    reason: str = ""
    site: CallSite | None = None
    mistake: str = "unknown"
    wrong: list[Parameter] = field(default_factory=list)
    flat: list[Parameter] = field(default_factory=list)  # their true gradient is 0
    notes: list[str] = field(default_factory=list)
    own: list[Loss] = field(default_factory=list)
    fault: Fault | None = None
    backward: BackwardPass | None = None
    gradient_sites: set[CallSite] = field(default_factory=set)  # where the gradients were found

    @property
    def is_decided(self) -> bool:
        return self.outcome in (Outcome.RIGHT, Outcome.WRONG)

    @property
    def knows_loss(self) -> bool:
        return any(loss.is_named for loss in self.own)

    @property
    def shows_gradients(self) -> bool:
        """Was any true gradient found? Then this is surely a step of training."""
        return self.has_right_update or bool(self.backward and self.backward.matched)

    @property
    def has_right_update(self) -> bool:
        """Was a parameter's own gradient found on the way to its update?"""
        is_all_wrong = self.backward and len(self.wrong) == len(self.step.parameters)
        return bool(self.loss) and not is_all_wrong

    def objecting(self, objection: Objection) -> "Judgement":
        """This judgement, with that objection to the update."""
        return replace(
            self,
            outcome=Outcome.WRONG if objection.mistake else Outcome.UNDECIDED,
            mistake=objection.mistake or "unknown",
            reason=objection.reason,
            site=objection.site,
            wrong=objection.parameters,
        )


@dataclass(eq=False)
class Attempt:
    """A step's updates, compared with the gradient of one loss."""

    loss: Loss
    comparisons: list[Comparison]
    wrong: list[Parameter]

    @property
    def may_be_ascent(self) -> bool:
        """Is it one; or, for a figure that is not called a loss, does an optimiser hide that?"""
        if self.loss.is_own and not self.loss.is_named:
            return all(m.scale >= 0 or not m.is_change for c in self.comparisons for m in c.last)
        return all(m.is_change and m.scale >= 0 for c in self.comparisons for m in c.last)

    @property
    def flat(self) -> list[Parameter]:
        """Those whose true gradient is 0."""
        return [c.parameter for c in self.comparisons if c.is_flat]

    @property
    def right(self) -> list[Parameter]:
        """Those that follow a gradient that is not 0."""
        return [c.parameter for c in self.comparisons if c.parameter not in self.wrong + self.flat]

    @property
    def merit(self) -> tuple[int, ...]:
        """How many weights are right. Among equals, a slope is more often left out than added."""
        weights = sum(p.use.rule not in (rules.ADD, rules.SUBTRACT) for p in self.right)
        plain = sum(c.is_plain for c in self.comparisons if c.parameter in self.right)
        return weights, bool(weights) and "entropy" not in self.loss.name, plain


class StepJudge:
    """Judges one step. `judgement()` gives the result."""

    def __init__(self, step: TrainingStep) -> None:
        self.step, self.own = step, own_losses(step)
        self.blank = Judgement(Outcome.NOTHING, step, own=self.own)

    def judgement(self) -> Judgement:
        step = self.step
        if objection := _broadcast(step) or doubts.gap_in_tape(step):
            return self.blank.objecting(objection)
        if not step.shuffle():
            reason = "its update is not finite, whatever the weights"
            return self.blank.objecting(Objection(None, reason))
        if (step.memory[:, step.new] == step.memory[:, step.old]).all():
            return replace(self.blank, reason="its updates change nothing")
        judgement = self._by_one_loss()
        if judgement.outcome is Outcome.WRONG and self._follows_two_losses(judgement):
            reason = "its parameters follow two different losses, as two networks' may"
            return self.blank.objecting(Objection(None, reason))
        return judgement

    def _follows_two_losses(self, judgement: Judgement) -> bool:
        """Is each parameter right for one of two losses, which the program never adds up?"""
        step, loss = self.step, judgement.loss
        if loss and loss.is_added_here and judgement.mistake == "scale":
            return True  # it gives their gradients weights of its own
        uses = step.tape.mask(*(use.out for use in step.uses)) & step.needed
        losses = [x for x in self.own if x.is_single and not x.is_added_here]
        losses += usual_losses(step)
        reach = {x: (x.forward(step) & uses).tobytes() for x in losses}
        named = [x for x in losses if x.is_named and not step.tape.is_read[x.outputs].any()]
        if len(named) == 1 and named[0].forward(step)[step.old].all():
            return False
        # Two usual losses of the same outputs are only two readings of one δ.
        pairs = [(a, b) for a, b in combinations(losses, 2) if reach[a] != reach[b] or b.is_own]
        attempts = {x: self._attempt(x, TOLERANCE) for x in set(chain(*pairs))}
        right = {x: set(a.right) if a else set() for x, a in attempts.items()}
        everything = set(step.parameters)
        return any(
            right[a] | right[b] == everything and everything not in (right[a], right[b])
            for a, b in pairs
        )

    def _by_one_loss(self) -> Judgement:
        step, attempts = self.step, self._attempts()
        if attempts and attempts[-1].wrong and step.has_decisions:
            attempts = self._attempts_with_frozen_kinks()
        if attempts and not attempts[-1].wrong:
            judgement = self._judge_updates(attempts[-1])
            if judgement.outcome is not Outcome.RIGHT:
                judgement = self._right_with_frozen_kinks() or judgement
            # An array that is left over counts as a loss only if all is well with it.
            if judgement.outcome is Outcome.RIGHT or not attempts[-1].loss.is_left_over:
                return judgement
        return self._judge_mismatch([a for a in attempts if not a.loss.is_left_over])

    def _right_with_frozen_kinks(self) -> Judgement | None:
        """A term may only look wrong because it comes from a branch, as a home-made `sign` does."""
        if self.step.frozen or not self.step.has_decisions:
            return None
        attempts = self._attempts_with_frozen_kinks()
        fits = attempts and not attempts[-1].wrong
        if fits and (judgement := self._judge_updates(attempts[-1])).outcome is Outcome.RIGHT:
            return judgement
        self.step.shuffle()
        return None

    def _attempts_with_frozen_kinks(self) -> list[Attempt]:
        """A replay cannot take the program's branches anew, so hold every kink as they are held."""
        for tie in reversed(range(len(TIES) if self.step.tape.has_ties() else 1)):
            attempts = self._attempts() if self.step.shuffle(True, tie) else []
            if attempts and not attempts[-1].wrong:
                break
        return attempts

    def _attempts(self) -> list[Attempt]:
        """Each loss in turn, up to the first that all the updates go down."""
        attempts = []
        left_over = [loss for loss in self.own if loss.is_left_over]
        figures = [loss for loss in self.own if not loss.is_left_over]
        for loss in chain(figures, usual_losses(self.step), left_over):
            if attempt := self._attempt(loss, TOLERANCE):
                attempts.append(attempt)
                # A figure that is made larger may be a likelihood, so the usual losses have a say.
                if not (attempt.wrong or attempt.may_be_ascent or loss.is_left_over):
                    return attempts
        attempts.reverse()  # the best comes last, and among equals that is the one tried first
        return sorted(attempts, key=lambda a: (not a.wrong, a.loss.is_named, not a.loss.is_own))

    def _attempt(self, loss: Loss, tolerance: float) -> Attempt | None:
        step, gradients = self.step, loss.gradients(self.step)
        if not np.isfinite(gradients[:, step.old]).all() or not gradients[:, step.old].any():
            return None
        comparisons = [compare(step, p, gradients, tolerance) for p in step.parameters]
        # Between the gradients and the updates, nothing else of the forward pass may come in.
        if not any(c.is_matched for c in comparisons):
            return Attempt(loss, comparisons, step.parameters)
        forward = loss.forward(step) & step.live & ~step.inputs
        forward |= step.tape.mask(*(use.out for use in step.uses if use.rule is rules.PRODUCT))

        def mixed(some: list[Comparison]) -> Mask:
            found = step.tape.mask(*(m.addresses for c in some for m in c.matches))
            return step.tape.downstream(forward, cut=found) & ~found

        in_any, wrong = mixed(comparisons), []
        for c in comparisons:
            # A gradient of 0 matches any 0 on the way, so nothing may come in after that one.
            is_zero = any(not (match.scale or match.is_change) for match in c.last)
            if not c.is_matched or (mixed([c]) if is_zero else in_any)[c.parameter.new].any():
                wrong.append(c.parameter)
        return Attempt(loss, comparisons, wrong)

    def _judge_updates(self, attempt: Attempt) -> Judgement:
        """All the gradients are right, so see what is done with them."""
        step, comparisons = self.step, attempt.comparisons
        descent = Descent(step, attempt.loss, self.own, [c for c in comparisons if not c.is_flat])
        sites = {m.entry.site for c in comparisons for m in c.matches if not m.is_change}
        descent.gradient_sites = sites
        objection = next(filter(None, (check(descent) for check in UPDATE_CHECKS)), None)
        judgement = Judgement(Outcome.RIGHT, step, attempt.loss, own=self.own, gradient_sites=sites)
        judgement.flat, judgement.notes = attempt.flat, descent.notes + frozen.notes(descent)
        return judgement.objecting(objection) if objection else judgement

    def _judge_mismatch(self, attempts: list[Attempt]) -> Judgement:
        """No loss fits all the updates. Unless there is an excuse, find the line by the nearest."""
        step = self.step
        if objection := self._rough_match(attempts) or self._held_target():
            return self.blank.objecting(objection)
        if not attempts:
            reason = "it computes no loss with a slope, and subtracts no target from an output"
            return replace(self.blank, reason=reason)
        if objection := doubts.excuse_for_mismatch(step):
            return self.blank.objecting(objection)
        nearest, backward = self._nearest(attempts)
        judgement = replace(self.blank, outcome=Outcome.WRONG, loss=nearest.loss)
        if objection := _shared_rows(step, attempts):
            return judgement.objecting(objection)
        judgement.wrong, judgement.flat, judgement.backward = nearest.wrong, nearest.flat, backward
        if fault := find_fault(backward):
            judgement.fault = fault = explained(backward, fault)
            judgement.site, judgement.mistake = fault.site, fault.mistake
        else:
            judgement.site = first_delta(backward, is_partly_right=bool(nearest.right))
        reason = doubts.may_be_meant(backward, fault, self.own)
        if not (reason or self._is_sure_of_loss(attempts, nearest, backward, judgement.mistake)):
            reason = "it computes no loss in the step, and its updates follow no usual one"
        return replace(judgement, outcome=Outcome.UNDECIDED, reason=reason) if reason else judgement

    def _is_sure_of_loss(
        self, attempts: list[Attempt], nearest: Attempt, backward: BackwardPass, mistake: str
    ) -> bool:
        """Can it be ruled out that the program follows a loss which it does not compute?"""
        return (
            any(doubts.is_surely_the_loss(self.step, a.loss, backward) for a in attempts)
            or any(p.use.rule not in (rules.ADD, rules.SUBTRACT) for p in nearest.right)
            or mistake not in ("unknown", "sign")
            or doubts.goes_through_layers(backward, nearest.loss)
            or self._is_wrong_for_any_loss()
        )

    def _nearest(self, attempts: list[Attempt]) -> tuple[Attempt, BackwardPass]:
        """The loss with the most right updates; among equals, with the most right gradients."""
        # The program's own loss stands, unless another explains all that it does and more.
        named = [a for a in attempts if a.loss.is_named and a.right]
        named = [a for a in named if not any(set(a.right) < set(b.right) for b in attempts)]
        most = max(attempt.merit for attempt in named or attempts)
        best = [attempt for attempt in named or attempts if attempt.merit == most]
        if best[0].right:
            best = [attempt for attempt in best if attempt.loss.is_named] or best
        elif any(attempt.loss.is_named for attempt in best):
            best = [attempt for attempt in best if attempt.loss.is_named or not attempt.loss.is_own]
        passes = []
        for attempt in best[::-1][:8]:
            last_first = sorted(attempt.wrong, key=lambda p: -p.use.time)
            results = np.concatenate([parameter.new for parameter in last_first])
            backward = BackwardPass(self.step, attempt.loss.seeds(self.step), results)
            passes.append((attempt, backward))

        def evidence(pair: tuple[Attempt, BackwardPass]) -> tuple[int, bool]:
            loss, backward = pair[0].loss, pair[1]
            # Any difference is the gradient of its own square, and a cross-entropy is no measure.
            is_slight = has_entropy and not loss.is_own and backward.count_layers() < 2
            return 0 if is_slight else backward.count_right(), loss.is_named

        has_entropy = any(a.loss.is_named and a.loss.has_logarithm(self.step) for a in best)
        return max(passes, key=evidence)

    def _rough_match(self, attempts: list[Attempt]) -> Objection | None:
        roughly = (self._attempt(attempt.loss, ROUGH) for attempt in attempts)
        if any(attempt and not attempt.wrong for attempt in roughly):
            reason = "its gradients agree with the true ones to only three or four digits. That "
            return Objection(None, reason + "may be a rounded constant, or a mistake")
        return None

    def _held_target(self) -> Objection | None:
        for loss in losses_with_held_targets(self.step):
            if (attempt := self._attempt(loss, TOLERANCE)) and not attempt.wrong:
                reason = "it treats a target that the network computes as a constant. Q-learning "
                return Objection(None, reason + "means to; elsewhere it is a mistake", loss.site)
        return None

    def _is_wrong_for_any_loss(self) -> bool:
        """To see, take the δ that it uses for the last layer as given."""

        def has_last_layer(attempt: Attempt) -> bool:
            outputs = attempt.loss.outputs
            return any(np.array_equal(p.use.out.ravel(), outputs) for p in attempt.right)

        attempts = (self._attempt(loss, ROUGH) for loss in given_deltas(self.step))
        found = [attempt for attempt in attempts if attempt and has_last_layer(attempt)]
        # The last bias is added after that layer's sums, so it has no gradient here.
        return bool(found) and all(set(attempt.wrong) - set(attempt.flat) for attempt in found)


def _shared_rows(step: TrainingStep, attempts: list[Attempt]) -> Objection | None:
    """A table of gradients that is made as `[[0] * n] * m` gives each row the same numbers."""
    site = step.updates.recorder.repeated_rows
    wrong = min((attempt.wrong for attempt in attempts), key=len)
    for parameter in wrong:
        changes = step.memory[0, parameter.new] - step.memory[0, parameter.old]
        changes = changes.round(12)
        is_dense = changes.all() or not changes.any()  # a softmax's δ terms add up to 0
        if site and is_dense and len(np.unique(changes)) <= len(changes) / 2:
            reason = "This repeats one list, so all the rows are the same row. Make each anew: "
            return Objection("unknown", reason + "`[[0] * n for _ in range(m)]`.", site, wrong)
    return None


def _broadcast(step: TrainingStep) -> Objection | None:
    """An update must not give a parameter more elements than it had."""
    if not step.window.spread:
        return None
    new = step.moved[step.window.spread]
    wrong = [p for p in step.parameters if step.tape.producers[new] in step.tape.producers[p.new]]
    reason = "The update changes the shape of the parameter, by broadcasting. Add its gradient "
    reason += "up over the examples first, so that the two have the same shape."
    return Objection("shape", reason, line_of_shape(step.tape, new), wrong)
