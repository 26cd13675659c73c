import base64
import html
import json
import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

import sigssm
from sigssm.cli.main import main
from sigssm.report import fit_results
from sigssm.ssm import modules

ODD_NAMES = ["<b>", "$x$", "=1+1", "</script><img src=x onerror=alert(1)>", "$\\bad{$", "遺伝子"]

# Types in the gene table's search box and sorts by a column, as a reader would.
READER = """<script>
const box = [...document.querySelectorAll(".table")].find((each) => each.querySelector("th").textContent === "gene");
const rows = () => [...box.querySelectorAll("tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent));
const search = (text) => {
  Object.assign(box.querySelector("input"), { value: text }).dispatchEvent(new Event("input"));
  return rows();
};
const seen = { found: ["<B>", "gene19", "flat", "no such gene"].map(search) };
search("");
[...box.querySelectorAll("th")].find((title) => title.textContent === "weight").click();
seen.sorted = rows();
onload = () => {
  seen.images = [...document.images].map((image) => image.naturalWidth);
  document.title = JSON.stringify(seen);
  console.log("finished");
};
</script>"""  # noqa: E501


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the results of one fit, whose input is gone."""
    data = sigssm.simulate(30, 2, missing=0.05)[0]
    values = data.values * np.where(np.arange(30) < len(ODD_NAMES), 3, 1)[:, None]
    values[-1] = 1
    genes = [*ODD_NAMES, *data.genes[len(ODD_NAMES) : -1], "flat"]
    with chdir(folder := tmp_path_factory.mktemp("report")):
        data.replace(values=values, genes=genes).write("in.tsv")
        Path("sets.gmt").write_text("<i>set\t\t" + "\t".join(genes[:12]) + "\n", "utf-8")
        Path("about.tsv").write_text("gene\trole\ngene19\tchaperone\n<b>\t<u>\n")
        options = "-k 1-3 --restarts 4 --gene-sets sets.gmt --annotations about.tsv --figures svg"
        done = CliRunner().invoke(main, f"fit in.tsv -o out {options}", catch_exceptions=False)
        assert done.exit_code == 0, done.output
    (folder / "in.tsv").unlink()
    return folder


def test_the_page_explains_the_fit_and_needs_no_other_file(folder):
    page = (folder / "out.report.html").read_text("utf-8")
    for words in ("flat (constant)", "2 modules", "4 restarts", "untested", "seed 0", "-k 1-3"):
        assert words in page
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', page))
    names = "modules profiles psi module_network psi_by_k network density hubs motifs enrichment"
    saved = {path.stem for path in (folder / "out.figures").iterdir()}
    assert saved == {*names.split(), "selection", "residuals"}


def test_names_stay_text(folder):
    page = (folder / "out.report.html").read_text("utf-8")
    assert not re.search("<b>|<i>|<u>|<img src=x", page)
    figures = map(base64.b64decode, re.findall(r"svg\+xml;base64,(.*?)\"", page))
    labels = {text for each in figures for text in ElementTree.fromstring(each).itertext()}
    assert {"<b>", "$x$", "=1+1"} <= labels
    assert "\n'=1+1\t" in (folder / "out.genes.tsv").read_text("utf-8")


def test_saved_results_give_the_same_page(folder, command):
    for name in ("out.model.npz", "out.results.npz", "out.log"):
        shutil.copy(folder / name, name)
    command("report", "out")
    assert Path("out.report.html").read_bytes() == (folder / "out.report.html").read_bytes()


def test_the_first_format_still_opens_and_damage_is_named(command):
    assert "There is no out.results.npz" in command("report", "out", status=2)
    samples = Path(__file__).parents[1] / "samples"
    shutil.copy(samples / "results_v1.npz", "out.results.npz")
    assert "out.model.npz" in command("report", "out", status=2)
    results = fit_results.load("out.results.npz")
    assert results.data.values.shape == (5, 8)
    assert results.tables["selection"]["chosen"].tolist() == [False, True]
    Path("out.results.npz").write_text("nothing")
    assert "damaged" in command("report", "out", status=2)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_searches_and_sorts_without_errors(folder, tmp_path):
    page = tmp_path / "page.html"
    page.write_text((folder / "out.report.html").read_text("utf-8") + READER, "utf-8")
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    flags += " --disable-component-update --no-first-run --enable-logging=stderr"
    browser = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}/profile", page.as_uri()]
    done = subprocess.run(browser, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert re.findall('CONSOLE.*?"(.*?)"', done.stderr) == ["finished"]
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))
    (bold,), (described,), (flat,), nothing = seen["found"]
    assert (bold[0], bold[-1], described[-1], nothing) == ("<b>", "<u>", "chaperone", [])
    assert "constant" in flat
    weights = [float(row[4]) for row in seen["sorted"]]
    assert len(weights) == 15
    assert weights == sorted(weights)
    assert len(seen["images"]) == 12
    assert all(seen["images"])


@pytest.mark.parametrize("times", [range(8), [0, 2, 4, 6, 8, 18, 24, 32, 48, 72]])
def test_noise_is_seldom_given_a_period(times):
    courses = np.random.default_rng(0).normal(size=(len(times), 2000))
    periods = modules._periods(np.array(times, float), courses - courses.mean(axis=0))
    assert np.isfinite(periods).mean() < 0.05
