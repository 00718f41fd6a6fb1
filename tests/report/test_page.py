"""The report, driven in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from apriori_spark.cli import run

pytestmark = pytest.mark.slow

ODD_ITEMS = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    '<a href="x">link</a>',
    "<b>bold</b> &amp;",
    "=1+1",
    "[bold]",
    "牛乳",
    "%{x} {{ 7*7 }} $a$",
]
# Six rules at count 2. By confidence: jam -> bread 1, gin <-> tonic 1, bread -> jam 0.5, tea <-> bread 0.5.
SHOP = [["bread", "jam"]] * 3 + [["bread", "tea"]] * 3 + [["tea"]] * 3 + [["gin", "tonic"]] * 3


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report of some baskets. Any console error, dialog or request fails the test."""
    page, trouble, target = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == target.as_uri() or trouble.append(request.url))

    def call(baskets, options="--min-count 2 --min-confidence 0.1"):
        source = tmp_path / "<i>baskets.jsonl"
        source.write_text("".join(json.dumps({"items": basket}) + "\n" for basket in baskets))
        assert (
            run(["mine", str(source), "--engine", "threads", "--report", str(target), *options.split()]) == 0
        )
        assert target.stat().st_size < 10_000_000
        page.goto(target.as_uri())
        return page

    yield call
    page.close()
    assert trouble == []


def rules(page):
    rows = page.locator("#rules tbody tr").all_inner_texts()
    return [" -> ".join(cell.strip() for cell in row.split("\t")[:2]) for row in rows]


def expect_plotted(page, count):
    expect(page.locator("#scatter .point")).to_have_count(count)
    expect(page.locator("#network .trace:nth-child(2) .point")).to_have_count(count)


def test_search_filters_the_table_and_the_plots(open_report):
    page = open_report(SHOP)
    expect_plotted(page, 6)

    page.fill("#search", " JAM")
    assert sorted(rules(page)) == ["bread -> jam", "jam -> bread"]
    expect_plotted(page, 2)
    page.select_option("#side", "consequent")
    assert rules(page) == ["bread -> jam"]
    page.select_option("#side", "")
    page.fill("#search", "bread, te")
    assert sorted(rules(page)) == ["bread -> tea", "tea -> bread"]
    page.fill("#search", '"te"')
    assert rules(page) == []
    expect_plotted(page, 0)


def test_sliders_filter_the_table_and_the_plots(open_report):
    page = open_report(SHOP)

    page.fill("#confidence", "1")
    assert sorted(rules(page)) == ["gin -> tonic", "jam -> bread", "tonic -> gin"]
    expect_plotted(page, 3)
    page.fill("#lift", "2.01")
    assert sorted(rules(page)) == ["gin -> tonic", "tonic -> gin"]
    expect_plotted(page, 2)
    expect(page.locator("#matches")).to_have_text("2 of 6 rules")


def test_headings_sort_both_ways(open_report):
    page = open_report(SHOP)
    assert set(rules(page)[:2]) == {"gin -> tonic", "tonic -> gin"}

    page.click("th[data-column=antecedent]")
    assert [rule.split()[0] for rule in rules(page)] == ["bread", "bread", "gin", "jam", "tea", "tonic"]
    page.click("th[data-column=conviction]")
    assert page.locator("#rules td:last-child").all_inner_texts() == ["∞", "∞", "∞", "1.50", "1.00", "1.00"]
    page.click("th[data-column=conviction]")
    assert set(rules(page)[:2]) == {"bread -> tea", "tea -> bread"}


def point_at(page, locator):
    locator.evaluate("point => point.scrollIntoView({block: 'center'})")  # clear of the filter bar
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_click_on_an_item_searches_for_it(open_report):
    page = open_report(SHOP)

    point_at(page, page.locator("#network .trace:nth-child(3) .point").first)
    expect(page.locator("#network .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()

    expect(page.locator("#matches")).to_have_text("2 of 6 rules")


def test_items_stay_text_in_tables_labels_and_tooltips(open_report):
    page = open_report([[item, f"with {number}"] for number, item in enumerate(ODD_ITEMS)] * 2)

    assert page.inner_text("h1") == "<i>baskets.jsonl"
    assert set(ODD_ITEMS) <= set(page.locator("#rules .item").all_inner_texts())
    for item in ODD_ITEMS:
        page.fill("#search", item)
        expect_plotted(page, 2)
        expect(page.locator("#network .trace:nth-child(3)")).to_contain_text(item[:25])
        for figure, dots in (("#scatter", ".point"), ("#network", ".trace:nth-child(2) .point")):
            point_at(page, page.locator(f"{figure} {dots}").first)
            expect(page.locator(f"{figure} .hovertext")).to_contain_text(item)
    assert page.locator("main img, main b, main i, svg a").count() == 0


def test_a_huge_result_says_how_many_rules_it_left_out(open_report):
    page = open_report([list("abcdefghi")] * 2 + [["z"]])  # 3^9 - 2^10 + 1 rules

    expect(page.locator("#left-out")).to_contain_text("top 5,000 rules by lift and leaves out 13,660")
    page.click("#next")
    expect(page.locator("#place")).to_have_text("26 to 50 of 5,000")


def test_very_long_items_do_not_swell_the_page(open_report):
    page = open_report([[letter * 2000 for letter in "abcdefg"]] * 2 + [["z"]])

    expect(page.locator("#left-out")).to_be_visible()


def test_a_run_without_rule_options_gets_rules_to_explore(open_report):
    assert len(rules(open_report(SHOP, "--min-count 2"))) == 6


@pytest.mark.parametrize(
    "options", ["--min-count 99", "--min-count 2 --max-length 1", "--min-count 2 --min-lift 9"]
)
def test_an_empty_result_says_why(open_report, options):
    page = open_report(SHOP, options)

    expect(page.locator(".note").first).to_contain_text("--")
    assert page.locator("#rules").count() == 0


def test_each_measure_is_explained_and_a_phone_needs_no_sideways_scrolling(open_report):
    page = open_report(SHOP, "--min-count 2 --measures all")
    page.set_viewport_size({"width": 360, "height": 700})

    assert (
        page.locator("section .facts dt").all_inner_texts() == page.locator("#rules th").all_inner_texts()[2:]
    )
    page.wait_for_function("document.documentElement.scrollWidth <= 360")
