import os
import subprocess
import sys

from shillwatch.models.text.tokens import fast_jieba, words
from shillwatch.replay.evaluation.chinese import reference_jieba
from shillwatch.replay.simulator import SimulationOptions, simulate

AWKWARD = [
    "服务\u200b很好，ＷｉＦｉ也快！！ 人均88.5元",
    "iPhone15的T恤衫 很好看😀😀",
    "這家餐廳的牛肉麵很好吃……",
    "南京市长江大桥\n下雨天留客天留我不留",
]


def test_jieba_and_its_port_cut_the_same_words():
    events = simulate(SimulationOptions(reviews=500, text="chinese")).events
    for text in [*AWKWARD, *events["text"].drop_nulls()]:
        assert words(text, reference_jieba) == words(text, fast_jieba)
    assert words("服务很好", reference_jieba) == ["服务", "很", "好"]


def test_jieba_leaves_no_cache_and_says_nothing(tmp_path):
    code = "from replay.evaluation.chinese import reference_jieba; reference_jieba('服务很好')"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
