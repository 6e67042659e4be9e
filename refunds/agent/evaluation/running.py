"""Runs an evaluation on a throwaway desk with no web server, worker or scheduler. Needs no Django settings."""

import os
import subprocess
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing

from refunds.agent.drafters.model_settings import model_variables, read_model_settings
from refunds.agent.evaluation import examiner
from refunds.agent.evaluation.grading import Graded, Trial
from refunds.agent.evaluation.label_file import BadFile
from refunds.agent.evaluation.labels import LabelledSet
from refunds.config.data_dir import data_dir
from refunds.local.desk import SERVICES, LocalDesk
from refunds.local.desk_env import read_saved
from refunds.local.errors import SetupError
from refunds.local.processes import PYTHON_MODULE, last_words

PROGRESS_SECONDS = 10
# A throwaway desk inherits none of these, and a hosted model may be out of reach without them.
_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


def configured_model() -> dict[str, str]:
    """The variables that give a throwaway desk the same model as your own. Raises ModelNotReady."""
    variables = model_variables({**read_saved(data_dir()), **os.environ})
    read_model_settings(variables)
    return variables | {name: value for name, value in os.environ.items() if name.upper() in _NETWORK}


def evaluate(
    labelled: LabelledSet, *, trials: int, model: Mapping[str, str], say: Callable[[str], None]
) -> list[Graded]:
    """With no `model` variables, the rules draft."""
    messages, results = {each.id: each for each in labelled.messages}, []
    say("Starting a throwaway desk.")
    with closing(LocalDesk.throwaway(env=model, report=say).open()) as desk:
        desk.start(*SERVICES, wait=False)
        desk.wait_until_ready("postgres")
        desk.manage("migrate", "--no-input", "--skip-checks")
        desk.wait_until_ready(*SERVICES)
        spoke_at = time.monotonic()
        with closing(_examine(desk, labelled, trials)) as played:
            for trial in played:
                results.append(Graded(messages[trial.id], trial))
                if time.monotonic() - spoke_at > PROGRESS_SECONDS:
                    say(f"{len(results):,} of {len(messages) * trials:,} trials played.")
                    spoke_at = time.monotonic()
    return results


def _examine(desk: LocalDesk, labelled: LabelledSet, trials: int) -> Generator[Trial, None, None]:
    job, log = desk.folder / "labelled.json", desk.folder / "examiner.log"
    job.write_text(labelled.model_dump_json(), encoding="utf-8")
    command = [*PYTHON_MODULE, examiner.__name__, str(trials)]
    with (
        job.open("rb") as given,
        log.open("wb") as errors,
        subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=errors, env=desk.env | {"PYTHONUTF8": "1"}
        ) as process,
    ):
        try:
            yield from map(Trial.model_validate_json, process.stdout or ())
            process.wait()
        finally:
            process.kill()
    said = log.read_text(encoding="utf-8", errors="replace")
    if process.returncode == examiner.BAD_FILE_STATUS:
        raise BadFile(said.strip().splitlines()[-1])
    if process.returncode != 0:
        raise SetupError(f"The evaluation stopped: {last_words(said)}.")
