"""Whether a run can be trusted, and what to do where it cannot."""

from typing import Any, Literal, NamedTuple

_MANY = 0.1  # of the families


class Finding(NamedTuple):
    grade: Literal["bad", "doubt", "good"]
    claim: str
    remedy: str = ""


def findings(summary: dict[str, Any]) -> list[Finding]:
    """The gravest first."""
    counts, diagnostics = summary["families"], summary["diagnostics"]
    longer = f"Set `effort: {4 * summary['settings']['effort']:g}` and run again, which extends this run."
    found = [
        Finding("good", f"The chains agree on the genome's parameters, after {diagnostics['rounds']} rounds.")
        if diagnostics["converged"]
        else Finding("bad", f"The genome's parameters have not converged: {diagnostics['reason']}.", longer)
    ]
    analysed = counts["converged"] + counts["unconverged"]
    if counts["unconverged"]:
        found.append(
            Finding(
                "bad" if counts["unconverged"] > _MANY * analysed else "doubt",
                f"{counts['unconverged']:,} of {analysed:,} families did not converge. Each of their calls "
                "takes the lower of the chains' probabilities, and their trees and counts are uncertain.",
                f"`reconcile orthologs --cautious` leaves them out. Or: {longer}",
            )
        )
    else:
        found.append(Finding("good", f"Every one of the {analysed:,} analysed families converged."))
    if counts["skipped"]:
        found.append(
            Finding(
                "doubt",
                f"{counts['skipped']:,} of {analysed + counts['skipped']:,} families were skipped, and have "
                "no calls.",
                "The table of families gives each one's reason. Mend them, and run with a new output folder.",
            )
        )
    found += [
        Finding("doubt", warning) for warning in summary["warnings"] if not warning.startswith("Skipped ")
    ]
    failed = [Finding("doubt", check["message"]) for check in summary["checks"] if not check["passed"]]
    found += failed or [Finding("good", "Families simulated from the fitted model look like these.")]
    return sorted(found, key=lambda finding: finding.grade)
