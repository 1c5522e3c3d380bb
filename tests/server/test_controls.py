"""In the browser, every control shows what is really running."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import choose, fill, press, reach, seek

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("needs_chromium")]

LAKE = b"\xef\xbb\xbfSFFF\r\nFHFH\r\nFFFG\r\n"
PHONE = {"width": 360, "height": 640}


def field(page, name):
    return page.locator(f"[data-field={name}]")


def box(page, name):
    return field(page, name).locator("input:not([type])")


def figure(page, name):
    return page.get_by_role("figure", name=name)


def position(page):
    return int(page.locator(".ml-transport").get_attribute("data-position"))


def pass_position(page, least):
    page.wait_for_function(f"document.querySelector('.ml-transport').dataset.position > {least}")


def load(page, name, contents, into="maze"):
    file = {"name": name, "mimeType": "text/plain", "buffer": contents}
    field(page, into).locator("input[type=file]").set_input_files(file)


def expect_marks(page, *marks):
    """The start, the holes and the goals, each as a letter, a row and a column."""
    drawn = figure(page, "Learned values").locator("[class^=ml-mark-]")
    expect(drawn).to_have_text([letter for letter, _, _ in marks])
    for mark, (_, row, column) in zip(drawn.all(), marks, strict=True):
        expect(mark).to_have_attribute("transform", f"translate({column + 0.5} {row + 0.5})")


def test_a_refused_value_is_marked_and_never_holds_up_the_run(open_tab, address):
    page = open_tab(address)
    seek(page, 1)
    for text in ("ten", "<i>", "0"):
        fill(page, "n_agents", text)
        message = f"at least 1 and at most 250,000; got '{text}'"
        expect(field(page, "n_agents").get_by_role("alert")).to_contain_text(message)
    expect(field(page, "n_agents")).to_contain_text("Still in use: 10")
    assert position(page) == 1

    fill(page, "cycles", "1,000")
    reach(page, 0)
    expect(page.get_by_role("slider", name="Go to a")).to_have_attribute("max", "1000")
    expect(box(page, "n_agents")).to_have_value("10")
    expect(page.get_by_text("The change to agents was left out")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    fill(page, "neighborhood_size", "11")
    expect(field(page, "neighborhood_size")).to_contain_text("at most agents (10)")
    press(page, "Reset")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(box(page, "neighborhood_size")).to_have_value("4")

    seek(page, 1000)
    fill(page, "neighborhood_size", "1")
    legend = figure(page, "Total reward").locator(".ml-legend")
    expect(legend).to_contain_text(re.compile(r"earlier nf \(neighborhood size = 4\): −\d"))

    fill(page, "cycles", "1")
    press(page, "Step")
    reach(page, 1)
    for shape in (figure(page, "Total reward").locator(".ml-live"), page.locator(".ml-area")):
        expect(shape.and_(page.locator("polyline")).first).to_have_attribute(
            "points", re.compile(r"^0 \d+ 1000 \d+")
        )


def test_a_mix_is_scaled_to_the_agents_and_its_types_are_visible(open_tab, address):
    page = open_tab(address)
    choose(page, "agent_type", "…")
    fill(page, "agent_type", "gf-int:30,halver:10")
    expect(box(page, "n_agents")).to_have_value("40")
    fill(page, "n_agents", "8")
    expect(page.locator(".ml-agent")).to_have_count(8)
    fill(page, "n_agents", "10")
    expect(page.locator(".ml-agent")).to_have_count(10)
    fill(page, "agent_type", "gf-int:7,nf:3")
    fill(page, "n_agents", "40")
    expect(page.locator(".ml-agent title")).to_contain_text(["gf-int"] * 28 + ["nf"] * 12)
    seek(page, 5)
    expect(figure(page, "Agents").locator(".ml-legend")).to_contain_text("gf-int nf")
    arcs = [band.get_attribute("d").count("A") for band in page.locator("path.ml-band").all()]
    assert arcs == [28, 12]
    expect(figure(page, "Mean reward by type")).to_contain_text(re.compile(r"gf-int: \S+\s+nf: "))
    page.get_by_label("color by").select_option("type")
    expect(page.locator('.ml-disc[fill="#777777"]')).to_have_count(12)

    fill(page, "neighborhood_size", "8")
    press(page, "Agent 1")
    expect(page.locator(".ml-q")).to_contain_text("how many in its neighborhood took each action")
    expect(page.locator(".ml-q-now span").first).to_have_attribute(
        "title", "0 selfish, 8 cooperative, 0 altruistic"
    )


def test_the_controls_for_delta_show_the_real_delta(open_tab, address):
    page = open_tab(address)
    delta, slider = box(page, "held_delta"), page.get_by_role("slider", name="Slide Δ")
    release = page.get_by_role("button", name="Release")
    level = figure(page, "Total reward").locator("polyline.ml-level").first

    page.get_by_role("button", name="Changing times").click()
    page.get_by_label("Speed").select_option(label="30 / s")
    delta.click()
    delta.press("ControlOrMeta+a")
    pass_position(page, position(page) + 5)
    page.keyboard.type("2")
    pass_position(page, position(page) + 5)
    page.keyboard.press("Enter")
    expect(page.locator(".ml-changes")).to_contain_text("Δ held at 2 after")

    press(page, "Reset")
    seek(page, 751)
    expect(delta).to_have_value("0.5")
    scheduled = level.get_attribute("points").split()[-2:]
    fill(page, "held_delta", "0.5")
    expect(release).to_be_enabled()
    fill(page, "held_delta", "0.9")
    expect(slider).to_have_value("0.9")
    assert level.get_attribute("points").split()[-2:] != scheduled
    release.click()
    expect(slider).to_have_value("0.5")
    assert float(delta.input_value()) == pytest.approx(0.5, abs=0.0011)
    assert level.get_attribute("points").split()[-2:] == scheduled

    fill(page, "held_delta", "a lot")
    expect(field(page, "held_delta")).to_contain_text("should be a number")
    slider.focus()
    for _ in range(10):
        page.keyboard.press("ArrowRight")
    expect(delta).to_have_value("1")
    seek(page, 800)
    fill(page, "held_delta", "again")
    page.get_by_role("button", name="The cure").click()
    expect(figure(page, "Total reward")).to_contain_text("gf-int (Δ held at 1 after 751 cycles")
    expect(release).to_be_disabled()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_run_goes_on_after_the_connection_is_cut(open_tab, address):
    page, is_cut = open_tab(address), False
    page.route_web_socket("**", lambda line: line.close() if is_cut else line.connect_to_server())
    page.reload()
    page.get_by_label("Speed").select_option(label="10 / s")
    press(page, "Play")
    pass_position(page, 1)
    is_cut = True
    # The request for a frame is lost on the way, as it is when a cable is pulled.
    page.evaluate("() => { solara.debug.ws().send = () => solara.debug.dropConnection(); }")
    expect(page.get_by_text("disconnected.")).to_be_visible()
    page.wait_for_timeout(2500)
    is_cut = False
    pass_position(page, position(page) + 5)


def test_the_keyboard_alone_and_a_small_screen(open_tab, address):
    page = open_tab(address)
    page.keyboard.press("Space")
    pass_position(page, 0)
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    seek(page, 100)
    page.get_by_role("slider", name="Go to a").focus()
    for _ in range(20):
        page.keyboard.press("ArrowRight")
    reach(page, 120)

    page.get_by_text("More parameters").click()
    page.locator(".ml-field").last.scroll_into_view_if_needed()
    page.get_by_label("color by").focus()
    for key in ("Tab", "ArrowRight", "Space"):
        page.keyboard.press(key)
    heading = page.locator(".ml-signals h2")
    expect(heading).to_contain_text("Agent 2")
    expect(heading).to_be_in_viewport(ratio=1)
    for marked in (".ml-chosen", ".ml-neighbor"):
        halo = page.locator(f"{marked} .ml-halo").first
        expect(halo).to_have_css("stroke-width", "3.5px")
        page.keyboard.press("Tab")
        expect(halo).not_to_have_css("stroke-width", "3.5px")
    page.keyboard.press("Escape")
    expect(heading).to_have_count(0)
    press(page, "Dark theme")
    expect(page.locator(".ml-app")).to_have_css("color-scheme", "dark")

    page.set_viewport_size(PHONE)
    assert "scal" not in page.locator("[name=viewport]").get_attribute("content").replace(
        "initial-scale=1", ""
    )
    press(page, "Agent 1")
    expect(heading).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Agent 6")).to_be_in_viewport()
    page.get_by_role("button", name="Agent 6").click(trial=True)  # The card does not cover it.
    for name in ("Maze", "Compare"):
        page.get_by_role("link", name=name).click()
        expect(page).to_have_title(re.compile(name))
        for control in page.locator("nav :is(a, summary, button):visible").all():
            expect(control).to_be_in_viewport(ratio=1)
        assert page.locator(".ml-app").evaluate("app => app.scrollWidth") == PHONE["width"]


def test_the_maze_on_show_is_the_one_that_is_named(open_tab, address):
    page = open_tab(f"{address}/maze")
    picked = field(page, "maze").locator("select")
    seek(page, 5)
    load(page, "broken.txt", b"SFF?\n")
    expect(field(page, "maze")).to_contain_text("line 1, column 4")
    expect(field(page, "maze")).to_contain_text("Still in use: sutton")
    fill(page, "n_users", "2")
    reach(page, 0)
    expect(picked).to_have_value("sutton")
    expect(page.get_by_text("The change to maze was left out")).to_be_visible()

    load(page, "bare.csv", b"0;0;0\r\n1;1;0\r\n")
    fill(page, "start", "0,1")
    fill(page, "goal", "1,2")
    expect_marks(page, ("S", 0, 1), ("G", 1, 2))
    load(page, "<b>lake.txt", LAKE)
    lake = ("S", 0, 0), ("H", 1, 1), ("H", 1, 3), ("G", 2, 3)
    expect_marks(page, *lake)
    expect(box(page, "start")).to_have_value("")
    expect(picked).to_have_value("<b>lake.txt")

    page.get_by_role("button", name="Rehearse others").click()
    expect(field(page, "method").locator("select")).to_have_value("mula-roulette")
    expect(figure(page, "Learned values").locator("h2")).to_contain_text("<b>lake.txt")
    expect_marks(page, *lake)
    choose(page, "maze", "sutton")
    expect_marks(page, ("S", 2, 0), ("G", 0, 8))


def test_a_maze_is_drawn_with_the_mouse(open_tab, address):
    page = open_tab(f"{address}/maze")

    def stroke(tool, *cells):
        if (
            page.get_by_role("button", name=tool, exact=True).get_attribute("aria-pressed")
            == "false"
        ):
            press(page, tool)
        for step, (row, column) in enumerate(cells):
            place = page.locator(".ml-drawing").evaluate(
                "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()",
                [column + 0.5, row + 0.5],
            )
            page.mouse.move(place["x"], place["y"])
            if not step:
                page.mouse.down()
        page.mouse.up()

    def saved():
        with page.expect_download() as started:
            press(page, "Save the maze")
        return started.value.path().read_text()

    load(page, "open.txt", b"S...\n....\n...G\n")
    expect_marks(page, ("S", 0, 0), ("G", 2, 3))
    stroke("wall", (0, 1), (2, 1))
    expect(field(page, "maze")).to_contain_text("cannot be reached")
    stroke("wall", (1, 0), (1, 2))
    stroke("erase", (1, 1))
    stroke("start", (2, 0))
    stroke("goal", (0, 3))
    expect_marks(page, ("S", 2, 0), ("G", 0, 3))
    expect(field(page, "maze").locator("select")).to_have_value("open.txt (edited)")
    assert saved() == "...G\n#.#.\nS...\n"

    mouse = "o---o---o\n| S |   |\no   o   o\n|     G |\no---o---o\n"
    load(page, "mouse.txt", mouse.encode())
    expect(page.locator(".ml-thin-walls").first).to_have_attribute("d", "M0 0m1 0v1")
    stroke("wall", (0.5, 1))
    expect(page.locator(".ml-thin-walls").first).to_have_attribute("d", "M0 0m1 0v1M1 0m0 1h1")

    choose(page, "maze", "sutton")
    fill(page, "steps_per_user", "5")
    expect(page.get_by_text("No episode finished")).to_have_count(0)
    press(page, "Run to the end")
    expect(page.get_by_text("No episode finished")).to_be_visible()


def test_compare_opens_on_the_folder_and_keeps_it(open_tab, address):
    page = open_tab(f"{address}/compare")
    heading = page.locator(".ml-heading h2")
    expect(heading).to_contain_text("<img src=x onerror=alert(1)> {{ 1 + 1 }} 4 runs of each")
    expect(page.locator(".ml-contenders [aria-pressed=true]")).to_have_text(["maze", "mula-best"])
    expect(page.locator(".ml-legend")).to_have_text("planning steps = 0 planning steps = 5")

    load(page, "far.txt", b"S" + b"." * 30 + b"G\n")
    expect(field(page, "maze").locator("select")).to_have_value("far.txt")
    fill(page, "runs", "2")
    page.get_by_text("More parameters").click()
    fill(page, "steps_per_user", "20")
    press(page, "Compare")
    expect(heading).to_contain_text("The maze model on far.txt")
    expect(page.get_by_text("In 2 of 2 runs: No episode finished")).to_be_visible()
    page.get_by_label("Study").select_option(index=0)
    expect(heading).to_contain_text("4 runs of each")

    press(page, "commons")
    fill(page, "runs", "1")
    fill(page, "n_agents", "40")
    fill(page, "cycles", "10,000,000")
    press(page, "steward")
    press(page, "halver")
    expect(page.get_by_role("alert")).to_contain_text("at most 5,000,000,000 Q updates")
    for name in ("nf", "faf", "gf-int", "steward"):
        press(page, name)
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Compare")  # Written in Python, this one run would take an hour.
    expect(page.locator("progress")).to_have_attribute("max", "1")
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled.")).to_be_visible()

    for name in ("halver", "nf", "faf", "fef", "gf-int", "gf-sub", "gf-sv", "steward"):
        press(page, name)
    for name, text in {"n_agents": "10", "cycles": "600", "runs": "120"}.items():
        fill(page, name, text)
    press(page, "Compare")
    rows = page.get_by_role("table", name="Final mean").locator("tbody tr")
    expect(rows).to_have_count(7)
    means = [
        float(text.replace("−", "-"))
        for text in rows.locator("td + td:not(:last-child)").all_inner_texts()
    ]
    assert means == sorted(means, reverse=True)
    expect(rows.first).to_contain_text("steward")
    for row in rows.all():
        expect(row).to_be_in_viewport()
    expect(page.get_by_role("button", name="Data")).to_be_disabled()
    expect(
        page.get_by_text("has 504,000 records, and this page hands over at most")
    ).to_be_visible()
