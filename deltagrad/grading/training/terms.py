"""Check that the gradient has every term of the program's own loss, such as its penalty."""

import re
from dataclasses import replace

import numpy as np

from deltagrad.grading.training.blame import find_fault
from deltagrad.grading.training.descent import Descent, Objection
from deltagrad.grading.training.gradients import BackwardPass, in_proportion
from deltagrad.grading.training.losses import USUAL, Loss, terms_of
from deltagrad.grading.training.matching import ROUGH, Comparison, fit
from deltagrad.recording.tape import CallSite


def wrong_penalty(descent: Descent) -> Objection | None:
    """A pull towards 0 is a choice, unless the loss has a penalty. Then the two must agree."""
    for comparison in descent.comparisons:
        if reason := _penalty_mismatch(descent, comparison):
            return Objection(
                "penalty", reason, _penalty_line(descent, comparison), [comparison.parameter]
            )
    return None


def _penalty_mismatch(descent: Descent, comparison: Comparison) -> str | None:
    step, parameter = descent.step, comparison.parameter
    fits = [m if m.is_change else comparison.gradient_before(m) for m in comparison.last]
    fits = [match for match in fits if abs(match.decay) < 0.5]
    pull = max((match.penalty for match in fits), key=abs, default=0)  # beyond the gradient
    covers = [(site, mask[step.origins[parameter.old]]) for site, mask in step.updates.penalties]
    sites = [site for site, covered in covers if covered.any()]
    is_in_gradient = any(match.penalty for match in comparison.by_statement[1:])
    spared = ~np.any([covered for _, covered in covers], 0)
    if covers and is_in_gradient and any(m.penalty > 0 and spared[m.elements].any() for m in fits):
        line = covers[0][0].line
        return f"This penalises numbers in {parameter.name} that the penalty of line {line} spares."
    if not sites:
        if pull > 0:
            descent.notes.append(f"{parameter.name} is also pulled towards 0 (weight decay).")
        return "The penalty has the wrong sign: it makes the weights grow." if pull < 0 else None
    is_followed = any(e.site in sites for e in step.tape.within(descent.forward))
    agrees = pull == 0 if is_followed else pull > 0
    is_decoupled = comparison.decays and not comparison.last[0].is_change  # as in AdamW
    is_unmeasured = comparison.has_decay_term and not pull and sites[0] not in step.tape.by_site
    if agrees or is_decoupled or is_unmeasured:
        return None
    words = f"The loss has a penalty on {parameter.name} (line {sites[0].line}), but "
    if pull > 0 or comparison.has_decay_term:
        return words + "its term here has the wrong size or sign."
    return words + "the gradient has no term for it."


def _penalty_line(descent: Descent, comparison: Comparison) -> CallSite:
    """Where a parameter's gradient gets a wrong penalty, or else where it is computed."""
    return descent.own_term(comparison.parameter) or comparison.by_statement[:2][-1].entry.site


def missing_term(descent: Descent) -> Objection | None:
    """A loss that is followed must not be a mere part of one that the program computes."""
    step, tape, old = descent.step, descent.step.tape, descent.step.old
    followed = descent.loss.gradients(step)[:, old]
    used = tape.downstream(tape.mask(*(u.out for u in step.uses if step.needed[u.out].any())))
    for loss in descent.own:
        if loss is descent.loss or loss.is_added_here or not loss.is_named:
            continue
        terms = terms_of(step, loss)
        if len(terms) < 2:
            continue
        parts = [tape.backward(step.memory, seeds, step.live)[:, old] for _, seeds in terms]
        for (site, seeds), part in zip(terms, parts):
            rest = np.sum([other for other in parts if other is not part], 0)
            weights = fit(rest, followed, step.memory[:, old], 0.0, ROUGH / 100)
            is_penalty = not used[seeds.any(0)].any()  # that has its own check
            if part.any() and weights and weights[0] and not is_penalty:
                affected = tape.mask(old[part.any(0)])
                missed = [c for c in descent.comparisons if affected[c.parameter.old].any()]
                reason = f"The loss also has the term of line {site.line}, "
                reason += "and the gradient has nothing for it."
                where = _where_term_belongs(descent, loss, missed)
                return Objection("missing-term", reason, where, [c.parameter for c in missed])
    return None


def _where_term_belongs(descent: Descent, loss: Loss, missed: list[Comparison]) -> CallSite:
    results = np.concatenate([c.parameter.new for c in missed[::-1]])
    fault = find_fault(BackwardPass(descent.step, loss.seeds(descent.step), results))
    return fault.site if fault else _penalty_line(descent, missed[-1])


def other_loss(descent: Descent) -> Objection | None:
    """What the program calls its loss may be another of the usual ones, and nothing else."""
    step, loss = descent.step, descent.loss
    called_so = [x for x in descent.own if x.is_named and re.search("(?i)loss|cost", x.called)]
    if loss.is_own:
        called_so = [x for x in called_so if not descent.forward[x.outputs].all()]  # as a term
        if loss.is_named or loss.is_added_here or loss.has_logarithm(step) or not called_so:
            return None
        reason = f"it follows the gradient of line {loss.site.line}'s figure, and not of its loss"
        return Objection(None, reason, called_so[0].site)
    last = max(step.parameters, key=lambda p: p.use.time).use.out.ravel()
    last = last[loss.forward(step)[last]]  # a step may take only some of the loss's examples
    for own in descent.own:
        is_loss = own in called_so or (own.has_logarithm(step) and not own.is_added_here)
        if not (is_loss and own.forward(step)[last].all()):
            continue
        theirs = own.gradients(step)[:, last]
        # A cross-entropy is seldom printed but as the loss, and then an extra slope is a slip.
        names = [name for name in USUAL if "entropy" not in name or "entropy" in loss.name]
        usual = (replace(loss, name=name).gradients(step)[:, last] for name in names)
        is_linear = not np.ptp(theirs, 0).any()
        if is_linear or any(in_proportion(theirs.T, other.T) for other in usual):
            continue
        line = own.site.line
        # Several figures would get their weights from our adding them up.
        is_plain = np.ndim(loss.weights) == 0 and len(own.outputs) == 1
        if is_plain and in_proportion(loss.gradients(step)[:, last] * (theirs != 0), theirs):
            reason = f"The loss of line {line} weights its terms, and this gradient does not."
            return Objection("missing-term", reason, loss.site, step.parameters)
        reason = f"it follows the gradient of the {loss.name}, and not of its loss in line {line}"
        return Objection(None, reason, loss.site)
    return None
