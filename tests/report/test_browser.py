"""The page, driven in headless Chromium. Any console error or request fails the test."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import saea
from saea.record import Evaluation, Refit
from saea.report import plots
from saea.report.page import Panel, Section, write_page
from tests.report.studies import bracket, of, sphere

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE = 120_000  # ms; every wait ends as soon as it can

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@pytest.fixture
def visit(browser, tmp_path):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 2200}, offline=True), []
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "request",
        lambda one: one.url.startswith(("file:", "data:", "blob:")) or faults.append(one.url),
    )

    def visit(source):
        path = source.report(tmp_path / "report.html") if hasattr(source, "report") else source
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield visit
    page.close()
    assert faults == []


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def pixel(page, x, y, axes=("xaxis", "yaxis")):
    """Where a point of the front's first figure is on the screen."""
    return page.eval_on_selector(
        "#fronts .figure",
        """(figure, [x, y, axes]) => {
            const [h, v] = axes.map((name) => figure._fullLayout[name]);
            const box = figure.getBoundingClientRect();
            return [box.left + h._offset + h.d2p(x), box.top + v._offset + v.d2p(y)];
        }""",
        [x, y, axes],
    )


def on_axis(page, name, value):
    return page.evaluate(
        """([name, value]) => {
            const axis = axes.find((one) => one.column.name === name);
            const { left, top } = canvas.getBoundingClientRect();
            return [left + axis.x, top + axis.y(value)];
        }""",
        [name, value],
    )


def listed(page):
    return [int(text) for text in page.locator("#runs tbody td:first-child").all_inner_texts()]


def assert_all_views_show(page, runs, total):
    expect(page.locator("#filters span")).to_have_text(f"{len(runs)} of {total} runs")
    assert sorted(listed(page)) == sorted(runs.id)
    for ids in page.eval_on_selector_all(
        "#fronts .figure",
        "(all) => all.map((one) => one.data.filter((t) => t.name).flatMap((t) => t.customdata))",
    ):
        assert set(ids) == set(runs.id[runs.status == "ok"])


def test_it_opens_with_answers_and_gives_the_evidence(visit):
    refits = [Refit(20, "mass", 0.9, False), Refit(30, "mass", 0.01, True)]
    result = bracket(refits=refits, counts={"distance_refusals": 321})
    page, table = visit(result), result.evaluations
    answers = page.inner_text("#answers")
    assert f"Recommended design: run {result.pick()['id']}" in answers
    assert f"{table.feasible.sum()} of 58 feasible" in answers
    assert "6 failed" in answers
    assert "Will more budget pay?" in answers
    text = page.inner_text("main")
    assert f"reference point mass = {result.reference['mass']:.6g}, stiffness =" in text
    assert "5\texit code 1: bad element 370\t10, 20, 30, 40, 50" in text
    assert f"stress <= 200\t{(table.stress > 200).sum()}\t" in text
    assert "Failed 1 of 2 checks" in text
    assert "near enough\t321" in text
    assert page.locator(".bars span:first-child").all_inner_texts() == ["thickness"] * 3
    assert page.locator(".figure .main-svg .point").count() > 3 * (table.status == "ok").sum()
    assert_all_views_show(page, table, 60)


