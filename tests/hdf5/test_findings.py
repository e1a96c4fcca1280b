"""The report that every diagnostic tool shares."""

import json

import pytest

from helpers.findings import Finding, Report


def found(severity="error", text="The loss is NaN."):
    return Finding("non-finite", severity, text, [f"{text} {step}" for step in range(9)], text)


@pytest.mark.parametrize(
    ("severities", "checked", "not_checked", "ok", "conclusion"),
    [
        ([], ["rate"], {}, True, "No findings."),
        (
            [],
            ["rate"],
            {"leak": "there are no validation data"},
            True,
            "not everything was checked",
        ),
        ([], [], {"rate": "the model cannot be copied"}, False, "Nothing could be checked."),
        (["note"], ["rate"], {}, True, "Found 1 note."),
        (["warning", "error", "warning"], ["rate"], {}, False, "Found 1 error, 2 warnings."),
    ],
)
def test_a_report_calls_clean_only_what_it_checked(
    severities, checked, not_checked, ok, conclusion
):
    report = Report(findings=list(map(found, severities)), checked=checked, not_checked=not_checked)
    assert report.ok == json.loads(report.to_json())["ok"] == ok
    for shown in (str(report), report._repr_html_()):
        assert conclusion in shown
        assert ("No findings" in shown) == (conclusion == "No findings.")
        assert all(f"{what}, because {why}" in shown for what, why in not_checked.items())


def test_only_json_has_all_the_evidence():
    report = Report(findings=[found()], checked=["non-finite"])
    assert "and 3 more" in str(report) and "and 3 more" in report._repr_html_()
    assert len(json.loads(report.to_json())["findings"][0]["evidence"]) == 9


def test_text_from_a_user_stays_text():
    text = "<script>\x1b[2J"

    class Drawn(Report):
        def picture(self):
            return b"png", f'">{text}'

    report = Drawn(
        findings=[found(text=text)], checked=[text], not_checked={text: text}, headline=[text, text]
    )
    assert "\x1b" not in str(report)
    assert "<script>" not in report._repr_html_() and "base64,cG5n" in report._repr_html_()
