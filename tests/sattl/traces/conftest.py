import json

import pytest


@pytest.fixture
def check(cli, tmp_path):
    def check(name, content, *options, formula="-lava U key ; F door"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = cli("check", formula, tmp_path / name, "--json", *options)
        result.files = json.loads(result.stdout)["files"]
        result.traces = json.loads(result.stdout)["traces"]
        result.verdicts = [(trace["steps"], trace["satisfied"]) for trace in result.traces]
        return result

    return check
