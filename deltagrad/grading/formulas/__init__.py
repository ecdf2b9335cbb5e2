"""Check a formula that a student typed: parse it, give its symbols numbers, and ask the engine.

`tokens` and `parser` turn the text into a `tree`. `lecture` judges the lectures'
formulas: `symbols` says what each letter means, `network` gives the letters numbers, and
`formula_mistakes` names what is off. `derivative` judges any derivative. Both use `compare_values`.
"""

from deltagrad.grading.formulas.derivative import check_derivative
from deltagrad.grading.formulas.lecture import check_formula
