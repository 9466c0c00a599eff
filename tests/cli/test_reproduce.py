import math
import re
import sys

import pytest

import sco
from sco.cli import main


def test_it_prints_a_line_per_claim_and_writes_one_self_contained_page(tmp_path, capsys):
    assert main(["reproduce", "btl", "not-strict", "--quick", "--out", str(tmp_path / "a")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert re.match(r"btl +predicted -0.99 +measured -0.99 ± 0 +PASS", lines[0])
    assert lines[1].startswith("not-strict")
    (path,) = (tmp_path / "a").iterdir()
    page = path.read_text("utf-8")
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 2
    for link in re.findall(r'href="(.*?)"', page):
        assert f'id="{link.removeprefix("#")}"' in page


def test_a_failure_sets_the_status_and_an_error_stays_text(tmp_path, capsys, monkeypatch):
    def crash():
        raise RuntimeError("<b>broken</b>")

    monkeypatch.setattr(sco, "FTRL", crash)
    monkeypatch.setattr(sco, "BTL", sco.FTL)
    assert main(["reproduce", "ftrl", "btl", "not-strict", "--quick", "--out", str(tmp_path)]) == 1
    assert re.findall("PASS|FAIL", capsys.readouterr().out) == ["FAIL", "FAIL", "PASS"]
    page = (tmp_path / "sco-report.html").read_text("utf-8")
    assert "&lt;b&gt;broken" in page
    assert "1 of 3 claims hold" in page


def test_verdicts_need_no_matplotlib(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["reproduce", "ftrl", "--out", str(tmp_path)]) == 0
    output = capsys.readouterr()
    assert "PASS" in output.out
    assert "pip install matplotlib" in output.err
    assert not list(tmp_path.iterdir())


def test_an_unknown_claim_is_refused_before_any_work(capsys):
    assert main(["reproduce", "btl", "nope"]) == 1
    output = capsys.readouterr()
    assert not output.out
    assert "'nope'" in output.err
    assert "erm-fails" in output.err


def test_a_place_that_cannot_take_the_report_is_refused_before_any_work(tmp_path, capsys):
    (tmp_path / "file").touch()
    (tmp_path / "sco-report.html").mkdir()
    for out in (tmp_path / "file", tmp_path / "file" / "below", tmp_path):
        assert main(["reproduce", "btl", "--out", str(out)]) == 1
        output = capsys.readouterr()
        assert not output.out
        assert str(out) in output.err


def test_ctrl_c_keeps_the_earlier_report(tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    (report := tmp_path / "sco-report.html").write_text("earlier")
    monkeypatch.setattr(sco, "BTL", interrupt)
    assert main(["reproduce", "btl", "--out", str(tmp_path)]) == 130
    assert list(tmp_path.iterdir()) == [report]
    assert report.read_text() == "earlier"


@pytest.mark.parametrize("value", [math.nan, math.inf, 0.0, -1.0, 1e300])
def test_a_wild_measurement_fails_and_is_still_drawn(tmp_path, monkeypatch, value):
    monkeypatch.setattr(sco, "regret", lambda *_: value)
    assert main(["reproduce", "ftrl", "btl", "--out", str(tmp_path)]) == 1
    assert "0 of 2 claims hold" in (tmp_path / "sco-report.html").read_text("utf-8")
