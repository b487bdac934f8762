import joblib
import pytest

from mattazza_env.support import processes


@pytest.mark.parametrize(("quota", "limited"), [("150000 100000", True), ("max 100000", False), ("-1", False)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, limited):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(processes, "_QUOTA_FILES", (tmp_path / "absent", tmp_path / "cpu.max"))
    monkeypatch.setattr(processes.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    assert processes.available_cores() == (2 if limited else 64)
