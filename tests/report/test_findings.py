"""On generated results, each sentence of the findings agrees with the tables."""

import re

import numpy as np
import pytest
from report.reading import Report
from report.simulated import Run, simulate

SCORE = r"(?:≈ )?[\d,.]+ ± [\d,.]+ \((?:n=\d+|\d+ of \d+)\)"
COLUMNS = {"real images": "At equal images", "generator updates": "At equal updates", "training time": "At equal time"}


def generated(seed):
    random, runs = np.random.default_rng(seed), []
    for name in "abc":
        level, pace, d_steps = random.uniform(20, 200), random.uniform(5, 15), int(random.choice([1, 2]))
        for run in range(5):
            scores = level / np.arange(1, 7) * random.lognormal(0, 0.08, 6)
            scores[3] = np.nan if random.random() < 0.05 else scores[3]
            runs.append(Run(name, run, tuple(scores), pace, settings={"d_steps": d_steps}))
    return runs


@pytest.mark.parametrize("seed", range(4))
def test_every_claim_and_number_is_in_a_table(seed):
    report = Report(simulate("r", generated(seed)))
    table = report.tables["budgets-fid-mnist"]
    (finding,) = (item for item in report.items if item.notes)
    claims = [text for text in (finding.text, *finding.notes) if "At equal" in text]
    assert len(claims) > 1
    for text in claims:
        index = table.header.index(COLUMNS[re.search(f"At equal ({'|'.join(COLUMNS)})", text)[1]])
        cells = {row[0].text: row[index] for row in table.cells}
        assert set(re.findall(SCORE, text)) <= {cell.text for cell in cells.values()}
        leader, score = re.search(rf"(\w) (?:wins|ranks first), with (?:FID )?({SCORE})", text).groups()
        assert cells[leader].text == score
        assert re.findall(r"(\w) wins", text) == [name for name, cell in cells.items() if cell.bold]
    titles = {
        COLUMNS[work]: name for name, work in re.findall(rf"(\w) wins at equal ({'|'.join(COLUMNS)})", finding.title)
    }
    bold = {table.header[index]: row[0].text for row in table.cells for index, cell in enumerate(row) if cell.bold}
    assert titles.items() <= bold.items()
    assert ("At equal images" in bold) != finding.title.startswith("No clear winner")
    times = {row[0].text: row[2].numbers for row in report.tables["time-to-target-fid-mnist"].cells}
    reached = {name: own for name, own in times.items() if own[""] is not None}
    assert reached
    firsts = [a for a in reached if all(reached[a][""] <= own["after"] for b, own in reached.items() if a != b)]
    for name, seconds in re.findall(r"the first to reach .*? is (\w) .*? within (\S+) s", report.findings):
        assert ([name], times[name][""]) == (firsts, pytest.approx(float(seconds), abs=0.05))
