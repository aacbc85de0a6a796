"""`predict`."""

from graphgoblin.api.calls import takes, warn
from graphgoblin.api.job import Job
from graphgoblin.api.result import Result
from graphgoblin.options import PredictCall


@takes(PredictCall)
def predict(call: PredictCall) -> Result:
    """Answer for every node of `graph`, from the answers that are known.

    Each keyword is also a flag of the command. Input that cannot be used raises an `InputError`,
    whose message gives the cause and the remedy.
    """
    with Job.reading(call) as job:
        task = job.task()
        inference = job.corrected(task, job.infer(task))
        findings = job.findings(task, inference, job.assess(task, inference))
    warn(findings.warnings)
    return Result(findings, job.inputs, job.dataset.own)
