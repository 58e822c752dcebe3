"""`sgdtail steps --data`, on files as programs export them."""

import json

import pandas as pd
import pytest

from sgdtail_runner.cli import main

# R's `cars`, from Ezekiel, Methods of Correlation Analysis (1930). lm(dist ~ speed) gives the slope 3.9324.
SPEED = """
4 4 7 7 8 9 10 10 10 11 11 12 12 12 12 13 13 13 13 14 14 14 14 15 15 15 16 16 17 17 17 18 18 18 18
19 19 19 20 20 20 20 20 22 23 24 24 24 24 25
"""
DIST = """
2 10 4 22 16 10 18 26 34 17 28 14 20 24 28 26 34 34 46 26 36 60 80 20 26 54 32 40 32 40 50 42 56 76
84 36 46 68 32 48 52 56 64 66 54 70 92 93 120 85
"""
CARS = pd.DataFrame({"speed": SPEED.split(), "dist": DIST.split()}).astype(float)
CLEAN = CARS.to_csv(index=False)


@pytest.fixture
def run_steps(tmp_path, capsys):
    def run_on_text(text, options="--response dist --regressors speed", encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        status = main(["steps", "--data", str(path), "--tolerance", "2", "--delta", "0.3", *options.split()])
        output = capsys.readouterr()
        assert (status, output.err.count("\n")) in [(0, 0), (2, 1)]
        return output.out or output.err

    return run_on_text


@pytest.mark.parametrize(
    "text",
    [
        CARS.to_csv(index_label="rownames"),
        CARS.to_csv(),
        CARS.to_csv(sep="\t", lineterminator="\r\n"),
        CARS.to_csv(sep=";", index=False),
        CARS.assign(make='Ford, "T"', größe="n/a").to_csv(index=False, quoting=1),
        "\ufeff" + CLEAN.replace("speed,dist", " Speed , DIST "),
        CLEAN.replace(",", ", ") + ",\n,\n\n",
    ],
)
def test_export_gives_same_result_as_clean_file(run_steps, text):
    options = "--json --response dist --regressors speed"
    actual, expected = (json.loads(run_steps(each, options)) for each in (text, CLEAN))
    assert actual["coefficient"] == pytest.approx(3.9324, abs=5e-5)
    for key in "row_count", "dropped_row_count", "lower", "upper":
        assert actual[key] == expected[key]


def test_legacy_encoding_in_unused_column_is_ignored(run_steps):
    assert "3.93241" in run_steps(CARS.assign(größe="groß").to_csv(), encoding="cp1252")


def test_missing_values_are_dropped_and_counted(run_steps):
    output = run_steps(CLEAN + "NA,3\n5,\n")
    assert "50 used, 2 rows dropped" in output and "3.93241" in output


def test_booleans_are_indicators(run_steps):
    """The coefficient of one indicator is the difference of the two means."""
    is_fast = CARS["speed"] > 15
    text = CARS.assign(fast=is_fast).to_csv().replace("True", "TRUE")
    result = json.loads(run_steps(text, "--json --response dist --regressors fast --tolerance 20"))
    assert result["coefficient"] == pytest.approx(
        CARS["dist"][is_fast].mean() - CARS["dist"][~is_fast].mean()
    )


def test_decimal_comma_advice_works(run_steps):
    text = CARS.to_csv(sep=";", decimal=",")
    assert "use --decimal ," in run_steps(text)
    assert "3.93241" in run_steps(text, "--response dist --regressors speed --decimal ,")


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN + "#DIV/0!,3\n", "column 'speed', data row 51: expected a finite number"),
        (CLEAN + '9,"1,200"\n', "got '1,200'"),
        (CLEAN + "770,2149\n", "the total of the other rows"),
        (CLEAN.replace("dist", "distance"), "the header is ['speed', 'distance']"),
        (CARS.assign(x=1).to_csv().replace(",x", ",dist"), "2 columns are named 'dist'"),
        (CARS.to_csv(index_label=False), "first line names every column"),
        ("", "first line names every column"),
    ],
)
def test_invalid_file_is_rejected_with_cause(run_steps, text, message):
    assert message in run_steps(text)


@pytest.mark.parametrize(
    "options, message",
    [
        ("--response dist", "--data requires --response and --regressors"),
        ("--response dist --regressors speed --nu 4", "--nu cannot be combined with --data"),
    ],
)
def test_conflicting_options_are_rejected(run_steps, options, message):
    assert message in run_steps(CLEAN, options)
