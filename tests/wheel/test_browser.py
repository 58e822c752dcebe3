"""The report in headless Chromium. Screenshots are left in build/screenshots."""

import io
import json
import re
import unicodedata
from urllib.parse import urldefrag, urlparse
from urllib.request import url2pathname

import pypdf
import pytest
from PIL import Image
from playwright.sync_api import expect

from sgdtail_helpers.paper import RESULTS
from sgdtail_runner.execution.discovery import find_notebooks
from sgdtail_runner.installation import CHECKOUT
from sgdtail_runner.results.result import RUN_METADATA_KEY, Result
from sgdtail_runner.storage.run_directory import publish_results
from tests.support.demo_notebooks import DRAW, run_command, write_notebook

SCREENSHOTS = CHECKOUT / "build" / "screenshots"
FIND_RAW_FORMULAS = r"""() => {
    const body = document.body.cloneNode(true);
    body.querySelectorAll("pre, code").forEach(code => code.remove());
    return body.textContent.match(/.{0,30}(\$|\\[a-zA-Z]|<\/?details|&lt;).{0,30}/g);
}"""
FIND_OVERFLOWING_ELEMENTS = """() => [...document.querySelectorAll("math *, pre, img, td")]
    .filter(e => e.getBoundingClientRect().right > 681 || e.matches("pre") && e.scrollWidth > e.clientWidth)
    .map(e => e.outerHTML.slice(0, 80))"""
MARK_CLIPPED_ELEMENTS = """() => document.querySelectorAll("body *").forEach(e => {
    const clips = getComputedStyle(e).overflowX != "visible";
    e.classList.toggle("cut", clips && e.scrollWidth > e.clientWidth + 3);
})"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report of the committed results, which `sgdtail check` shows to equal those of a full run."""
    results = [Result.load(path) for path in find_notebooks()]
    for result in results:
        result.notebook.metadata[RUN_METADATA_KEY] = {"parameters": {}, "defaults": {}, "software": "sgdtail"}
    output_directory = tmp_path_factory.mktemp("build")
    publish_results(output_directory, results)
    return (output_directory / "report").move(tmp_path_factory.mktemp("mail") / "our report")


def open_page(browser, path, width=1280):
    page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
    page.goto(path.as_uri())
    return page


def has_shaded_edge(element):
    image = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    edge = [image.getpixel((image.width - 4, y)) for y in range(image.height)]
    return sum(blue - red > 30 for red, _, blue in edge) > image.height / 2


@pytest.mark.parametrize("width", [1280, 390])
def test_report_renders_offline(report, browser, width):
    page = open_page(browser, report / "index.html", width)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    for path in sorted(report.glob("*.html")):
        page.goto(path.as_uri())
        page.screenshot(path=SCREENSHOTS / f"{path.stem}-{width}.png")
        page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("math").first.bounding_box()["width"] > 0
        assert page.locator(".bad-formula").all_inner_texts() == [], path.name
        assert page.evaluate(FIND_RAW_FORMULAS) is None, path.name
        page.evaluate(MARK_CLIPPED_ELEMENTS)
        assert not has_shaded_edge(page.locator("p:not(.cut)").first)
        for cut in page.locator(".cut:not(pre)").all() + page.locator("pre.cut").all()[:1]:
            assert has_shaded_edge(cut), (path.name, cut.inner_text())
    assert [url for url in requests if not url.startswith(("data:", report.as_uri()))] == []


def test_first_screen_gives_verdict_and_basis(report, browser):
    page = open_page(browser, report / "index.html")
    claims = json.loads((report / "claims.json").read_bytes())
    expect(page.locator(".verdict")).to_contain_text("The paper replicates")
    basis = page.locator(".basis")
    expect(basis).to_be_in_viewport(ratio=1)
    for text in "Where the print fails", "2 gaps", "Proved here", "Only computed", "No person has refereed":
        expect(basis).to_contain_text(text)
    numbers = {claim["number"] for claim in claims if claim["severity"] in ("substantive", "gap")}
    assert basis.get_by_role("link").count() == len(numbers)
    basis.get_by_role("link").first.click()
    expect(page.locator(":target").get_by_text("Evidence:", exact=True).first).to_be_visible()


def test_links_and_downloads_stay_inside_report(report, browser):
    page = open_page(browser, report / "index.html")
    for path in report.glob("*.html"):
        page.goto(path.as_uri())
        for link in page.eval_on_selector_all("a", "links => links.map(a => a.href)"):
            url, anchor = urldefrag(link)
            if not url.startswith("http"):
                content = (report / url2pathname(urlparse(url).path)).read_bytes()
                assert url.startswith(report.as_uri()) and content
                assert not anchor or content.count(f'id="{anchor}"'.encode()) == 1, link


