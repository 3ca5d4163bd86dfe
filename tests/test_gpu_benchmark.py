import json

import pytest


@pytest.mark.trained
def test_a_failure_on_the_gpu_is_recorded_and_the_rest_still_runs(tmp_path, monkeypatch):
    from benchmarks import gpu

    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for name, value in {
        "get_device_name": "a mock",
        "max_memory_allocated": 0,
        "reset_peak_memory_stats": None,
    }.items():
        monkeypatch.setattr(f"torch.cuda.{name}", lambda value=value: value)
    monkeypatch.setattr(gpu, "RESULTS", tmp_path / "gpu.json")
    monkeypatch.setattr(gpu, "RECIPES", {"match": {"net": "match"}})
    monkeypatch.setattr(gpu, "TEST_SECONDS", 0)
    monkeypatch.setattr("sattl_agents.bench.seconds_per_call", lambda call, budget: 2.0)
    assert gpu.main()
    tests, *timings = json.loads(gpu.RESULTS.read_text())["rows"]
    assert "not done" in tests["error"]
    assert [row.get("steps_per_second") or "no CUDA" in row["error"] for row in timings] == [True, True, 1536]
