"""SDNEAT through the command line."""

import json
import signal
import subprocess

import numpy as np
import pytest
import xarray

import evolarium
from evolarium import experiments
from evolarium.archive.reader import ROOT, read_root
from evolarium.cli import execute
from tests.evolarium.commands import EVOLARIUM, assert_identical, command, wait_for
from tests.model.sdneat import oracle

OWN = """
import os, random, time

calls = 0

def score(network):
    global calls
    calls += 1
    time.sleep(float(os.environ.get("NAP", 0)))
    if calls == int(os.environ.get("FAULT_AT", 0)):
        return eval(os.environ["FAULT"])
    return random.random() / 10 - abs(network([0.5, 1])[0] - 0.123)
"""


def arguments(out, experiment="sdneat-xor", ranks=1, **changes):
    return ["run", str(experiment), f"--out={out}", f"--ranks={ranks}", *(f"--set={k}={v}" for k, v in changes.items())]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "mine.py").write_text(OWN)
    text = 'system = "sdneat"\nfitness = "mine:score"\nruns = 1\npopulation = 10\ngenerations = 30\n'
    (tmp_path / "own.toml").write_text(text + "[function]\ninputs = 2\noutputs = 1\n")
    return tmp_path / "own.toml"


@pytest.fixture(scope="module")
def xor(tmp_path_factory):
    out = tmp_path_factory.mktemp("xor")
    command(arguments(out, runs=12, generations=35))
    return out


def test_plain_xarray_reads_the_results(xor):
    runs = xarray.open_zarr(xor).compute()
    assert runs.method.values.tolist() == ["neat", "sdneat", "control"]
    assert runs.best_fitness.dims == ("method", "run", "generation")
    assert 0 < runs.solved.sum() < runs.solved.size
    assert (runs.best_fitness.count("generation") == runs.n_generations).all()
    assert (runs.evaluations.values[~runs.solved.values] == 35 * 150).all()
    assert not (runs.best_fitness.diff("generation").where(~runs.solved) < 0).any()
    assert (runs.duplicated_share.max(["run", "generation"]) > 0).values.tolist() == [False, True, False]


def test_ranks_and_extension_change_nothing(xor, tmp_path):
    command(arguments(tmp_path, ranks=3, runs=5, generations=9))
    command(arguments(tmp_path, ranks=2, runs=12, generations=35))
    assert_identical(xor, tmp_path)


def test_a_method_alone_gives_the_same_runs(xor, tmp_path):
    alone = evolarium.run("sdneat-xor", tmp_path, ranks=1, methods=["control"], runs=2, generations=35)
    np.testing.assert_array_equal(alone["best_fitness"][0], evolarium.open(xor)["best_fitness"][2, :2])


@pytest.mark.parametrize("change", [{"neat.power": 1}, {"population": 50}, {"runs": 3}, {"methods": "neat"}])
def test_changed_settings_are_refused_on_resuming(xor, change, capsys):
    assert execute(arguments(xor, **{"runs": 12, "generations": 35} | change)) == 2
    assert next(iter(change)) in capsys.readouterr().err


def test_a_kill_within_a_run_changes_nothing(own, tmp_path, monkeypatch):
    out = tmp_path / "killed"
    with monkeypatch.context() as slow:
        slow.setenv("NAP", "0.05")
        with subprocess.Popen([EVOLARIUM, *arguments(out, own)], stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: (out / ROOT).exists() and read_root(out)["attributes"]["progress"]["done"])
            process.send_signal(signal.SIGKILL)
    assert 0 < evolarium.open(out)["n_generations"][0, 0] < 30
    assert execute(["report", str(out)]) == 0
    command(arguments(out, own, ranks=2))
    command(arguments(tmp_path / "whole", own))
    assert_identical(out, tmp_path / "whole")


@pytest.mark.parametrize(
    ("fault", "message"), [("1 / 0", "ZeroDivisionError"), ("float('nan')", "fitness is nan"), ("None", "is None")]
)
def test_a_faulty_function_stops_the_run_and_what_was_finished_is_kept(own, tmp_path, monkeypatch, fault, message):
    monkeypatch.setenv("FAULT_AT", "345")
    monkeypatch.setenv("FAULT", fault)
    error = command(arguments(tmp_path / "out", own), status=2).stderr
    assert "sdneat run 0, generation 4, genome 4" in error and message in error
    assert evolarium.open(tmp_path / "out")["n_generations"].values.ravel().tolist() == [30, 4, 0]


