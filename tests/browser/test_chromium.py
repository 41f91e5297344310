"""The job browser, as a person uses it."""

import json
import re

import openpyxl
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from reports.files import figure_file
from tests.daemons import PATIENCE, program, until
from tests.jobs_to_post import network, slow_model
from tests.reports.support import AWKWARD, psa, stored_of

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(chromium, site, request):
    """Signed in to a workspace of its own. It may raise no error, and call no other host."""
    url, trouble = str(site.base_url), []
    context = chromium.new_context(base_url=url)
    context.set_default_timeout(PATIENCE * 1000)
    page = context.new_page()
    page.on("request", lambda sent: sent.url.startswith(url) or trouble.append(sent.url))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("console", lambda said: "Security Policy" in said.text and trouble.append(said.text))
    key = site.new_key(request.node.name)[1]
    page.key = {"Authorization": f"Bearer {key}"}
    page.goto("/new")
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("**/new")
    yield page
    context.close()
    assert not trouble


def submit(page, spec, **files):
    page.get_by_label("Spec", exact=True).fill(json.dumps(spec))
    uploads = [{"name": f"{n}.csv", "mimeType": "text/csv", "buffer": b} for n, b in files.items()]
    page.get_by_label("Data files").set_input_files(uploads)
    page.get_by_role("button", name="Submit").click()


def test_submit_an_example_wait_read_the_ceac_and_download_the_workbook(page, tmp_path):
    page.get_by_role("button", name="Run sick_sicker/decision").click()
    expect(page.locator("#status")).to_have_text("succeeded")
    page.wait_for_load_state()
    picture = page.locator("#figure-ceac img")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    page.locator("#table-ceac summary").click()
    cells = page.locator("#table-ceac tbody tr").last.locator("td").all_inner_texts()
    assert cells[:2] == ["150,000", "AB"]

    page.get_by_label("Slider").fill("50000")
    expect(page.locator(".lead")).to_contain_text("At $50,000 per QALY, Standard of care has")
    expect(picture).to_have_attribute("src", re.compile("threshold=50000"))
    page.get_by_label("Threshold").fill("99000")
    page.keyboard.press("Enter")
    expect(page.locator(".lead")).to_contain_text("At $99,000 per QALY, B has")

    with page.expect_download() as download:
        page.get_by_role("link", name="Workbook").click()
    download.value.save_as(tmp_path / "report.xlsx")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx", read_only=True)
    assert float(cells[2]) == pytest.approx([*book["ceac"].values][-1][2], abs=1e-3)


def test_a_files_faults_are_shown_by_row_and_its_labels_stay_text(page):
    spec = psa(AWKWARD, 50, name=AWKWARD[0])
    lines, spec["psa"] = spec["psa"]["csv"].splitlines(), {"file": "data/draws.csv"}
    broken = [*lines[:3], "<b>lots" + lines[3][lines[3].index(",") :], *lines[4:]]
    submit(page, spec, draws="\n".join(broken).encode())
    fault = page.locator("#faults tbody td")
    expect(fault).to_have_text(
        ["psa", "data/draws.csv", "4", f"cost_{AWKWARD[0]}", re.compile("<b>")]
    )
    assert json.loads(page.get_by_label("Spec", exact=True).input_value()) == spec

    submit(page, spec, draws="\n".join(lines).encode("utf-16"))
    expect(page.locator("#status")).to_have_text("succeeded")
    page.wait_for_load_state()
    expect(page.locator("h1")).to_have_text(AWKWARD[0])
    assert set(AWKWARD) <= set(page.locator("#answer td").all_inner_texts())


def test_watch_progress_cancel_and_filter(page):
    submit(page, slow_model() | {"name": "Slow"})
    expect(page.locator("#status")).to_have_text("running")
    page.wait_for_load_state()
    expect(page.locator("progress")).not_to_have_js_property("value", 0)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("cancelled")
    page.goto("/")
    for status, count in (("succeeded", 0), ("cancelled", 1)):
        page.get_by_label("Status").select_option(status)
        page.get_by_role("button", name="Filter").click()
        page.wait_for_url(f"**status={status}*")
        expect(page.get_by_role("link", name="Slow")).to_have_count(count)


def test_a_schedules_history_says_what_changed(page, site):
    def upload(*strategies):
        table = psa(strategies)["psa"]["csv"]
        site.put("/v1/datasets/draws", content=table, headers=page.key).raise_for_status()

    def finished():
        runs = site.get(schedule["links"]["runs"], headers=page.key).json()["items"]
        return [run["status"] for run in runs].count("succeeded")

    upload("Old", "New")
    asked = {"name": "Living", "spec": psa() | {"psa": {"dataset": "draws"}}, "on_new_data": True}
    schedule = site.post("/v1/schedules", json=asked, headers=page.key).json()
    until(lambda: finished() == 1)
    upload("New", "Old")
    until(lambda: finished() == 2)
    page.get_by_role("link", name="Schedules").click()
    page.get_by_role("link", name="Living").click()
    expect(page.locator(".run")).to_have_count(2)
    newest = page.locator(".run").first.inner_text()
    assert "draws, version 2" in newest and "The best strategy changed" in newest


def test_the_reference_lists_every_call_and_signing_out_ends_the_session(page, site):
    page.goto("/docs")
    paths = site.get("/openapi.json").json()["paths"]
    calls = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert calls <= set(page.locator("h3").all_inner_texts())
    page.goto("/")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    page.goto("/")
    assert "/sign-in" in page.url


DASHBOARD = """async ([server, key, spec]) => {
  const headers = { ...key, "Content-Type": "application/json", "Idempotency-Key": "once" };
  const posted = await fetch(`${server}/v1/jobs`, { method: "POST", headers, body: spec });
  const job = server + posted.headers.get("Location");
  await fetch(`${job}?wait=300`, { headers: key });
  const tag = (await fetch(`${job}/result`, { headers: key })).headers.get("ETag");
  const again = await fetch(`${job}/result`, { headers: { ...key, "If-None-Match": tag } });
  const keyless = await fetch(job);
  const lent = await fetch(job, { credentials: "include" }).then((r) => r.status, () => "blocked");
  return [posted.status, again.status, keyless.status, lent];
}"""


def test_only_a_named_origins_page_can_call_and_only_with_a_key(page, site, dashboard_port):
    other = page.context.new_page()  # It shares the session's cookie.
    arguments = [str(site.base_url), page.key, json.dumps(psa())]
    other.goto(f"http://localhost:{dashboard_port}")
    assert other.evaluate(DASHBOARD, arguments) == [202, 304, 401, "blocked"]
    other.goto(f"http://127.0.0.1:{dashboard_port}")
    with pytest.raises(Error, match="Failed to fetch"):
        other.evaluate(DASHBOARD, arguments)


def test_a_label_is_whole_in_whatever_font_the_viewer_has(chromium):
    svg = figure_file(
        stored_of(network(labels=("A", "Rehabilitation in the community"))), "forest", "svg"
    )
    page = chromium.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.set_content(svg.decode().replace("Liberation Sans, Arial, Helvetica", "DejaVu Sans"))
    whole, label = (page.locator(each).bounding_box() for each in ("svg", "text:has-text('Rehab')"))
    page.close()
    assert label["x"] >= whole["x"]
