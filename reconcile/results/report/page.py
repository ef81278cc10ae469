"""Fills the report's template."""

import re
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from reconcile.results.pairs import Question
from reconcile.results.report import charts
from reconcile.results.report.figures import check_chart, law_chart, threshold_charts, trace_charts
from reconcile.results.report.logos import stack
from reconcile.results.report.species_figure import ROW, branch_rows
from reconcile.results.report.trust import findings
from reconcile.results.survey import Survey
from reconcile.results.tables import with_interval, writing

REPORT = "report.html"
_FAMILY_COLUMNS = {  # each one's heading and decimals; rates are in the user's units, so have none fixed
    "family": ("Family", ""),
    "genes": ("Genes", 0),
    "species": ("Species", 0),
    "duplications": ("Duplications", 1),
    "losses": ("Losses", 1),
    "duplication_rate": ("Dup. rate", ""),
    "loss_rate": ("Loss rate", ""),
    "tree_support": ("Support", 2),
    "origin": ("Origin", ""),
    "status": ("Status", ""),
    "reason": ("Reason", ""),
}


def write_report(survey: Survey, summary: dict[str, Any]) -> None:
    store = survey.store
    environment = Environment(
        loader=PackageLoader("reconcile.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,.0f}".format, percent="{:.1%}".format, number=_number, prose=_prose)
    orthologs, paralogs = (survey.pairs.ranking(Question(paralogs)) for paralogs in (False, True))
    clock = np.array([(draw.clock_weight, draw.clock_shape**-0.5) for draw in store.global_draws])
    page = environment.get_template("report.html").render(
        summary=summary,
        settings=store.settings,
        study_file=yaml.safe_dump(
            store.settings.model_dump(mode="json", exclude_none=True), sort_keys=False, allow_unicode=True
        ),
        species=len(store.species.tips),
        genes=sum(row["genes"] for row in survey.rows if row["status"] != "skipped"),
        substitution=summary["substitution"],
        stack=stack,
        findings=findings(summary),
        branches=branch_rows(store.species, survey.branches().columns()),
        row_height=ROW,
        plot=charts,
        thresholds=threshold_charts(orthologs, paralogs, store.settings.fdr),
        clock=with_interval("value", clock),
        laws=[law_chart(*law) for law in summary["family_law"].items() if len(law[1]["multiplier"]) > 1],
        checks=[check_chart(check) for check in summary["checks"] if check["labels"]],
        exp=np.exp,
        traces=trace_charts(store.trace),
        family_columns=list(_FAMILY_COLUMNS.values()),
        families=[[_rounded(row.get(name, "")) for name in _FAMILY_COLUMNS] for row in survey.rows],
    )
    with writing(store.folder / REPORT) as stream:
        stream.write(page)


def _prose(message: str) -> Markup:
    """A message as text, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def _number(value: float) -> str:
    return "" if value != value else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _rounded(value: Any) -> Any:
    return float(f"{value:.5g}") if isinstance(value, float) else value
