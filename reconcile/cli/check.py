"""The command that checks a study."""

import sys

from reconcile.cli.options import StudyFile


def check(study_file: StudyFile) -> None:
    """List every input problem, then the expected cost.

    Reads all that a run would read, and samples nothing.
    """
    from reconcile.workflows.check import checked_study, describe_study

    study = checked_study(study_file)
    for kind, messages in (("Warning", study.warnings), ("Note", study.notes)):
        for message in messages:
            print(f"{kind}: {message}", file=sys.stderr)
    for subject, value in describe_study(study):
        print(f"{subject:<17}{value}")
