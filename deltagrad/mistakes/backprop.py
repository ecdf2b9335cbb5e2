"""One backward pass that can make any of the mistakes, and is right when it makes none.

It is the lectures' algorithm, with a switch at each place where a `Variant` can differ. Each unit
has an error (t − o at an output, Σ δ_k w_jk at a hidden unit), and its δ is f′(z) times that. The
units are taken last first, and each is updated as soon as its δ is known, so that a variant can
send δ back through the new weights.
"""

from dataclasses import replace
from math import fsum

from deltagrad.lesson.formula_table import formulas_of, sigmoid_slope_at_output
from deltagrad.mistakes.variants import RIGHT, Only, OutputRule, Part, Quantity, Variant, WrongSlope
from nn import lecture
from nn.lecture import ACTIVATIONS, Numbers, Pass, PlainNetwork, Unit, activation_of, forward


class NotApplicable(ArithmeticError):
    """This mistake cannot be made, or would crash, on this network."""


def backpropagate(
    variant: Variant, network: PlainNetwork, x: list[float], t: Numbers, loss: str, rate: float = 0
) -> tuple[Numbers, PlainNetwork]:
    """The δ terms and the updated network. Raises ArithmeticError if the variant cannot apply."""
    state = mistaken_forward(variant, network, x)
    error, delta = _at_outputs(variant, network, state, t, loss)
    downstream = network.downstream()
    updated: dict[int, Unit] = {}
    links = network.units  # the weights that δ is sent back through
    if variant.transposed_backward:
        links = _transposed(network, first_layer=False).units
    if variant.updated_weights:
        links = updated

    def layer(j: int) -> Part:
        return Part.OUTPUT if j in t else Part.HIDDEN

    def step(j: int, kind: Part) -> float:
        """Rightly, R δ_j."""
        part = layer(j) & kind
        sent = error if part in variant.updated_by_error else delta
        return sent[j] if part in variant.no_rate else rate * sent[j]

    for j, unit in reversed(network.units.items()):
        if j not in t:
            terms = []
            for k in _sources(variant, network, downstream[j], j):
                sent = error[k] if layer(k) in variant.sends_error else delta[k]
                terms.append(sent if variant.no_weights else sent * links[k].w[j])
            error[j] = variant.hidden_factor * fsum(terms)
            delta[j] = _delta(variant.hidden_slope, unit, state, j, error[j])
        factor = variant.weight_factor * step(j, Part.WEIGHTS)
        w = {i: unit.w[i] + factor * state.o[j if variant.own_output else i] for i in unit.w}
        threshold = unit.threshold - variant.threshold_factor * step(j, Part.THRESHOLDS)
        updated[j] = Unit(w, threshold, unit.activation)

    changes = {j: updated[j].threshold - unit.threshold for j, unit in network.units.items()}
    for j, unit in network.units.items():
        if layer(j) in variant.pooled:
            pool = [changes[k] for k in changes if updated[k].w.keys() == unit.w.keys()]
            change = fsum(pool) / (len(pool) if variant.pooled_by_mean else 1)
            updated[j] = replace(updated[j], threshold=unit.threshold + change)
    return delta, replace(network, units={j: updated[j] for j in network.units})


def mistaken_forward(variant: Variant, network: PlainNetwork, x: list[float]) -> Pass:
    """The forward pass of someone who backpropagates in this way."""
    if variant.transposed_forward:
        network = _transposed(network, first_layer=True)
    if (sign := variant.threshold_sign) != 1:
        units = {j: Unit(u.w, sign * u.threshold, u.activation) for j, u in network.units.items()}
        network = replace(network, units=units)
    state = forward(network, x, {})
    # Problems keep clear of kinks, but a mistake can land on one, where rounding picks the side.
    slopes = variant.hidden_slope, variant.output_slope
    by_net = any(slope and slope.fed_with is Quantity.NET for slope in slopes)
    if _near_kink(network, state.net if by_net else state.z, 1e-9) and variant != RIGHT:
        raise NotApplicable
    return state


