"""A model of one's own is a full member."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

import factorscope as fs

PLUGIN = """from dataclasses import dataclass
import factorscope as fs

@dataclass(kw_only=True, eq=False, repr=False)
class Rare(fs.Baseline):
    "score = -(number of ratings) ^ power"
    gives = "score"
    power: float = fs.setting("The exponent", 1.0, limits=(0.1, 3.0), search=(0.5, 2.0))

    def learn(self, train, pool):
        yield fs.Step(1, 1, fs.Factors.ranking(-(train.item_counts**self.power), len(train.users)))
"""


@dataclass(kw_only=True, eq=False, repr=False)
class Backwards(fs.ALS):
    def learn(self, train, pool):
        *_, step = super().learn(train, pool)
        step.scorer.item_bias[:] *= -1
        yield step


@pytest.fixture(autouse=True)
def own_registry():
    before = set(fs.MODELS)
    yield
    for name in set(fs.MODELS) - before:
        del fs.MODELS[name]


def test_a_subclass_is_measured_as_itself(small):
    settings = {"factors": 4, "epochs": 3, "reg": 0.1}
    found = fs.compare(small, [Backwards(**settings), fs.ALS(**settings)]).set_index("model")["rmse"]
    assert found["backwards"] > 1.1 * found["als"]


def test_a_stored_model_opens_once_its_class_is_registered(small, tmp_path):
    model = Backwards(factors=4, epochs=3, reg=0.1).fit(small.train)
    model.save(tmp_path / "model")
    with pytest.raises(fs.StoreError, match="'backwards', which is not installed"):
        fs.load_model(tmp_path / "model")
    assert fs.register(Backwards) is Backwards
    loaded = fs.load_model(tmp_path / "model")
    assert type(loaded) is Backwards and loaded.recommend([1]).equals(model.recommend([1]))


def test_what_cannot_be_registered():
    for model, cause in (
        (type("Taken", (fs.ALS,), {"id": "als"}), "belongs to ALS"),
        (type("Path", (fs.ALS,), {"id": "../x"}), "will not do"),
        (fs.Baseline, "defines learn"),
        (fs.ALS(), "subclass of fs.Model"),
    ):
        with pytest.raises(fs.SettingError, match=cause):
            fs.register(model)


def test_an_installed_package_brings_its_model_to_the_command_line(tmp_path):
    (tmp_path / "rare.py").write_text(PLUGIN)
    (info := tmp_path / "rare-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: rare\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[factorscope.models]\nrare = rare:Rare\nbroken = rare:Nothing\n")

    def run(*arguments, installed=True):
        path = os.pathsep.join([str(tmp_path)] * installed + [os.environ.get("PYTHONPATH", "")])
        command = [sys.executable, *(arguments if arguments[0] == "-c" else ("-m", "factorscope_tui", *arguments))]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)

    trained = run("train", "demo", "--model", "rare", "--set", "power=2", "--name", "mine", "--json")
    assert json.loads(trained.stdout)["settings"] == {"power": 2}
    assert "'broken' (rare:Nothing) cannot be loaded" in trained.stderr
    assert json.loads(run("recommend", "mine", "--user", "1", "--json").stdout)[0]["score"] == -1
    assert "not installed" in run("recommend", "mine", "--user", "1", installed=False).stderr
    assert "mine" in run("runs", installed=False).stdout
    assert run("-c", "import rare, factorscope as fs; print(fs.create('rare'))").stdout == "Rare(power=1.0)\n"
