"""The page, driven in headless Chromium. Any console error or request fails the test."""

import csv
import math
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import saea
from saea.benchmark import compare
from saea.record import Evaluation, Refit
from saea.report import plots
from saea.report.page import Panel, Section, write_page
from tests.report.studies import amplifier, bracket, of, sphere
from tests.rig import until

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
    pages, faults = [], []

    def visit(source, phone=False, height=2200, prepare=None):
        path = source.report(tmp_path / "report.html") if hasattr(source, "report") else source
        viewport = {"width": 390, "height": 800} if phone else {"width": 1280, "height": height}
        page = browser.new_page(viewport=viewport, has_touch=phone, is_mobile=phone, offline=True)
        pages.append(page)
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        local = ("file:", "data:", "blob:")
        page.on("request", lambda one: one.url.startswith(local) or faults.append(one.url))
        if prepare:
            prepare(page)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield visit
    for page in pages:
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


def limits(page):
    return dict(page.evaluate("[...state.limits].map(([column, range]) => [column.name, range])"))


def type_limit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def picked(result, where):
    try:
        return result.pick(where=where)["id"]
    except saea.SaeaError:
        return None


def assert_it_recommends_as_pick_does(page, result, names, n=40):
    """Under random limits, which lie exactly on runs' values."""
    rng, table = np.random.default_rng(0), result.evaluations
    cases = [{}]
    for _ in range(n):
        some = rng.choice(names, rng.integers(1, 3), replace=False).tolist()
        ends = {name: sorted(rng.choice(table[name].dropna(), 4).tolist())[::3] for name in some}
        cases.append(ends)
    found = page.evaluate(
        """(cases) => cases.map((ends) => {
            const limited = runs.columns.filter(({ name }) => name in ends);
            state.limits = new Map(limited.map((column) => [column, ends[column.name]]));
            const id = runs.ids[recommend()] ?? null;
            state.limits.clear();
            return id;
        })""",
        cases,
    )
    wheres = [[f"{a!r} <= {name} <= {b!r}" for name, (a, b) in ends.items()] for ends in cases]
    assert found == [picked(result, where) for where in wheres]
    assert len(set(found)) > 3


def in_space(page, run):
    """Where a run is on the screen in the 3-D view."""
    return page.evaluate(
        """(id) => {
            const figure = $("#fronts .figure:last-of-type");
            const trace = figure.data.find((one) => one.customdata.includes(id));
            return onScreen(figure, trace, trace.customdata.indexOf(id));
        }""",
        run,
    )


def swipe(page, start, by):
    session = page.context.new_cdp_session(page)
    for i, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        point = {"x": start[0] + by[0] * i / 5, "y": start[1] + by[1] * i / 5}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_timeout(200)  # a finger that rests before it lifts does not fling
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def at_rest(page, read):
    """What `read` gives once it no longer changes from one frame to the next."""
    before = None
    while (now := read()) != before:
        before = now
        page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    return now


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

    for ascending in (False, True):  # it is maximised, so the best comes first
        page.click("#runs th >> text=stiffness")
        order = {"by": ["feasible", "stiffness"], "ascending": [False, ascending], "kind": "stable"}
        assert listed(page) == table.sort_values(**order).id.tolist()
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
    assert_it_recommends_as_pick_does(page, result, ["x", "f1", "f2", "f3"])  # with many ties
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
    page.mouse.click(*in_space(page, 4))  # before the label has caught up
    expect(page.locator("#detail h3")).to_contain_text("Run 4")
    expect(page.locator(".hovertext")).to_contain_text("Run 4")