def is_well_conditioned(network: PlainNetwork, x: list[float], max_z: float) -> bool:
    """Is every unit clear of kinks, where two slopes are right, and of saturation past `max_z`?"""
    z = forward(network, x, {}).z
    return not _near_kink(network, z, 1e-3) and all(abs(z[j]) < max_z for j in network.units)


def _near_kink(network: PlainNetwork, z: Numbers, margin: float) -> bool:
    return any(abs(z[j]) < margin and activation_of(network.units[j]).kinked for j in z)


def _at_outputs(
    variant: Variant, network: PlainNetwork, state: Pass, t: Numbers, loss: str
) -> tuple[Numbers, Numbers]:
    """The outputs' errors and δ terms."""
    if loss == "sum_of_squares" and variant.output_rule is OutputRule.SQUARED_ERROR:
        # Only the 2 is missing, which can happen with any output and beside any other mistake.
        loss, variant = "squared_error", replace(variant, output_rule=None)
    factor = variant.output_factor * (2 if loss == "sum_of_squares" else 1)
    error = {k: factor * (t[k] - state.o[k]) for k in t}
    o, rule, slope = state.o, variant.output_rule, variant.output_slope
    if rule and (slope or not activation_of(network.units[network.outputs[0]]).natural_loss):
        raise NotApplicable
    if slope:
        downhill = {k: lecture.minus_dE_do(o[k], t[k], loss) for k in t}
        delta = {k: _delta(slope, network.units[k], state, k, downhill[k]) for k in t}
    elif rule is OutputRule.DIFFERENCE:
        delta = {k: t[k] - o[k] for k in t}
    elif rule is OutputRule.SIGMOID_RULE:
        delta = {k: (t[k] - o[k]) * sigmoid_slope_at_output(o[k]) for k in t}
    else:
        delta = lecture.output_deltas(network, state, t, rule or loss)
    return error, {k: variant.output_factor * d for k, d in delta.items()}


def _sources(variant: Variant, network: PlainNetwork, downstream: list[int], j: int) -> list[int]:
    """The units from which unit j takes its error."""
    if variant.only_downstream is None:
        return downstream
    if variant.only_downstream is Only.OPPOSITE:
        place = list(network.units[downstream[0]].w).index(j)
        if place >= len(downstream):
            raise NotApplicable
        return [downstream[place]]
    return downstream[:1] if variant.only_downstream is Only.FIRST else downstream[-1:]


def _delta(wrong: WrongSlope | None, unit: Unit, state: Pass, j: int, error: float) -> float:
    """Unit j's δ from its error: rightly, f′(z) times the error."""
    if wrong is None:
        return unit.activation.slope(state.z[j]) * error
    if activation_of(unit).is_softmax and not wrong.suits_softmax:
        raise NotApplicable
    if wrong.activation:
        unit = Unit(unit.w, unit.threshold, ACTIVATIONS[wrong.activation])
    slope = unit.activation.f if wrong.function == "value" else unit.activation.slope
    if wrong.function == "formula":
        slope = formulas_of(activation_of(unit)).slope_from_output or slope
    if wrong.is_fed_the_error:
        sign = 1 if wrong.fed_with is Quantity.ERROR else -1
        return slope(sign * error) * (error if wrong.times_error else sign)
    fed = {Quantity.NET: state.net, Quantity.Z: state.z, Quantity.OUTPUT: state.o}[wrong.fed_with]
    return slope(fed[j]) * error


def _transposed(network: PlainNetwork, first_layer: bool) -> PlainNetwork:
    """With w_kj for w_jk in each layer. All must be square, or the student's code would crash."""
    units, downstream = dict(network.units), network.downstream()
    for k, unit in network.units.items():
        senders = list(unit.w)
        if senders[0] in network.inputs and not first_layer:
            continue
        receivers = downstream[senders[0]]
        is_dense = all(list(network.units[r].w) == senders for r in receivers)
        if len(senders) != len(receivers) or not is_dense:
            raise NotApplicable
        own = senders[receivers.index(k)]
        units[k] = replace(unit, w={j: network.units[r].w[own] for j, r in zip(senders, receivers)})
    return replace(network, units=units)
