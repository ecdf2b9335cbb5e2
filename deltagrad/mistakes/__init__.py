"""The known mistakes of backpropagation, shared by the graders and the sheets.

`catalogue` lists them, each with its name, hint and variants. A `Variant` (see `variants`) says
exactly what is computed wrongly, `backprop` computes it, and `search` finds the variants that
give a student's numbers.
"""

from deltagrad.mistakes.backprop import backpropagate, is_well_conditioned, mistaken_forward
from deltagrad.mistakes.catalogue import IN_DELTAS, IN_STEPS, MISTAKES, ONLY_IN_CODE, hint
from deltagrad.mistakes.search import fewest_mistakes
from deltagrad.mistakes.variants import RIGHT, Variant, combine