def test_a_function_can_be_corrected_until_a_result_rests_on_it(own, tmp_path):
    for body, status in (("None", 2), ("0.125", 0), ("0.5", 2)):
        (tmp_path / "mine.py").write_text(f"def score(network):\n    return {body}\n")
        command(arguments(tmp_path / "out", own, generations=2), status=status)


def test_an_experiment_is_read_once_so_it_can_come_down_a_pipe(tmp_path):
    command(arguments(tmp_path, "/dev/stdin", runs=1), input=experiments.catalogue()["sdneat-xor"])
    assert evolarium.open(tmp_path)["evaluations"].all()


def test_a_champion_is_a_function_and_exports_as_itself(xor, tmp_path):
    network = evolarium.champion(xor)
    assert execute(["export", str(xor), "--format=json", f"--out={tmp_path / 'a.json'}"]) == 0
    exported = oracle.from_json((tmp_path / "a.json").read_text())
    for a, b in np.ndindex(2, 2):
        assert round(network([a, b])[0]) == a ^ b
        assert exported([a, b]) == pytest.approx(network([a, b]))
    assert execute(["export", str(xor), "--format=dot", "--method=neat", "--run=3", f"--out={tmp_path / 'a.dot'}"]) == 0
    links = json.loads(evolarium.champion(xor, "neat", 3).to_json())["links"]
    assert all(
        (f"{li['source']} -> {li['target']} " in (tmp_path / "a.dot").read_text()) == li["enabled"] for li in links
    )
    for refused in (["--format=json", "--run=3"], ["--format=json", "--method=neat", "--run=99"], ["--format=tskit"]):
        assert execute(["export", str(xor), *refused, f"--out={tmp_path / 'b'}"]) == 2
    assert execute(["export", str(xor), "--format=dot", f"--out={tmp_path / 'a.json'}"]) == 2


def test_the_report_animates_the_users_environments_and_their_names_stay_text(tmp_path):
    environments = [{"name": "<script>", "goals": {"count": 2}}, {"name": "b", "pursuers": {"count": 1, "speed": 0.5}}]
    agents = {"environments": environments, "layouts": 1, "steps": 50}
    evolarium.run("sdneat-agents", tmp_path, ranks=1, runs=1, generations=2, population=10, agents=agents)
    assert execute(["report", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "The champion at work" in page


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": "neet"}, "'neat', 'sdneat' or 'control'"),
        (
            {
                "task": "agents",
                "agents.unseen_layouts": 9000,
                "agents.environments": '[{name = "a", goals = {count = 99}}]',
            },
            "500,000",
        ),
        ({"target": 3}, "takes no target"),
        ({"agents.steps": 9}, 'settings for task = "agents"'),
        ({"task": "function"}, "function.inputs"),
        ({"runs": 100_000}, "limit is 2,000,000"),
        ({"task": "gymnasium", "gymnasium.environment": "CartPol-v1"}, "CartPol-v1"),
        ({"task": "agents", "agents.environments": '[{name = "a"}]'}, "needs a count"),
        (
            {"task": "agents", "agents.environments": '[{name = "a", gaols = {}}]'},
            "no setting agents.environments.0.gaols",
        ),
        (
            {"task": "agents", "agents.environments": '[{name = "a", start = [0, 0, 1, 1], goals = {count = 1}}]'},
            "no room",
        ),
    ],
)
def test_bad_settings_are_refused_before_any_work(changes, message, tmp_path, capsys):
    assert execute(arguments(tmp_path / "out", **changes)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_task_brings_its_published_settings():
    blind = experiments.load("sdneat-xor", ["task=poles-blind", "neat.add_node=0.1"]).settings.neat
    assert (blind.weight_coefficient, blind.threshold, blind.add_link, blind.add_node) == (3, 4, 0.3, 0.1)


@pytest.mark.parametrize(
    ("task", "runs", "most"),
    [
        ("xor", 100, 8000),
        *(
            pytest.param(*case, marks=pytest.mark.science)
            for case in (("poles", 100, 4500), ("poles-blind", 20, 45_000))
        ),
    ],
)
def test_plain_neat_matches_the_paper(task, runs, most, tmp_path):
    results = evolarium.run(f"sdneat-{task}", tmp_path, ranks=1, methods=["neat"], runs=runs)
    assert results["solved"].all() and results["evaluations"].mean() <= most