def test_each_claim_link_targets_its_claim(report, browser):
    page = open_page(browser, report / "claims.html")
    claims = json.loads((report / "claims.json").read_bytes())
    assert page.locator(".head .badge").count() == sum(bool(c["false_alarm"]) for c in claims) > 0
    links = dict(
        page.eval_on_selector_all(".head > a", "as => as.map(a => [a.href, a.parentNode.textContent])")
    )
    assert len(links) == len(claims)
    for link, words in sorted(links.items()):
        page.goto(link)
        assert words.startswith(page.locator(":target > .head").text_content())
    expect(page.locator(":target")).to_be_in_viewport()
    expect(page.locator(":target")).to_have_css("outline-style", "solid")


def test_navigation_follows_reading_order(report, browser):
    pages = [report / f"{path.stem}.html" for path in find_notebooks()]
    page = open_page(browser, pages[0])
    for direction, order in [("next", pages), ("prev", pages[::-1])]:
        for path in order[1:]:
            page.locator(f"a[rel={direction}]").click()
            expect(page).to_have_url(path.as_uri())
        expect(page.locator(f"a[rel={direction}]")).to_have_count(0)


def test_solution_expands_and_figure_opens_on_phone(report, browser):
    page = open_page(browser, report / "figure2_exact_deviation.html", 390)
    solution = page.locator("details:has(> summary:text-is('Solution 1')):has(pre)").first
    expect(solution.locator("pre").first).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("pre").first).to_be_visible()
    page.locator("img").first.click()
    page.wait_for_url("**/*.png")
    assert page.evaluate("document.images[0].naturalWidth") > 3 * 390


@pytest.mark.parametrize("width", [1280, 390])
def test_copy_failures_and_changed_parameters_are_shown(browser, tmp_path, width):
    cells = [
        'nb.claim("It needs $T = 5$.", sg.close(T, 5), applies=T == 5)',
        'nb.claim("The square $T^2$ is 25.", sg.close(T**2, 25), where="Figure 1")',
    ]
    paths = write_notebook(tmp_path, DRAW, *cells), write_notebook(tmp_path, cells[0], "1 / 0", name="crash")
    assert run_command(*paths, "-p", "T", "6", "--out", tmp_path / "build") == 1
    page = open_page(browser, tmp_path / "build" / "report" / "index.html", width)
    page.screenshot(path=SCREENSHOTS / f"failed-run-{width}.png")
    expect(page.locator(".verdict")).to_contain_text("crash (T = 6): failed. demo (T = 6): failed.")
    expect(page.locator(".changed").last).to_contain_text("demo: T = 6 (default 5)")
    page.locator(".box.failed:has(msup) a").click()
    expect(page.locator(".failed:target").get_by_text("Check:")).to_be_in_viewport()


def test_each_row_links_to_its_verdict(report, browser):
    page = open_page(browser, report / "index.html")
    rows = page.eval_on_selector_all(".verdicts th a", "links => links.map(a => [a.textContent, a.href])")
    assert sorted(name for name, _ in rows) == sorted(RESULTS)
    for name, url in rows:
        page.goto(url)
        expect(page.locator(":target")).to_contain_text(f"{name}: holds")
        expect(page.locator(":target")).to_be_in_viewport()


def print_to_pdf(page, paper):
    """The number of pages, each of which must show its number, and their letters and digits."""
    pages = pypdf.PdfReader(io.BytesIO(page.pdf(format=paper))).pages
    assert all(str(number) in each.extract_text().split() for number, each in enumerate(pages, 1))
    return len(pages), extract_letters("".join(each.extract_text() for each in pages))


def extract_letters(text):
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKC", text))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_write_up_prints_on_at_most_14_pages(report, browser, paper):
    count, text = print_to_pdf(open_page(browser, report / "index.html"), paper)
    assert count <= 14
    for claim in json.loads((report / "claims.json").read_bytes()):
        for words in (claim["evidence"] or "").split("$")[::2]:
            assert extract_letters(words) in text
    for heading in (
        "Abstract",
        "Method",
        "The corrected theorem, and its proof",
        "Limits",
        "Related work",
        "how to cite",
    ):
        assert extract_letters(heading) in text


def test_every_page_prints_without_overflow(report, browser):
    page = open_page(browser, report / "index.html", width=680)  # A4 less its margins.
    page.emulate_media(media="print")
    for path in report.glob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate(FIND_OVERFLOWING_ELEMENTS) == [], path.name
    page.goto((report / "theorem2_decaying_step.html").as_uri())
    _, text = print_to_pdf(page, "A4")
    for code in page.locator("pre.code").all_text_contents():  # Those of the folded solutions too.
        assert all(extract_letters(line) in text for line in code.splitlines())
