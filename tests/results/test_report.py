import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from reconcile import Results
from reconcile.results.report.trust import findings
from reconcile.results.spread import Spread


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_names_add_no_markup_and_nothing_is_fetched(folder, hostile_folder):
    plain, hostile = (Page((own / "report.html").read_text("utf-8")) for own in (folder, hostile_folder))
    assert [tag for tag, _ in hostile.tags] == [tag for tag, _ in plain.tags]
    assert set(Results(hostile_folder).store.species.names) <= set(hostile.texts)
    links = [found[key] for _, found in plain.tags for key in ("src", "href") if key in found]
    assert {link[:1] for link in links} == {"#", "d"}  # its own sections, and `data:`
    assert {link[1:] for link in links if link[0] == "#"} <= {found.get("id") for _, found in plain.tags}
    assert not re.search(r"\bnan\b", str(plain.tags))


def test_the_report_can_be_written_again(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "report.html").unlink()
    assert Results(copy).report().read_bytes() == (folder / "report.html").read_bytes()


@pytest.mark.parametrize(
    ("change", "grade", "remedy"),
    [
        ({}, "good", ""),
        ({"families": {"converged": 99, "unconverged": 1, "skipped": 0}}, "doubt", "--cautious"),
        ({"families": {"converged": 5, "unconverged": 5, "skipped": 0}}, "bad", "effort: 4"),
        ({"families": {"converged": 5, "unconverged": 0, "skipped": 1}}, "doubt", "reason"),
        ({"diagnostics": {"converged": False, "reason": "loss_rate drifts"}}, "bad", "effort: 4"),
    ],
)
def test_the_verdict_is_the_gravest_finding(folder, change, grade, remedy):
    summary = json.loads((folder / "summary.json").read_text())
    summary |= {"families": {"converged": 9, "unconverged": 0, "skipped": 0}, "warnings": [], "checks": []}
    first = findings(summary | change)[0]
    assert first.grade == grade
    assert remedy in first.remedy


def test_shrinkage_is_that_of_the_normal_model():
    random, spread = np.random.default_rng(0), Spread()
    # A prior of variance 1 and data of variance 3 leave a posterior mean of a quarter of the datum.
    for datum in random.normal(0, 2, 4000):
        spread.add(random.normal(datum / 4, 0.75**0.5, 200))
    assert spread.describe()["shrinkage"] == pytest.approx(0.75, abs=0.02)
    assert spread.describe()["sd"] == pytest.approx(1, abs=0.02)


@pytest.mark.validation
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_fills_the_table_with_no_console_message(hostile_folder, tmp_path):
    flags = ["--headless", "--no-sandbox", "--enable-logging=stderr", "--host-resolver-rules=MAP * ~NOTFOUND"]
    page = (hostile_folder / "report.html").as_uri()
    done = subprocess.run(
        ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", page],
        capture_output=True,
        encoding="utf-8",
        check=True,
        timeout=120,
    )
    assert ":CONSOLE" not in done.stderr
    assert set(Results(hostile_folder).store.names) <= set(Page(done.stdout).texts)