def test_brushing_filters_every_view_and_a_click_shows_the_run(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = bracket()
    page, table = visit(result), result.evaluations
    lines = page.evaluate("canvas.toDataURL()")
    drag(page, on_axis(page, "ribs", 3.5), on_axis(page, "ribs", 6.5))
    kept = table[table.ribs.between(4, 6)]
    assert_all_views_show(page, kept, 60)
    assert page.evaluate("canvas.toDataURL()") != lines

    drag(page, pixel(page, 4.2, 4.62e6), pixel(page, 13.4, 2.5e6))
    kept = kept[kept.mass.between(4.2, 13.4) & kept.stiffness.between(2.5e6, 4.62e6)]
    assert_all_views_show(page, kept, 60)
    expect(page.locator(".axis i")).to_have_count(3)
    page.uncheck("input[value=infeasible]")
    assert 0 < kept.feasible.sum() < len(kept)
    assert_all_views_show(page, kept[kept.feasible], 60)
    page.check("input[value=infeasible]")
    page.click("text=Clear all")
    assert_all_views_show(page, table, 60)
    assert page.evaluate("canvas.toDataURL()") == lines

    drag(page, on_axis(page, "alloy", 0.5), on_axis(page, "alloy", 1.5))
    drag(page, on_axis(page, "leak", 1e-18), on_axis(page, "leak", 1e-15))
    assert_all_views_show(
        page, table[(table.alloy == "7075") & table.leak.between(1e-18, 1e-15)], 60
    )
    page.mouse.click(*on_axis(page, "leak", 1e-16))
    assert_all_views_show(page, table[table.alloy == "7075"], 60)
    page.click("#filters >> text=alloy: 7075")

    for ascending in (True, False):
        page.click("#runs th >> text=stiffness")
        assert (
            listed(page)
            == table.sort_values("stiffness", ascending=ascending, kind="stable").id.tolist()
        )
    page.click("#runs tr:has-text('bad element 370') td")
    expect(page.locator("#detail")).to_contain_text("Run 10")
    expect(page.locator("#detail")).to_contain_text("exit code 1: bad element 370")
    expect(page.locator("#detail a")).to_have_text("bracket.runs/0010")
    link = page.eval_on_selector("#detail a", "(link) => link.href")
    assert link == (tmp_path / "bracket.runs" / "0010").as_uri()

    run = table.loc[table.stiffness.idxmax()]
    page.mouse.move(*pixel(page, run.mass, run.stiffness))
    expect(page.locator(".hovertext")).to_contain_text(f"Run {run.id}: on the front")
    page.mouse.click(*pixel(page, run.mass, run.stiffness))
    expect(page.locator("#detail h3")).to_have_text(f"Run {run.id}")
    expect(page.locator("#detail")).to_contain_text(f"stress{run.stress:.7g}")
    run = table.loc[table.stiffness.idxmin()]
    ends = np.array([on_axis(page, name, float(run[name])) for name in ("stiffness", "thickness")])
    page.mouse.click(*(0.8 * ends[0] + 0.2 * ends[1]))
    expect(page.locator("#runs .selected td:first-child")).to_have_text(str(run.id))


@pytest.mark.parametrize(("m", "n"), [(3, 40), (6, 410)])  # in SVG, and in WebGL
def test_a_box_in_a_matrix_brushes_its_own_two_objectives(visit, m, n):
    result, panel = of(np.round(sphere(n, m), 1)), ("xaxis2", f"yaxis{m - 1}")
    page, table = visit(result), result.evaluations
    assert page.locator("#fronts #scene canvas").count() == (m == 3)
    drag(page, pixel(page, 0.45, 0.15, panel), pixel(page, 0.75, 0.35, panel))
    kept = table[table.f2.between(0.45, 0.75) & table[f"f{m}"].between(0.15, 0.35)]
    assert len(kept)
    assert_all_views_show(page, kept, n)


def test_a_click_in_space_shows_the_run_under_the_pointer(visit):
    page = visit(of([(0, 1, 0), (0.5, 0.5, 0.5), (1, 0, 1), (0.2, 0.2, 0.9)]))
    box = page.locator("#fronts #scene").bounding_box()
    page.click("#runs td >> text='1'")
    expect(page.locator("#detail h3")).to_have_text("Run 1")
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    expect(page.locator(".hovertext")).to_contain_text("Run 2")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#detail h3")).to_contain_text("Run 2")


def test_one_objective_is_shown_close_up_against_the_run(visit):
    page = visit(of([(1 + 0.8**i * 100,) for i in range(30)]))
    assert "Recommended design: run 30" in page.inner_text("#answers")
    top = "document.querySelector('#fronts .figure')._fullLayout.yaxis.range[1]"
    assert page.evaluate(top) < 10
    expect(page.locator(".axis.objective span").last).to_contain_text(
        "\N{GREATER-THAN OR EQUAL TO}"
    )
    x, y = on_axis(page, "f1", 101)
    drag(page, (x, y - 4), on_axis(page, "f1", 3))  # past the end takes in what is cut off
    expect(page.locator("#filters span")).to_have_text("18 of 30 runs")
    page.uncheck("#close-up input")
    expect(page.locator(".axis.objective span").last).to_have_text("101")
    page.wait_for_function(f"{top} > 101")


def test_an_empty_front_shows_the_nearest_misses(visit):
    result = bracket(limit=20)
    text = visit(result).inner_text("main")
    assert f"Nothing is feasible. Nearest miss: run {result.nearest_misses.id.iloc[0]}" in text
    assert "None of these is feasible" in text
    assert "ecommended" not in text


def test_a_study_with_nothing_finished(visit):
    page = visit(bracket(3, pending=3))
    assert "No run has finished yet" in page.inner_text("#answers")
    assert listed(page) == [1, 2, 3]


def test_five_thousand_runs(visit):
    F = np.random.default_rng(0).random((5000, 2))
    page = visit(of(F))
    drag(page, on_axis(page, "x", -50), on_axis(page, "x", 2500))
    [[_, edge]] = page.evaluate("[...state.brushes.values()]")
    assert edge == pytest.approx(2500, abs=25)
    F = F[: int(edge) + 1]
    expect(page.locator("#filters span")).to_have_text(f"{len(F):,} of 5,000 runs")
    page.click("#runs th >> text=f2")
    first = listed(page)
    page.eval_on_selector("#runs", "(table) => table.scrollTop = table.scrollHeight")
    expect(page.locator("#runs tbody tr")).to_have_count(2 * len(first))
    assert listed(page) == (np.argsort(F[:, 1])[: 2 * len(first)] + 1).tolist()


def test_markup_shows_as_text(visit):
    def markup(word):
        return f"</script><u>{word}</u><img src=x onerror=alert(1)>&amp;%{{x}}$y$"

    a, b, v, option, note, reason = map(markup, ["a", "b", "v", "option", "note", "reason"])
    variables = {v: saea.Real(0, 1), "__proto__": saea.Choice([option, "plain"])}
    problem = saea.Problem(variables, {a: "min", b: "max"}, [f"`{a}` <= 0.8"])
    runs = [
        Evaluation(
            i, {v: x, "__proto__": option}, {a: x, b: x**0.5, note: [note]}, "ok", note, folder=note
        )
        for i, x in enumerate(np.linspace(0, 1, 15).tolist())
    ]
    runs.append(
        Evaluation(15, {v: 0.5, "__proto__": "plain"}, {a: np.nan}, "failed", reason=reason)
    )
    page = visit(saea.Result(problem, runs, name=markup("name"), stopped=note))
    assert page.title() == page.inner_text("h1") == markup("name")
    assert page.text_content("#fronts .xtitle").replace(" ", "") == f"{a} (min)".replace(" ", "")
    assert page.text_content(".axis b") == a
    assert all(text in page.inner_text("#detail") for text in (a, b, v, option, note))
    assert reason in page.inner_text("section:has(h2:text('Failed runs'))")
    page.mouse.move(*pixel(page, 0.5, 0.5**0.5))
    expect(page.locator(".hovertext")).to_contain_text(f"{a} (min): 0.5")
    assert page.locator("u, img, main [style*=underline]").count() == 0


def curve_traces(page):
    """Those of the first figure of curves: x and y by name."""
    traces = page.eval_on_selector("#curves .figure", "(figure) => figure.data")
    return {trace["name"]: (trace["x"], trace["y"]) for trace in traces}


def test_the_curves_follow_the_selection(visit):
    f = [1.0, 10.0, 100.0, 1000.0]
    gains = [[8.0, 4.0, 2.0, 1.0], [4096.0, 64.0, 1.0, 2**-6], [4096.0, 64.0, 0.0, -1.0]]
    rows = [{"f": f, "gain": gain} for gain in gains] + [{}]
    seen = {"seen": {"f": [1, 100], "gain": [4000, 2**-6]}}
    misfit = {"rms(interp(seen.f, f, gain) - seen.gain)": "min"}
    page = visit(of(rows, misfit, ["min(gain[f > 50]) >= 0"], seen))
    scales = "(figure) => [figure.layout.xaxis.type, figure.layout.yaxis.type]"
    assert page.inner_text("#curves h3") == "Curves of run 2"
    assert curve_traces(page) == {
        "Run 2": (f, gains[1]),
        "seen.gain": ([1, 100], [4000, 2**-6]),
        "min(gain[f &gt; 50]) &gt;= 0": ([100, 1000, None], [0, 0, None]),
    }

    page.click("#runs tbody tr:has(td:first-child:text-is('3'))")
    expect(page.locator("#curves h3")).to_have_text("Curves of run 3")
    traces = curve_traces(page)
    assert (traces["Run 3"], traces["Run 2, recommended"]) == ((f, gains[2]), (f, gains[1]))
    assert page.eval_on_selector("#curves .figure", scales) == ["log", "linear"]

    page.click("#runs tbody tr:has(td:first-child:text-is('4'))")
    expect(page.locator("#curves h3")).to_have_text("Run 4 has no curves.")
    assert curve_traces(page) == {}


def test_markup_in_the_names_of_curves_shows_as_text(visit):
    y, seen = "<img src=x onerror=alert(1)>", "</script><b>%{x}$a$"
    misfit = {"misfit": saea.Objective("min", expression=f"rms(`{y}` - `{seen}`)")}
    page = visit(of([{y: [1.0, 2.0]}], misfit, data={seen: [2, 3]}))
    assert page.locator("#curves .ytitle").first.text_content() == y
    assert seen in page.locator("#curves .legendtext").all_text_contents()
    assert page.locator("#curves :is(img, b)").count() == 0


def test_a_page_from_plain_tables(visit, tmp_path):
    name, F = "<u>method</u>", sphere(9, 2)
    panels = [
        Panel(plots.convergence({name: ([1, 2], F), "other": ([1, 2], F / 2)}, name), across=2),
        Panel(plots.fronts({name: F}, ["f1", "f2"], reference=F), across=2),
        Panel(pd.DataFrame({name: [name], "gap": [0.123456]})),
    ]
    page = visit(write_page(tmp_path / "page.html", "Comparison", [Section(name, panels)]))
    assert page.locator(".legendtext").all_text_contents() == [
        name,
        "other",
        "reference front",
        name,
    ]
    assert page.locator("td").all_inner_texts() == [name, "0.1235"]
    assert (
        page.locator(".modebar-btn[data-title*=Share], .modebar-btn[data-title*=Cloud]").count()
        == 0
    )
