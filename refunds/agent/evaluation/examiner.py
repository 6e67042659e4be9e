"""Runs inside the throwaway desk. It reads a labelled set on standard input, and prints a line for each trial."""

import sys

import django

from refunds.agent.evaluation.label_file import BadFile
from refunds.agent.evaluation.labels import LabelledSet

BAD_FILE_STATUS = 3


def main(trials: int) -> None:
    labelled = LabelledSet.model_validate_json(sys.stdin.buffer.read())
    django.setup()
    from refunds.agent.evaluation.trials import play_all  # Models can be imported only now.

    try:
        for trial in play_all(labelled, labelled.messages * trials):
            print(trial.model_dump_json(), flush=True)
    except BadFile as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_FILE_STATUS)


if __name__ == "__main__":
    main(int(sys.argv[1]))
