import re
import warnings
from pathlib import Path


def test_the_python_blocks_run_as_written(tmp_path, monkeypatch, capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # such as that of an audit of a sample
        for block in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
            exec(block, names)
    assert len(names["display"].result) == 10
    assert "subgroups explain" in capsys.readouterr().out
    assert names["checks"]["exact"].all()
    assert (tmp_path / "ice.png").exists()
    assert "Findings" in (tmp_path / "review.html").read_text(encoding="utf-8")
