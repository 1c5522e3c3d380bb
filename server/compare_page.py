"""The Compare page."""

import solara

from server import playing, widgets
from server.comparison import Comparison
from server.study import Findings
from server.widgets import box

_COMMANDS = ("pick_model", "toggle", "start", "cancel", "poll")


@solara.component
def ComparePage(comparison: Comparison) -> None:
    """Curves with bands for several types, their final means, and the files to take away."""
    redraws = playing.use_redraws(comparison)
    # In this order, since the thread sets the study and then ends.
    contenders, study = comparison.scene(), comparison.study
    with box("page"):
        with box("main"):
            if study is None:
                with box("card"), box("empty"):
                    idle = "Pick what to compare, and press Compare."
                    solara.Text("Running…" if contenders["running"] else idle)
            else:
                _findings(study.findings(comparison.measure), redraws(comparison.show))
        with box("side"):
            with box("card"):
                command = redraws(playing.dispatcher(comparison, _COMMANDS))
                widgets.contenders(contenders, command)
            with box("card", "parameters"):
                fill = redraws(comparison.fill)
                widgets.form(comparison.form.scene(), fill)


def _findings(findings: Findings, on_measure: widgets.Event) -> None:
    with solara.Div(classes=["ml", "ml-toolbar"]):
        widgets.heading(findings.heading, on_measure)
        for name, (label, contents) in findings.downloads.items():
            with solara.FileDownload(contents, name).key(name):
                button = solara.v.Html(tag="button", attributes={"title": f"Download {name}"})
                with button:
                    solara.v.Icon(children=["mdi-download"])
                    solara.Text(label)
    with box("panels"):
        for scene in findings.charts:
            with box("card"):
                widgets.chart(scene)
        if not findings.charts:
            with box("card"), box("empty"):
                solara.Text("There are too many curves to draw. Try mesa-learners report.")
    with box("row"):
        for scene in findings.tables:
            with box("card"):
                widgets.table(scene)
