import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import batch
from benchmarks.browser import choose, fill, press, reach, seek, solara_run
from commons_model import ACTIONS, CommonsModel
from maze_model import MazeModel

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("needs_chromium")]


def shown(value, digits):
    return f"{value:z.{digits}f}".replace("-", "−")


def legend(page, chart):
    return page.get_by_role("figure", name=chart).locator(".ml-legend")


def position(page):
    return int(page.locator(".ml-transport").get_attribute("data-position"))


def expect_ring(page, model):
    for agent in model.agents:
        drawn = page.get_by_role("button", name=f"Agent {agent.unique_id}", exact=True)
        expect(drawn).to_have_attribute("data-action", ACTIONS[agent.action])


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return Path(started.value.path())


def test_two_clicks_show_the_tragedy_and_its_cure(open_tab, address):
    page = open_tab(address)
    for story in ("The tragedy", "The cure"):
        page.get_by_role("button", name=story).click()
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        press(page, "Run to the end")
        reach(page, 3000)
    nf, tuned = (
        shown(CommonsModel(agent_type=name, run_seed=1).run(3000).total_reward[-20:].mean(), 1)
        for name in ("nf", "gf-int")
    )
    expect(legend(page, "Total reward")).to_have_text(f"earlier nf: {nf} gf-int: {tuned}")


def test_play_pause_step_go_back_and_look_inside(open_tab, address):
    page = open_tab(address)
    choose(page, "agent_type", "gf-int")
    press(page, "Play")
    page.wait_for_function("document.querySelector('.ml-transport').dataset.position > 200")
    press(page, "Agent 9")
    press(page, "Pause")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    paused = position(page)
    press(page, "Step")
    reach(page, paused + 1)
    seek(page, 121)
    press(page, "Step back")
    reach(page, 120)

    model = CommonsModel(run_seed=1)
    model.run(120)
    agent = model.agents[8]
    expect_ring(page, model)
    expect(page.locator(".ml-neighbor text")).to_have_text(["1", "2", "10"])
    signals = agent.reward, agent.neighborhood_mean, agent.filtered, agent.evaluation
    move = f"α {agent.controller.alpha_move:+z.2f}".replace("-", "−")
    expect(page.locator(".ml-signals li b")).to_contain_text(
        [ACTIONS[agent.action], *(shown(value, 2) for value in signals), move]
    )
    page.locator(".ml-q-rows").evaluate("list => list.scrollTop = list.scrollHeight")
    last_row = page.locator(".ml-q-rows .ml-q-row").last.locator("> span")
    expect(last_row.first).to_have_attribute("title", ", ".join(agent.describe_state(80)))
    expect(last_row).to_have_text(["", *(shown(value, 1) for value in agent.learner.q[80])])
    press(page, "Reset")
    reach(page, 0)

    choose(page, "agent_type", "halver")
    expect(page.get_by_text("Learns from <b>half</b> its reward.")).to_be_visible()


def test_delta_changes_mid_run_and_each_tab_has_its_own_model(open_tab, address):
    page, other = open_tab(address), open_tab(address)
    seek(page, 1000)
    fill(page, "held_delta", "0.25")
    press(page, "Run to the end")
    reach(page, 3000)
    model = CommonsModel(agent_type="nf", run_seed=1)
    model.run(1000)
    model.delta = 0.25
    total = model.run(2000).total_reward[-20:].mean()
    expect(legend(page, "Total reward")).to_have_text(f"nf: {shown(total, 1)}")
    expect(legend(page, "Cost to each")).to_have_text("Δ: 0.25")

    press(other, "Step")
    reach(other, 1)
    expect(legend(other, "Cost to each")).to_have_text("Δ: 1.00")
    page.get_by_role("link", name="Maze").click()
    reach(page, 0)
    page.go_back()
    expect(page.get_by_role("slider", name="Go to a cycle")).to_have_value("3000")

    other.close()
    press(page, "Reset")
    fill(page, "cycles", "100000")
    page.get_by_label("Speed").select_option(label="100,000 / s")
    press(page, "Play")
    reach(page, 100_000)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    model = CommonsModel(agent_type="nf", run_seed=1)
    model.run(100_000)
    expect_ring(page, model)


def test_a_plugins_game_gets_a_page_and_a_place_on_compare(open_tab, address, harvest):
    page = open_tab(f"{address}/harvest")
    page.locator("nav summary").click()
    games = ["harvest", "el-farol", "matrix", "pricing", "public-goods"]
    assert sorted(page.locator("nav details a").all_inner_texts()) == sorted(games)
    page.keyboard.press("Escape")
    fill(page, "regrowth", "3")
    fill(page, "cycles", "100")
    seek(page, 50)
    seek(page, 20)
    model = harvest(regrowth=3, run_seed=1)
    model.run(20)
    expect(legend(page, "Stock")).to_have_text(f"stock: {model.stock:.1f}")
    expect(legend(page, "Agents")).to_have_text("<b>take wait")
    pixels = page.locator("canvas").evaluate(
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 10, 10).data]"
    )
    assert [red != 0xF0 for red in pixels[::4]] == model.snapshot()["action"].tolist()

    cells = page.locator(".ml-cells")
    spot = cells.evaluate(
        "svg => new DOMPoint(3.5, 2.5).matrixTransform(svg.getScreenCTM()).toJSON()"
    )
    page.mouse.click(spot["x"], spot["y"])
    expect(page.locator(".ml-signals h2")).to_contain_text("Agent 24")
    cells.press("ArrowDown")
    expect(page.locator(".ml-signals h2")).to_contain_text("Agent 34")
    values = [shown(value, 1) for value in model.agents[33].learner.q[1]]
    last_row = page.locator(".ml-q-rows .ml-q-row").last.locator("> span")
    expect(last_row).to_have_text(["state 1", *values])
    model.run(1)
    other = model.actions[1 - model.agents[33].action]
    page.get_by_label("Force its next action").select_option(label=other)
    press(page, "Step")
    expect(page.locator(".ml-signals li b").first).to_have_text(other)

    star = {"name": "star.csv", "mimeType": "text/csv", "buffer": b"Source,Target\na,b\na,c\na,d\n"}
    page.locator("input[type=file]").set_input_files(star)
    expect(page.locator(".ml-agent")).to_have_count(4)
    assert page.locator("path.ml-links").get_attribute("d").count("L") == 3

    page.get_by_role("link", name="Compare").click()
    press(page, "harvest")
    expect(page.locator("[data-field=regrowth]")).to_be_visible()
    page.locator("input[type=file]").set_input_files(star)
    expect(page.locator("[data-field=graph] select")).to_have_value("star.csv")
    fill(page, "runs", "2")
    fill(page, "cycles", "10")
    press(page, "Compare")
    expect(page.locator(".ml-heading")).to_contain_text("The harvest model on star.csv")
    experiment = tomllib.loads(download(page, "Experiment").read_text())
    assert (experiment["parameters"]["graph"], experiment.get("folder")) == ("star.csv", None)
    press(page, "Who invades whom")
    expect(page.locator(".ml-heading")).to_contain_text("Who invades whom in harvest on star.csv")