def test_one_objective_is_shown_close_up_against_the_run(visit):
    page = visit(of([(1 + 0.8**i * 100,) for i in range(30)], None, ["f1 <= 200"]))
    assert "Recommended design: run 30" in page.inner_text("#answers")
    assert not re.findall("front|dominated|trade-off", page.inner_text("main"), re.IGNORECASE)
    top = "document.querySelector('#fronts .figure')._fullLayout.yaxis.range[1]"
    assert page.evaluate(top) < 10
    expect(page.locator(".axis.objective span").last).to_contain_text(
        "\N{GREATER-THAN OR EQUAL TO}"
    )
    x, y = on_axis(page, "f1", 101)
    drag(page, (x, y - 4), on_axis(page, "f1", 3))  # past the end takes in what is cut off
    expect(page.locator("#filters span")).to_have_text("18 of 30 runs")
    drag(page, (x, y - 4), (x, y - 30))  # wholly past the end
    assert limits(page)["f1"] == [pytest.approx(page.evaluate(top), rel=0.02), math.inf]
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
    [[_, edge]] = page.evaluate("[...state.limits.values()]")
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
    assert option in page.locator("#limits option").all_text_contents()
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
    headings = page.locator("#runs th").all_inner_texts()
    assert "min(gain[f > 50])" in headings and "gain" not in headings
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


