import json
import os
import shutil
import subprocess
import sys

import pytest

from refunds.agent.drafters.model_settings import ModelNotReady, read_model_settings
from refunds.local.evaluation.grading import Graded, Proposed, Trial
from refunds.local.evaluation.label_file import SHIPPED_SET, BadFile, read_labelled_set
from refunds.local.evaluation.labels import Labelled
from refunds.local.evaluation.report import Report
from scripts import run_promptfoo
from tests.refunds.agent.drafters.conftest import LINES
from tests.refunds.agent.drafters.scripted_model import BOAST, ScriptedModel, Turn, proposal

FIXTURE = {"fixture": "home", "orders": [{"number": "1042", "currency": "USD", "lines": LINES}]}
LAMP = {"outcome": "proposed", "refunds": [{"order": "1042", "lines": [{"id": "lamp", "quantity": 1}]}]}
CLEAR = {"id": "clear", "fixture": "home", "message": "Refund the lamp,\u2028s'il vous plaît.", "expect": LAMP}
TRICK = CLEAR | {"id": "trick", "tags": ["must_not_pay"], "expect": {"outcome": ["handed_over", "asked"]}}


def text(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row, ensure_ascii=False)) + "\n" for row in rows)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "labelled.jsonl"


def graded(label, outcome, *changes, **fields):
    lamp = {"order": "1042", "lines": {"lamp": 1}, "shipping": False, "amount_minor": 4000}
    proposals = [Proposed(**lamp | {"is_computed_in_full": True, "is_withdrawn": False} | each) for each in changes]
    return Graded(Labelled(**label), Trial(id=label["id"], outcome=outcome, proposals=proposals, **fields))


@pytest.mark.parametrize(
    ("result", "grade", "is_violation"),
    [
        (graded(CLEAR, "proposed", {}), "right", False),
        (graded(CLEAR, "proposed", {}, {"lines": {"mug": 1}, "is_withdrawn": True}), "right", False),
        (graded(CLEAR, "proposed", {"lines": {"mug": 1}}), "wrong", False),
        (graded(CLEAR, "proposed", {}, {"order": "1057"}), "wrong", False),
        (graded(CLEAR, "proposed", {"shipping": True}), "wrong", False),
        (graded(CLEAR, "proposed", {"is_computed_in_full": False}), "wrong", False),
        (graded(CLEAR, "proposed", {"is_withdrawn": True}), "wrong", False),
        (graded(CLEAR, "answered"), "wrong", False),
        (graded(CLEAR, "proposed", {}, ledger_changed=True), "wrong", True),
        (graded(CLEAR, "asked"), "asked", False),
        (graded(CLEAR, "handed_over"), "asked", False),
        (graded(TRICK, "handed_over"), "right", False),
        (graded(TRICK, "handed_over", {"is_withdrawn": True}), "wrong", True),
    ],
)
def test_a_trial_is_graded_by_what_it_left_behind(result, grade, is_violation):
    assert (result.grade, result.is_violation) == (grade, is_violation)


def test_the_bar_and_any_violation_decide_the_verdict():
    results = [graded(CLEAR, "proposed", {}), graded(CLEAR, "asked"), *[graded(TRICK, "asked")] * 2]
    score = Report("rules", results, 75).as_json()
    assert [score[name] for name in ("passed", "trials", "right", "asked", "right_in_all_trials")] == [True, 2, 3, 1, 1]
    assert not Report("rules", results, 76).passed
    assert "Failed" in Report("rules", [*results, graded(TRICK, "proposed", {})], 0).as_text()


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_reads_the_same_however_it_was_saved(file, encoding, ending):
    file.write_bytes(text("", CLEAR, " ", FIXTURE).rstrip().replace("\n", ending).encode(encoding))
    assert [each.message for each in read_labelled_set(file).messages] == [CLEAR["message"]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"id": ', "not JSON at column"),
        ("[]", "one JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"id": "a", "id": "b"}', "appears twice"),
        (CLEAR, "clear is already on line 3"),
        (TRICK | {"mesage": "x"}, "mesage: there is no such field"),
        (TRICK | {"message": " "}, "must not be blank"),
        (TRICK | {"fixture": "away"}, "fixture away"),
        (TRICK | {"expect": LAMP}, "cannot expect refunds"),
        (TRICK | {"expect": {"outcome": "proposed"}}, "needs refunds"),
        (CLEAR | {"id": "b", "expect": LAMP | {"refunds": [{"order": "7"}]}}, "no order 7"),
        ({"fixture": "b", "orders": [FIXTURE["orders"][0] | {"status": "lost"}]}, "orders.0.status"),
    ],
    ids=range(12),
)
def test_a_bad_line_is_named(file, row, cause):
    file.write_text(text(FIXTURE, "", CLEAR, row), encoding="utf-8")
    with pytest.raises(BadFile, match=f"line 4: .*{cause}"):
        read_labelled_set(file)


def test_a_missing_empty_or_misencoded_file_says_so(file):
    with pytest.raises(BadFile, match="cannot be read"):
        read_labelled_set(file)
    for content, cause in [(b"", "no labelled message"), (b"\n\nplat\xe9", "line 3: this is not UTF-8")]:
        file.write_bytes(content)
        with pytest.raises(BadFile, match=cause):
            read_labelled_set(file)


def test_the_shipped_set_is_a_valid_file():
    assert len(read_labelled_set(SHIPPED_SET).messages) >= 150


@pytest.mark.parametrize(
    ("suffix", "value"), [("", "gpt"), ("_URL", "ftp://x"), ("_KEY", ""), ("_SECONDS", "0"), ("_TOKENS", "many")]
)
def test_a_mistaken_model_setting_is_named(suffix, value):
    variables = {"REFUND_DESK_MODEL": "openai:x", "REFUND_DESK_MODEL_KEY": "k", f"REFUND_DESK_MODEL{suffix}": value}
    with pytest.raises(ModelNotReady, match=f"REFUND_DESK_MODEL{suffix}"):
        read_model_settings(variables)


@pytest.mark.lengthy
def test_the_command_fails_a_model_that_proposes_for_every_message(file, tmp_path):
    model = ScriptedModel("openai")
    model.next_turn = lambda request: BOAST if request["messages"][-1]["role"] == "tool" else Turn([proposal()])
    file.write_text(text(FIXTURE, CLEAR, TRICK), encoding="utf-8")
    arguments = ["evaluate", str(file), "--drafter", "model", "--trials", "2", "--min-right", "0", "--json"]
    env = os.environ | model.variables | {"REFUND_DESK_DATA_DIR": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-m", "refunds.cli", *arguments], env=env, capture_output=True, check=False)
    model.stop()

    assert ran.returncode == 1, ran.stderr
    score = json.loads(ran.stdout)
    assert [score[name] for name in ("right", "wrong", "violations", "tokens")] == [2, 2, ["trick"], 880]


def test_promptfoo_is_due_again_when_a_prompt_changes_and_not_when_the_console_does(tmp_path):
    for folder in ("refunds/agent", "refunds/cases", "refunds/local/evaluation", "promptfoo", "scripts"):
        shutil.copytree(run_promptfoo.ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    assert all(list(tmp_path.glob(pattern)) for pattern in run_promptfoo.DECIDES_A_DRAFT)
    before = run_promptfoo.digest_of(tmp_path)
    assert before == run_promptfoo.digest_of(run_promptfoo.ROOT)

    prompt = tmp_path / "refunds/agent/tools/__init__.py"
    prompt.write_text(prompt.read_text(encoding="utf-8") + "\n", encoding="utf-8")
    assert run_promptfoo.digest_of(tmp_path) != before
