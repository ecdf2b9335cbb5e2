"""Which known mistake lies behind a sheet's wrong figures, if chance can be ruled out.

There are about a hundred variants of mistakes, so one of them often fits a lone slip. A variant is
named only if it explains every wrong figure, no other mistake does as well, and slips would seldom
land as close to its figures as the student did. That chance is estimated for each slip as the
distance from the variant's figure over the distance from the right one. The limits below give the
rates in docs/measurements/accuracy.md: measure them again after any change.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import prod

from deltagrad.sheets.figures import Answers, Figure
from deltagrad.sheets.key import AnswerKey, MistakenSheet

MAX_CHANCE = 0.02  # that slips gave the figures, for a common mistake to be named
MAX_RARE_CHANCE = 0.002  # for a rare mistake, and for calling a figure wrong that could be right
EXTRA_SLIP_CHANCE = 0.01  # of each slip after the first

Cause = tuple[MistakenSheet | None, list[Figure]]
"""The mistake that was made, and the figures that show it even though they could be right."""


@dataclass
class Evidence:
    """A student's answers, as evidence of a known mistake."""

    key: AnswerKey
    answers: Answers

    def in_digits(self) -> Cause | None:
        """A mistake, however small, that the answers match to too many digits for luck."""
        right, answers = self.key.right, self.answers.items()
        if all(abs(a.number - right[f]) <= 2 * a.last_digit + 1e-9 for f, a in answers):
            return None
        widths = {f: high - low for f, (low, high) in self.key.intervals.items()}
        luck = prod(a.last_digit / max(widths[f], a.last_digit) for f, a in answers)
        found = [
            sheet
            for sheet in self.key.mistaken_sheets
            if all(answer.agrees(sheet.figures[f]) for f, answer in answers)
        ]
        if luck > MAX_RARE_CHANCE or not found:
            return None
        differing = [f for f, answer in answers if not answer.agrees(right[f])]
        first = [f for f in differing if f.kind == differing[0].kind]  # the rest may follow
        return next(iter(self._if_one_mistake(found)), None), first

    def in_wrong_figures(self, wrong: Mapping[Figure, float], right: Collection[Figure]) -> Cause:
        """The one mistake that explains it all. `wrong` says how far out each wrong figure is."""
        key, answers = self.key, self.answers
        stages = {key.stages[f] for f in wrong}
        # A student may come back to the right figures later, but not beside or before the mistake.
        early = [f for f in answers if f not in right or key.stages[f] <= max(stages)]
        fitting = self._fitting(wrong, answers) or self._fitting(wrong, early)
        slips = self._group_by_slip(wrong)
        for sheet in self._if_one_mistake(fitting):
            miss = {f: abs(answer.number - sheet.figures[f]) for f, answer in answers.items()}
            closeness = {f: (2 * miss[f] + answers[f].last_digit) / wrong[f] for f in wrong}
            chance = prod(min(1.0, *(closeness[f] for f in slip)) for slip in slips)
            chance *= EXTRA_SLIP_CHANCE ** (len(slips) - 1)
            if chance <= (MAX_RARE_CHANCE if sheet.variant.is_rare else MAX_CHANCE):
                # Beside a wrong figure, one that is nearer to the mistake than to the key shows it.
                return sheet, [
                    f
                    for f, answer in answers.items()
                    if key.stages[f] in stages
                    and not answer.agrees(key.right[f])
                    and miss[f] < abs(answer.number - key.right[f]) - 1e-9
                ]
        return None, []

    def _fitting(self, wrong: Collection[Figure], among: Collection[Figure]) -> list[MistakenSheet]:
        """The mistakes that change every wrong figure, and could give the answers `among` these."""
        return [
            sheet
            for sheet in self.key.mistaken_sheets
            if all(abs(sheet.figures[f] - self.key.right[f]) > 1e-9 for f in wrong)
            and all(self._could_give(sheet.figures[f], f) for f in among)
        ]

    def _could_give(self, number: float, f: Figure) -> bool:
        """Could the answer be this number, with three decimals carried? Large ones stray more."""
        answer, right, (low, high) = self.answers[f], self.key.right[f], self.key.intervals[f]
        start = self.key.baseline[f]
        larger = abs(number - start) / (abs(right - start) or 1.0)
        slack = max(high - right, right - low, 0.0005) * min(max(larger, 1.0), 5.0)
        return abs(answer.number - number) <= slack + answer.rounded_to / 2

    def _if_one_mistake(self, sheets: list[MistakenSheet]) -> list[MistakenSheet]:
        """The sheets, if all are variants of one mistake once the unlikely ones are dropped."""
        answers = self.answers

        def miss(sheet: MistakenSheet) -> float:  # in last digits
            return max(abs(a.number - sheet.figures[f]) / a.last_digit for f, a in answers.items())

        def gives_way(a: MistakenSheet, b: MistakenSheet) -> bool:
            if all(abs(a.figures[f] - b.figures[f]) < 1e-9 for f in answers):
                return a.variant.fallback and not b.variant.fallback  # it is b by another name
            return a.variant.is_rare and not b.variant.is_rare and miss(a) > 2 * miss(b) + 1

        sheets = [a for a in sheets if not any(gives_way(a, b) for b in sheets)]
        return sheets if len({sheet.variant.name for sheet in sheets}) == 1 else []

    def _group_by_slip(self, wrong: Collection[Figure]) -> list[list[Figure]]:
        """The wrong figures in groups, each of which one slip in a blank figure might explain."""
        network = self.key.network
        # For each figure, the blank ones that it is worked from, back as far as the nearest answers
        blanks: dict[Figure, set[Figure]] = {}
        for f in self.key.stages:
            unseen = [s for s in f.sources(network) if s in blanks and s not in self.answers]
            blanks[f] = set(unseen).union(*(blanks[s] for s in unseen))
            if network.softmax and f.kind == "o" and f.unit in network.outputs:
                blanks[f].add(Figure("softmax"))  # one wrong z changes every output
        groups: list[list[Figure]] = []
        for f in wrong:
            joined = [group for group in groups if any(blanks[f] & blanks[g] for g in group)]
            groups = [group for group in groups if group not in joined]
            groups.append([f, *(g for group in joined for g in group)])
        return groups