def test_typed_limits_move_the_recommendation_and_outlast_a_link(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = bracket()
    page, table = visit(result), result.evaluations
    assert_it_recommends_as_pick_does(page, result, ["mass", "stiffness", "ribs", "leak", "stress"])
    type_limit(page, "mass up to", "11.5")
    page.click("#limits summary")
    type_limit(page, "leak from", "2e-19")
    page.get_by_label("alloy", exact=True).select_option("7075")
    best = result.pick(where=["mass <= 11.5", "leak >= 2e-19", "alloy == '7075'"])
    kept = table[(table.mass <= 11.5) & (table.leak >= 2e-19) & (table.alloy == "7075")]
    assert_all_views_show(page, kept, 60)
    assert best["id"] != result.pick()["id"]
    assert page.inner_text(".verdict h2") == f"Recommended design: run {best['id']}"
    assert page.inner_text(".verdict [data-column=mass]") == f"{best['mass']:.4g}"
    assert page.inner_text("#detail h3") == f"Run {best['id']}, recommended"
    diamonds = "$('#fronts .figure').data.filter((t) => t.marker.symbol == 'diamond' && t.x.length)"
    assert page.evaluate(f"{diamonds}.flatMap((t) => t.customdata)") == [best["id"]]

    type_limit(page, "mass from", "12")
    assert page.inner_text(".verdict h2") == "No feasible run meets the limits"
    type_limit(page, "mass from", "")
    page.uncheck("input[value=failed]")
    page.click("#runs th >> text=ribs")
    page.click("#runs tbody tr:last-child td")
    before = [page.inner_text(part) for part in ("#explorer", "#answers")]
    (tmp_path / page.inner_text("#detail a")).mkdir(parents=True)
    page.click("#detail a")
    page.wait_for_url(re.compile("bracket.runs"))
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    assert [page.inner_text(part) for part in ("#explorer", "#answers")] == before
    assert page.get_by_label("mass up to").input_value() == "11.5"
    assert not page.is_checked("input[value=failed]")

    page.click("text=Clear all")
    assert page.inner_text(".verdict h2") == f"Recommended design: run {result.pick()['id']}"
    assert page.get_by_label("mass up to").input_value() == ""
    start = pixel(page, 10, 4.5e6)
    drag(page, start, (start[0] + 3, pixel(page, 10, 3e6)[1]))  # straight down
    assert limits(page) == {"stiffness": pytest.approx([3e6, 4.5e6], rel=0.005)}
    view = "$('#fronts .figure')._fullLayout.xaxis.range"
    seen, below = page.evaluate(view), page.locator("#fronts .xtick").first.bounding_box()["y"] + 5
    drag(page, (pixel(page, 5, 0)[0], below), (pixel(page, 15, 0)[0], below))  # along the axis
    assert limits(page)["mass"] == pytest.approx([5, 15], abs=0.03)
    assert len(limits(page)) == 2 and page.evaluate(view) == seen


def test_the_recommendation_allows_for_noise_and_the_region_of_interest(visit):
    rng = np.random.default_rng(0)
    x = rng.random(70)
    noisy = np.column_stack([x, np.sqrt(x), np.sin(6 * x)]) + rng.normal(0, 0.04, (70, 3))
    objectives = {"a": saea.Objective("min", worst=0.6), "b": saea.Objective("max", expression="y")}
    records = [
        Evaluation(i, {"x": float(x[i])}, dict(zip("ayc", row, strict=True)), "ok")
        for i, row in enumerate(noisy.tolist())
    ]
    result = saea.Result(saea.Problem({"x": saea.Real(0, 1)}, objectives, ["c <= 0.8"]), records)
    assert len(result.smoothed) == 3
    assert_it_recommends_as_pick_does(visit(result), result, ["a", "b", "c", "x", "y"], n=150)


def test_cases_fidelities_and_yields(visit):
    result = amplifier()
    page, best = visit(result), result.pick()
    names = ["gain", "power", "bias", "damping", "current", "yield_predicted", "fast.heat"]
    assert_it_recommends_as_pick_does(page, result, names, n=60)
    assert "measured, but for the predicted yield" in page.inner_text(".verdict")
    assert "predicted yield" in page.inner_text("#detail")
    assert page.inner_text("#detail h3") == f"Design {best['id']}, recommended"
    drawn = "$('#fronts .figure').data.filter((t) => t.name.startsWith('best as drawn'))"
    nominal = {result.records[row].id for row in result.nominal_front_rows}
    hollow = page.evaluate(f"{drawn}.flatMap((t) => t.customdata)")
    assert hollow and set(hollow) == nominal - set(result.front.id)

    own = result.runs[result.runs.id == best["id"]].set_index(["case", "fidelity"])
    lines = [line.split("\t") for line in page.locator("#solver tbody tr").all_inner_texts()]
    assert [line[0] for line in lines] == ["fast, fine", "slow, fine", "slow, coarse"]
    assert [line[2].partition(";")[0] for line in lines] == ["power", "gain", ""]
    assert lines[2][-1] == own.folder["slow", "coarse"]
    assert float(lines[2][3]) == pytest.approx(own.gain["slow", "coarse"], rel=1e-3)
    page.click("#solver >> text=slow, coarse")
    assert f"design {best['id']}, slow, coarse" in page.inner_text("#curves h3")
    response = curve_traces(page)[f"Design {best['id']}, slow, coarse"][1]
    assert response == pytest.approx(list(own.response["slow", "coarse"]), abs=1e-4)

    def cells(id):
        line = page.inner_text(f"#runs tbody tr:has(td:first-child:text-is('{id}'))")
        return dict(zip(page.locator("#runs th").all_inner_texts(), line.split("\t"), strict=True))

    assert [cells(id)["Result"] for id in (1, 2, 4)] == ["partly run", "partly run", "failed"]
    assert cells(3)["Reason"] == "stopped early: misses heat <= 3.4 (by 0.56 in fast)"
    undamped = cells(result.front.id[~result.front.damped.astype(bool)].iloc[0])
    assert undamped["damping"] == undamped["grade"] == ""
    assert undamped["heat, worst case"] == undamped["fast.heat"] != undamped["slow.heat"]
    page.click("#limits summary")
    type_limit(page, "heat, worst case up to", "1.1")
    assert page.inner_text("#recommended").endswith(f" {picked(result, 'heat <= 1.1')}")
    text = page.inner_text("main")
    assert "heat <= 3.4\tfast\t16\t100 %" in text and "coarse\t37\t3.7\t4.7 %" in text


def test_the_keyboard_reads_the_table_and_the_download_keeps_text_as_text(visit):
    texts = ["=1+1", "a;@SUM(A1)", 'say "hi",\nthen go', "007", "Flügel"]
    rows = [{"f1": -i / 3, "f2": i * 1e7 / 7, "-note": texts[i % 5]} for i in range(80)]
    page = visit(of(rows, {"f1": "min", "f2": "min"}), height=700)
    assert page.locator("#runs tbody td:nth-child(4)").all_inner_texts()[0] == "112,857,143"
    page.focus("#runs th:last-child button")
    page.keyboard.press("Tab")
    first = int(page.inner_text("#runs tr:focus td"))
    page.keyboard.press("ArrowDown")
    expect(page.locator("#detail h3")).to_have_text(f"Run {first - 1}")
    page.evaluate("addEventListener('keydown', (key) => window.stopped ||= key.defaultPrevented)")
    top = page.evaluate("$('#runs').scrollTop")
    for key in ("Control+f", "PageDown"):
        page.keyboard.press(key)
    page.wait_for_function(f"$('#runs').scrollTop > {top}")
    type_limit(page, "f1 from", "-21")
    page.focus("#runs tr[tabindex='0']")
    page.keyboard.press("Tab")
    assert page.evaluate("[document.activeElement.id, stopped]") == ["download", False]

    with page.expect_download() as download:
        page.keyboard.press("Enter")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        head, *lines = csv.reader(file)
    assert head == ["Run", "Result", "f1", "f2", "x", "'-note"]
    assert [float(line[2]) for line in lines] == [-i / 3 for i in range(63, -1, -1)]
    assert {line[5] for line in lines} == {"'=1+1", "a;'@SUM(A1)", texts[2], "'007", "Flügel"}


def lugs(n=80):
    """Three objectives: one in a narrow range, and two with long names that start alike."""
    names = ["mass", *(f"largest_von_mises_stress_in_the_{side}_lug" for side in ("left", "right"))]
    return of(sphere(n, 3) * [0.3, 1, 1] + [1000, 0, 0], dict.fromkeys(names, "min"))


def test_a_finger_scrolls_and_a_tap_shows_the_run(visit):
    result = lugs(12)
    page, run = visit(result, phone=True), result.evaluations.iloc[2]
    for part in ("#fronts .figure", "#fronts #scene", ".axis"):
        page.eval_on_selector(part, "(one) => one.scrollIntoView({ block: 'center' })")
        box, top = page.locator(part).first.bounding_box(), page.evaluate("scrollY")
        swipe(page, (box["x"] + box["width"] / 2, 450), (0, -100))
        page.wait_for_function(f"scrollY > {top + 50}")
        at_rest(page, lambda: page.evaluate("scrollY"))
    assert limits(page) == {}
    page.eval_on_selector("#fronts .figure", "(one) => one.scrollIntoView()")
    x, y = pixel(page, run.iloc[2], run.iloc[3])
    page.touchscreen.tap(x + 3, y + 3)
    expect(page.locator("#detail h3")).to_contain_text("Run 3")
    expect(page.locator("#detail dd").first).to_be_in_viewport()
    page.eval_on_selector("#fronts #scene", "(one) => one.scrollIntoView()")
    place = in_space(page, 7)
    swipe(page, (100, 200), (80, 0))
    until(lambda: in_space(page, 7) != pytest.approx(place, abs=3))
    page.touchscreen.tap(*at_rest(page, lambda: [round(x) for x in in_space(page, 7)]))
    expect(page.locator("#detail h3")).to_contain_text("Run 7")
    right = "(all) => Math.max(...all.map((one) => one.getBoundingClientRect().right))"
    assert page.eval_on_selector_all("body, .panels td, #runs td:nth-child(4)", right) <= 390


def test_paper_gets_the_same_plots_and_rows_and_like_things_can_be_told_apart(visit):
    page = visit(lugs())
    assert len(set(page.locator("#runs td:nth-child(3)").all_inner_texts())) > 55
    assert len(set(page.locator(".axis").first.locator("span").all_inner_texts())) == 2
    cut = "(one) => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1"
    assert page.eval_on_selector_all(".axis b, th button", f"(all) => all.filter({cut})") == []

    page.evaluate(
        """addEventListener("beforeprint", () => {
            const right = (one) => one.getBoundingClientRect().right;
            const still = $(".still"), { left, width } = canvas.getBoundingClientRect();
            const { data } = still.getContext("2d").getImageData(0, 0, still.width, still.height);
            const middles = axes.map(({ element }) => right(element) - element.offsetWidth / 2);
            window.paper = {
                rows: tableBody.rows.length,
                width: Math.max(...[...document.querySelectorAll(".main-svg, table")].map(right))
                    - document.body.offsetLeft - $("main").getBoundingClientRect().left,
                colours: new Set(new Uint32Array(data.buffer)).size,
                off: middles.map((x, i) => (x - left) / width - (i + 0.5) / axes.length),
            };
        })"""
    )
    page.pdf(format="A4")
    paper = page.evaluate("paper")
    assert paper["rows"] == 80 and 600 < paper["width"] <= 700 and paper["colours"] > 50
    assert paper["off"] == pytest.approx([0] * 4, abs=0.002)
    expect(page.locator(".still")).to_have_count(0)
    page.wait_for_function("$('.panels .main-svg').getBoundingClientRect().width > 1100")


def test_objectives_at_the_ends_of_the_floats(visit):
    result = of((2 * sphere(20, 2) - 1) * 1.7e308)
    page, table = visit(result), result.evaluations
    assert_it_recommends_as_pick_does(page, result, ["f1", "f2"])
    assert page.text_content("#fronts .xtitle") == "f1 (min), in units of 1e+308"
    drag(page, pixel(page, -1, 0), pixel(page, 1, 0))
    assert_all_views_show(page, table[table.f1.abs() < 1e308], 20)
    drag(page, on_axis(page, "f2", 0), on_axis(page, "f2", 1.5e308))
    assert limits(page)["f2"] == [0, pytest.approx(1.5e308)]
    assert not re.findall(r"NaN|Infinity|\binf\b", page.inner_text("main"))


def test_an_open_page_follows_the_study_until_it_ends(visit, tmp_path):
    def write(n, **details):
        study = bracket(100)
        study = saea.Result(study.problem, study.records[:n], budget=100, **details)
        return study.report(tmp_path / "live.html")

    def await_runs(n):
        page.clock.fast_forward(10_000)
        expect(page.locator("#filters span")).to_contain_text(f"of {n} runs")
        page.wait_for_selector("body[data-ready]")

    page = visit(write(50), height=700, prepare=lambda page: page.clock.install())
    type_limit(page, "mass up to", "15")
    page.click("#runs tbody tr:nth-child(25) td")
    page.evaluate("Plotly.relayout($('#fronts .figure'), { 'xaxis.range': [4, 9] }).then(() => 0)")
    view = """[$("#detail").innerText, scrollY, $("#runs").scrollTop, [...state.limits.values()],
        $("#fronts .figure")._fullLayout.xaxis.range]"""
    before = page.evaluate(view)
    assert before[1] > 0 and before[2] > 0
    page.evaluate("window.old = true; addEventListener('message', () => window.told = true)")
    page.clock.fast_forward(10_000)
    page.wait_for_function("window.told && window.old")  # no news, so no reload
    write(70)
    await_runs(70)
    assert page.evaluate(view)[1:] == before[1:]
    assert page.inner_text("#detail h3") == before[0].split("\n")[1]
    assert "this page follows it" in page.inner_text("header")

    write(98, stopped="The budget is spent.")
    await_runs(98)
    page.clock.fast_forward(60_000)
    assert page.locator("iframe").count() == 0
    assert "follows" not in page.inner_text("header")


def sweep_tips(page, label):
    return page.get_by_label(label, exact=True).locator(".target title").all_text_contents()


def test_the_baseline_is_marked_in_every_plot_and_measures_each_design(visit):
    result = amplifier(baseline_id=6, baseline_values={"bias": 0.5})
    page, base, pick = visit(result), result.baseline, result.pick()
    assert "baseline: design 6" in page.inner_text("#controls")
    marked = "(all) => all.map((one) => one.data.some((trace) => /baseline/.test(trace.name)))"
    assert all(found := page.eval_on_selector_all(".figure", marked)) and len(found) >= 6
    assert page.locator("#sweeps .baseline.tick").count() > 0
    assert page.locator("#runs tbody tr", has_text="baseline").inner_text().startswith("6\t")

    def shown(design):
        share = 100 * (design["power"] / base["power"] - 1)
        return f"{share:+.3g} %, {'worse' if share > 0 else 'better'}"

    change = page.locator("[data-change=power] strong")
    expect(change).to_have_text(shown(pick))
    type_limit(page, "gain up to", "12")
    within = result.pick(where="gain <= 12")
    assert within["id"] not in (pick["id"], 6)
    expect(change).to_have_text(shown(within))
    assert shown(within) in page.inner_text("#detail")
    type_limit(page, "gain up to", "-1")
    assert page.eval_on_selector_all("#fronts .figure", marked) == [True]
    page.focus("#baseline")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h3")).to_have_text("Design 6")


def test_sweeps_follow_the_selection_and_show_what_predict_gives(visit):
    result = bracket()
    page, table = visit(result, phone=True), result.evaluations
    assert "Predicted, not measured" in page.inner_text("#sweeps h3")
    for id in (result.pick()["id"], table.id[table.status == "ok"].iloc[0]):
        page.evaluate("(id) => select(rowOfId.get(id))", int(id))
        expect(page.locator("#sweeps h3")).to_contain_text(f"run {id} changes")
        design = result.records[id - 1].design
        for name, values in (("ribs", range(2, 9)), ("alloy", ["6061", "7075", "titanium"])):
            expected = result.predict([design | {name: value} for value in values])
            tips = sweep_tips(page, f"Predicted stress against {name}")
            assert [tip.splitlines()[0] for tip in tips] == [f"{name} = {x}" for x in values]
            numbers = [re.findall(r"-?\d[\d.]*", tip.splitlines()[1]) for tip in tips]
            columns = ["stress_predicted", "stress_low", "stress_high"]
            np.testing.assert_allclose(np.array(numbers, float), expected[columns], rtol=1e-3)
            barred = [(design | {name: x})["ribs"] * design["thickness"] > 60 for x in values]
            assert ["breaks a rule" in tip for tip in tips] == barred
            far = [not (near or rule) for near, rule in zip(expected.near, barred, strict=True)]
            assert ["far from" in tip for tip in tips] == far
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.evaluate("layOut(true)")
    assert page.eval_on_selector("#sweeps .scroll", "(x) => x.scrollWidth <= x.clientWidth + 1")
    page.evaluate("select(rowOfId.get(10))")  # which failed
    expect(page.locator("#sweeps h3")).to_contain_text("no sweeps around run 10")
    assert page.locator("#sweeps svg").count() == 0


def test_limits_alone_and_a_target(visit):
    rows = [{"heat": 9.0 - i, "gap": i % 3 + 0.5} for i in range(9)]
    problem = saea.Problem({"x": saea.Real(0, 9)}, constraints=["heat <= 5", "gap >= 1"])
    result = saea.Result(problem, of(rows, {"heat": "min"}).records)
    page = visit(result)
    assert "Recommended design: run 5" in page.inner_text("#answers")
    assert not re.search("front|dominated|best|objective", page.inner_text("main"), re.IGNORECASE)
    type_limit(page, "heat up to", "2")
    expect(page.locator("#recommended")).to_have_text("Recommended within the limits: run 8")

    result = of(sphere(30, 2), stop_when=["f1 <= 0.3"])
    page = visit(result)
    assert result.pick()["f1"] <= 0.3 < result.pick(where="f2 <= 2")["f1"]
    assert_it_recommends_as_pick_does(page, result, ["f1", "f2"], n=10)


def test_a_comparison_marks_the_best_and_needs_no_webgl(visit, tmp_path):
    methods = ["nsga2", "pymoo-nsga2"]
    found = compare(["dtlz2"], budget=40, seeds=2, methods=methods, workers=1, out=tmp_path)
    no_webgl = """const context = HTMLCanvasElement.prototype.getContext;
        HTMLCanvasElement.prototype.getContext = function (kind) {
            return kind === "2d" ? context.call(this, kind) : null;
        };"""
    page = visit(tmp_path / "compare.html", prepare=lambda page: page.add_init_script(no_webgl))
    best = found.summary.sort_values(["gap", "igd_plus"]).method.iloc[0]
    assert page.locator(".marked td:nth-child(2)").all_inner_texts() == [f"{best} (best)"]
    assert all(
        title[0] == "p" or title[0].isupper() for title in page.locator("th").all_inner_texts()
    )
    assert not re.findall("a_wins|p_holm|WebGL|in space", page.inner_text("main"))
    assert page.locator(".card:has(h3:text('The front')) .point").count() > 100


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
