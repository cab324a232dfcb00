"""Experiment files, overrides and the quick commands."""

import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

from evolarium import experiments
from evolarium.archive.reader import read_root
from evolarium.cli import execute
from evolarium.model import serann
from tests.evolarium.commands import REFERENCE, command
from tests.model.serann.sources import conv, source

NAMES = [
    "sdneat-agents",
    "sdneat-poles",
    "sdneat-poles-blind",
    "sdneat-xor",
    "serann-screen",
    "serann-screen-paper",
    "grn-demo",
    "grn-paper",
    "grn-paper-beta4",
    "grn-small",
    "serann-demo",
    "serann-100",
    "serann-1000",
    "serann-paper",
    "serann-paper-shared",
    "serann-small",
]


def test_list_names_every_experiment(capsys):
    assert execute(["list"]) == 0
    assert set(NAMES) <= {line.split()[0] for line in capsys.readouterr().out.splitlines()}


@pytest.mark.parametrize("name", NAMES)
def test_show_gives_every_setting_and_loads_as_the_same_experiment(name, tmp_path, capsys):
    assert execute(["show", name]) == 0
    text = capsys.readouterr().out
    (tmp_path / "copy.toml").write_text(text)
    experiment = experiments.load(name)
    assert experiments.load(tmp_path / "copy.toml") == experiment
    assert (
        experiments.flatten(tomllib.loads(text)).keys() == experiments.flatten(experiment.settings.model_dump()).keys()
    )
    driver = import_module(f"evolarium.drivers.{experiment.settings.system}.driver").Driver(experiment.settings, None)
    assert driver.total > 0


@pytest.mark.parametrize("archive", sorted(REFERENCE.iterdir()), ids=lambda path: path.name)
def test_show_gives_the_settings_of_an_archive(archive, tmp_path, capsys):
    assert execute(["show", str(archive)]) == 0
    (tmp_path / "copy.toml").write_text(capsys.readouterr().out)
    shown = experiments.flatten(experiments.load(tmp_path / "copy.toml").settings.model_dump())
    assert experiments.flatten(read_root(archive)["attributes"]["settings"]).items() <= shown.items()


def test_the_paper_experiment_is_the_papers():
    settings = experiments.load("serann-paper").settings
    assert (settings.population, settings.generations, settings.development) == (1000, 6000, serann.Protocol())
    assert settings.clones == "trained"
    assert experiments.load("serann-paper-shared").settings == settings.model_copy(update={"clones": "shared"})


def test_a_file_as_windows_saves_it_is_the_same_experiment(tmp_path):
    text = experiments.catalogue()["serann-small"].replace("'relu'", '"relu"').replace("0.2400", "0.24  # alpha")
    (tmp_path / "mine.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert experiments.load(tmp_path / "mine.toml") == experiments.load("serann-small")


def test_a_ribosome_is_found_beside_the_file_that_names_it(tmp_path):
    (tmp_path / "mine.toml").write_text('ribosome = "r.npz"\n' + experiments.catalogue()["serann-small"])
    assert experiments.load(tmp_path / "mine.toml").settings.ribosome == str(tmp_path / "r.npz")


@pytest.mark.parametrize("bits", ["01" * 50, "10" * 50, "0" * 100, " ".join("1" * 100)])
def test_bits_need_no_quotes(bits):
    assert experiments.load("serann-small", [f"ancestors={bits}"]).settings.ancestors == [bits.replace(" ", "")]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("generatoins=5", "nearest is generations"),
        ("learningrate=1", "nearest is development.learning_rate"),
        ("development.seed=1", "nearest is seed"),
        ("population", "KEY=VALUE"),
        ("population=0", "population should be greater than or equal to 1, not 0"),
        ("population=1000000000", "population should be less than or equal to 100000"),
        ("population=1.000", "population should be a valid integer"),
        ("population=1,000", "population should be a valid integer, not '1,000'"),
        ("development.epochs=true", "development.epochs should be a valid integer"),
        ("selection_strength=nan", "selection_strength should be a finite number"),
        ("development.precision=half", "'bfloat16'"),
        ("development.examples=59000", "at most the 60,000 images"),
        ("system=other", "system should be 'serann'"),
        ("genotype_length=64", "ribosome train --genotype-length 64"),
        ("ribosome=absent.npz", "cannot read the ribosome absent.npz"),
        ("ancestors=[]", "ancestors"),
        ("ancestors=0101", "has 100 bits, but this has 4"),
        ("ancestors=con = (", "ancestor 1 is neither bits nor a source"),
        (f"ancestors={source([conv(1, 4, 3)])}", "ancestor 1: line 1: Conv1D cannot take"),
        (f"ancestors={source([conv(2, 64, 3)], merged=['Dense(99)'])}", "max_parameters is 2,000,000"),
        (f"ancestors={source([conv(2, 3, 3)])}", "The nearest that the ribosome can make"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(override, message, tmp_path, capsys):
    assert execute(["run", "serann-small", "--out", str(tmp_path / "out"), "--ranks", "1", "--set", override]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'system = "serann"\npopulation = ', "not valid TOML"),
        ('system =\N{NO-BREAK SPACE}"serann"'.encode(), r"system =\xa0"),
        (b"population = 3", 'needs system = "grn" or system = "sdneat" or system = "serann" above'),
        (b'system = "serann"', "ancestors is required"),
        (b'system = "serann"\n[developmnet]\nepochs = 1', "nearest is [development]"),
        (b'system = "serann"\n[development]\npopulation = 1', "nearest is population"),
        ('system = "serann"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message, tmp_path, capsys):
    (tmp_path / "bad.toml").write_bytes(text)
    assert execute(["show", str(tmp_path / "bad.toml")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show serann-dem", "Did you mean serann-demo?"),
        ("status absent", "does not exist"),
        ("run serann-demo", "--out"),
        ("run serann-demo --out absent --ranks 0", "ranks must be from 1"),
        ("run serann-demo --out absent --ranks 100000", "ranks must be from 1"),
        ("run serann-demo --out pyproject.toml/run --ranks 1", "pyproject.toml"),
        ("ribosome train --out pyproject.toml", "exists"),
        ("ribosome train --out absent.npz --genotype-length 1", "--genotype-length must be"),
        ("ribosome check --ribosome pyproject.toml", "not a file written by"),
        ("ribosome decode 0101", "has 100 bits"),
        ("ribosome encode absent.py", "cannot read absent.py"),
    ],
)
def test_a_bad_command_is_refused_with_the_cause(arguments, message, capsys):
    assert execute(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_encode_and_decode_pipe_into_each_other():
    (text,) = experiments.load("serann-small").settings.ancestors
    bits = command(["ribosome", "encode"], input=text).stdout
    decoded = command(["ribosome", "decode"], input=bits).stdout
    assert decoded == f"# viable: {serann.parse(text).n_parameters:,} parameters\n{text}\n"
    assert command(["ribosome", "encode", "-"], input=decoded).stdout == bits


def test_the_authors_name_for_the_loss_weight_means_ours():
    (text,) = experiments.load("serann-small").settings.ancestors
    theirs = text.replace("loss_weight", "loss_balance").replace(" ", "")
    assert serann.standardise(theirs) == text and serann.parse(theirs) == serann.parse(text)


def test_quick_commands_load_nothing_heavy():
    program = (
        "import sys, evolarium.cli as c; c.execute(['list']); c.execute(['show', 'serann-demo']); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"tensorflow", "numba", "mpi4py", "zarr", "xarray"} & set(loaded)
