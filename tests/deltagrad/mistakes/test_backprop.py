"""The grader has a backward pass of its own, to make mistakes in. Without one, it must be right."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deltagrad.mistakes import RIGHT, backpropagate
from nn.lecture import updated, work
from nn.strategies import cases


@pytest.mark.slow
@given(cases(), st.sampled_from([0.1, 0.5, 1.0]))
def test_the_graders_right_answer_is_the_closed_forms(case, rate):
    working = work(case.net, case.x, case.t, case.loss)
    example = working.example
    delta, after = backpropagate(RIGHT, example.network, example.x, example.t, case.loss, rate)
    assert delta == pytest.approx(working.delta, rel=1e-12, abs=1e-300)
    assert after == updated(example.network, working.state, working.delta, rate)