def test_the_maze_plays(open_tab, address):
    page = open_tab(f"{address}/maze")
    page.get_by_role("button", name="Rehearse others").click()
    expect(page.get_by_text("rehearsing 1")).to_be_visible()
    press(page, "Run to the end")
    reach(page, 20_000)
    final = MazeModel(run_seed=1).run().rmse.iloc[-1]
    expect(legend(page, "RMSE")).to_have_text(f"mula-roulette: {shown(final, 1)}")
    expect(page.locator(".ml-mark")).to_have_text([str(user) for user in range(1, 11)])
    expect(page.locator(".ml-bar")).to_have_count(9)

    users = {"n_users": 30, "user_kinds": 3, "user_goals": "by-kind", "steps_per_user": 300}
    model = MazeModel(method="mula-kindred", stochastic_cells=0, run_seed=1, **users)
    model.run()  # First, so that the server finds it compiled.
    page.get_by_role("button", name="Find the kindred").click()
    press(page, "Run to the end")
    reach(page, 9000)
    groups = [group for group in model.agent.learner.kinds() if len(group) > 1]
    kinds = [", ".join(str(user + 1) for user in group) for group in groups]
    assert kinds
    expect(page.locator(".ml-kind title")).to_have_text([f"Found alike: users {k}" for k in kinds])


def test_compare_and_download(open_tab, address):
    page = open_tab(f"{address}/compare")
    press(page, "commons")
    press(page, "halver")
    fill(page, "runs", "5")
    fill(page, "cycles", "100")
    press(page, "Compare")
    expect(legend(page, "total reward")).to_have_text("nf faf gf-int halver")
    expect(page.locator(".ml-band")).to_have_count(4)
    assert download(page, "PNG").read_bytes().startswith(b"\x89PNG")
    assert "halver" in download(page, "SVG").read_text()
    assert len(pd.read_csv(download(page, "Curves"))) == 4 * 100
    data = pd.read_csv(download(page, "Data"))
    experiment = tomllib.loads(download(page, "Experiment").read_text())
    assert experiment["parameters"]["agent_type"].pop() == "halver"  # This process lacks it.
    again = batch.run(experiment, workers=1, progress=False)
    pd.testing.assert_frame_equal(data[: len(again)], again[data.columns], check_dtype=False)
    final = again.query("agent_type == 'nf' and cycle >= 90").total_reward.mean()
    means = page.get_by_role("table", name="Final mean")
    expect(means.get_by_role("row", name="nf").locator("td").nth(1)).to_have_text(shown(final, 2))

    page.get_by_label("Measure").select_option("selfish")
    expect(page.get_by_role("figure", name="selfish")).to_be_visible()
    assert pd.read_csv(download(page, "Curves"))["mean"].between(0, 10).all()

    for name in ("nf", "faf", "gf-int", "halver", "always-selfish", "always-altruistic"):
        press(page, name)
    press(page, "Who invades whom")
    # Both pay the same shared cost, so a selfish agent is ahead by 3 − (−3).
    expect(page.get_by_role("table", name="A lone mutant").locator("tbody tr")).to_have_text(
        [
            "always-altruistic always-selfish invades 6.00 6.00 to 6.00",
            "always-selfish always-altruistic repelled −6.00 −6.00 to −6.00",
        ],
        use_inner_text=True,
    )
    assert page.locator(".ml-image img").evaluate("image => image.decode().then(() => image.width)")
    assert len(pd.read_csv(download(page, "Pairs"))) == 2


def test_the_views_work_in_a_stock_solara_viz(open_tab):
    curve = "document.querySelector('[aria-label=\"Total reward\"] polyline.ml-live')"
    with solara_run(Path(__file__).parents[2] / "examples" / "solara_viz.py") as url:
        page = open_tab(url)
        press(page, "Step")
        press(page, "Agent 4")
        model = CommonsModel(run_seed=1)
        total = model.run(10).total_reward.iloc[-1]
        expect(legend(page, "Total reward")).to_have_text(f"gf-int: {shown(total, 1)}")
        expect_ring(page, model)
        expect(page.locator(".ml-signals h2")).to_have_text(re.compile("Agent 4"))
        press(page, "▶")
        page.wait_for_function(f"{curve}.points.length > 20")
        press(page, "❚❚")
        across = page.evaluate(f"Array.from({curve}.points, (point) => point.x)")
        assert across == sorted(set(across))
        page.close()
