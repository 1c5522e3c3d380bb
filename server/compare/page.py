"""The Compare page."""

import solara

from server.compare.comparison import Comparison
from server.compare.findings import Download, Findings
from server.shared import layout
from server.shared.widgets import Scene, Send, box, draw, use_commands


@solara.component
def ComparePage(comparison: Comparison) -> None:
    """Curves with bands for several types, their final means, and the files to take away."""
    send = use_commands(comparison)
    # In this order, since the thread adds the study and then ends.
    contenders, heading = comparison.scene(), comparison.heading_scene()
    with box("page", "compare"):
        with box("main"):
            if heading:
                findings = comparison.studies[heading["study"]].findings(heading["measure"])
                _toolbar(findings, heading, send)
                _results(findings)
            else:
                with box("card"), box("empty"):
                    idle = "Pick what to compare, and press Compare."
                    solara.Text("Running…" if contenders["running"] else idle)
        with box("side"):
            with box("card"):
                draw("compare/contenders", contenders, send)
            layout.parameters(comparison.form, send)


def _toolbar(findings: Findings, heading: Scene, send: Send) -> None:
    with solara.Div(classes=["ml", "ml-toolbar"]):
        draw("compare/heading", heading | {"note": findings.note}, send)
        for download in findings.downloads:
            if download.refusal:
                _button(download)
            else:
                with solara.FileDownload(download.contents, download.file).key(download.file):
                    _button(download)
        for refusal in dict.fromkeys(each.refusal for each in findings.downloads if each.refusal):
            solara.Text(refusal, classes=["ml-hint", "ml-refusal"])


def _button(download: Download) -> None:
    title = download.refusal or f"Download {download.file}"
    with solara.v.Html(
        tag="button", attributes={"title": title, "disabled": bool(download.refusal)}
    ):
        solara.v.Icon(children=["mdi-download"])
        solara.Text(download.label)


def _results(findings: Findings) -> None:
    solara.Text(findings.verdict)
    layout.warnings(findings.warnings)
    with box("panels"):
        for template, scene in findings.pictures:
            with box("card"):
                draw(template, scene)
    with box("row", "tables"):
        for scene in findings.tables:
            with box("card"):
                draw("compare/table", scene)
