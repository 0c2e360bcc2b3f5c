"""The sentences that describe a funnel. They use no statistics terms."""

from dataclasses import dataclass

import pandas as pd

from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_items, format_percent
from pm4py_casenotion.funnels.main_path import MIN_CONVERTED_CASES
from pm4py_casenotion.funnels.tables import END_OF_CASE, MIN_CASE_COUNT, STEP_SEPARATOR

_MAX_DESCRIBED_LOSSES = 2
_MIN_OPEN_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class FunnelSummary:
    """The fields of a ``Funnel``, with ``goal`` as quoted text."""

    goal: str
    case_count: int
    converted_count: int
    steps: pd.DataFrame
    exits: pd.DataFrame
    drivers: pd.DataFrame
    excluded: pd.DataFrame
    notes: list[str]

    @property
    def has_rates(self) -> bool:
        """Whether there are enough cases to estimate rates."""
        return self.case_count >= MIN_CASE_COUNT

    def describe_conversion(self) -> str:
        """Return how many cases reach the goal."""
        cases = format_count(self.case_count, "case")
        if not self.has_rates:
            return f"The log has {cases}, too few to estimate how often {self.goal} is reached."
        share = format_percent(self.converted_count / self.case_count)
        sentence = f"Of {cases}, {self.converted_count:,} ({share}) reach {self.goal}"
        first, last = self.steps.iloc[0], self.steps.iloc[-1]
        if len(self.steps) > 1 and MIN_CASE_COUNT <= first["cases"] < 0.9 * self.case_count:
            sentence += (
                f"; {first['cases']:,} get as far as '{first['activity']}', and "
                f"{format_percent(last['cases'] / first['cases'])} of those finish"
            )
        return f"{sentence}."

    def describe_losses(self) -> list[str]:
        """Return a sentence for each of the steps that lose the most cases."""
        if not self.has_rates:
            return []
        if self.converted_count < MIN_CONVERTED_CASES and len(self.steps) == 1:
            return [f"Too few cases reach {self.goal} to find the path to it."]
        if len(self.steps) == 1:
            return [f"No step is common to the cases that reach {self.goal}, so it has no funnel."]
        steps = self.steps[(self.steps["lost"] > 0) & (self.steps["cases"] >= MIN_CASE_COUNT)]
        sentences: list[str] = []
        for number, step in steps.nlargest(_MAX_DESCRIBED_LOSSES, "lost").iterrows():
            top_exit = self.exits[self.exits["step"] == number].iloc[0]
            action = f"go to '{top_exit['destination']}'"
            sentences.append(
                f"The {'next ' if sentences else ''}largest drop-out is after "
                f"'{step['activity']}': {step['lost']:,} of {step['cases']:,} cases "
                f"({format_percent(step['loss_rate'])}) never get to "
                f"'{self.steps['activity'].shift(-1)[number]}', and "
                f"{format_percent(top_exit['share'])} of those "
                f"{'stop there' if top_exit['destination'] == END_OF_CASE else action}."
            )
        return sentences

    def describe_drivers(self) -> list[str]:
        """Return a sentence for each driver, or one that says why there is none."""
        if not self.has_rates:
            return []
        if not self.drivers.empty:
            # A driver that acts at no step often just marks the cases of another task.
            drivers = self.drivers.sort_values("step", key=pd.Series.isna, kind="stable")
            return [self._describe_driver(driver) for _, driver in drivers.iterrows()]
        if min(self.converted_count, self.case_count - self.converted_count) < MIN_CASE_COUNT:
            verb = "reach" if self.converted_count < MIN_CASE_COUNT else "miss"
            return [f"Too few cases {verb} {self.goal} to tell what goes with reaching it."]
        return [f"No attribute or earlier activity clearly goes with reaching {self.goal}."]

    def list_findings(self) -> list[str]:
        """Return the conversion, the largest loss and the strongest driver, and then the rest."""
        losses, drivers = self.describe_losses(), self.describe_drivers()
        return [self.describe_conversion(), *losses[:1], *drivers, *losses[1:]]

    def list_notes(self) -> list[str]:
        """Return the limits of the findings."""
        notes = list(self.notes)
        open_count = self.steps["open"].sum()
        if open_count > _MIN_OPEN_SHARE * self.steps["lost"].sum() and self.has_rates:
            notes.append(
                f"The drop-outs include {format_count(open_count, 'case')} that were still active "
                "when the log ended and may yet reach the goal."
            )
        if bypassed_count := self.converted_count - self.steps["cases"].iloc[-1]:
            notes.append(
                f"The last step leaves out {format_count(bypassed_count, 'case')} that reached "
                "the goal without taking all steps in order."
            )
        if not self.excluded.empty:
            notes.append(
                "Not counted as drivers, because they only reflect the outcome or the time: "
                f"{format_items(self.excluded['name'], 6)}."
            )
        if not self.drivers.empty:
            notes.append("A driver goes with the outcome but need not cause it: test a change.")
        return notes

    def __str__(self) -> str:
        sections = ["\n".join(self.list_findings()), self._format_steps()]
        return "\n\n".join(filter(None, [*sections, "\n".join(self.list_notes())]))

    def _describe_driver(self, driver: pd.Series) -> str:
        if driver["kind"] == "activity":
            subject, others = f"Cases with '{driver['name']}'", "comparable cases without it"
            if pd.notna(driver["compared_with"]):
                others = f"those with '{driver['compared_with']}'"
        else:
            subject = f"Cases where {driver['name']} is '{driver['value']}'"
            others = driver["compared_with"]
            others = "the other values" if pd.isna(others) else f"'{others}'"
        sentence = (
            f"{subject} reach {self.goal} {format_percent(driver['rate'])} of the time, against "
            f"{format_percent(driver['rate_otherwise'])} for {others}"
        )
        if pd.notna(driver["step"]) and driver["name"] not in driver["step"].split(STEP_SEPARATOR):
            sentence += f"; the gap is clearest after '{driver['step']}'"
            if abs(driver["step_rate"] - driver["rate"]) > 0.005:
                sentence += (
                    f", where {format_percent(driver['step_rate'])} go on, against "
                    f"{format_percent(driver['step_rate_otherwise'])}"
                )
        return f"{sentence}."

    def _format_steps(self) -> str:
        if not self.has_rates or len(self.steps) == 1:
            return ""
        rows = [("Step", "Cases", "Lost", "Loss rate", "Median time to next")]
        for _, step in self.steps.iloc[:-1].iterrows():
            rate = f"{step['loss_rate']:.0%} ({step['loss_low']:.0%} to {step['loss_high']:.0%})"
            time = step["median_time"]
            rows.append(
                (
                    step["activity"],
                    f"{step['cases']:,}",
                    f"{step['lost']:,}",
                    rate if step["cases"] >= MIN_CASE_COUNT else "too few cases",
                    "" if pd.isna(time) else format_duration(time.total_seconds()),
                )
            )
        last = self.steps.iloc[-1]
        rows.append((last["activity"], f"{last['cases']:,}", "", "", ""))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
            ).rstrip()
            for row in rows
        )
