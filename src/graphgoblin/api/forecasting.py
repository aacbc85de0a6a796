"""`forecast`."""

from graphgoblin.api.calls import takes, warn
from graphgoblin.api.model import Model, searched
from graphgoblin.api.result import Result
from graphgoblin.errors import InputError
from graphgoblin.options import ForecastCall, WholeCall, part
from graphgoblin.report.findings import Findings
from graphgoblin.wording import option


class Forecast(Result):
    """A result with a row for each of those asked about, and the model that answered."""

    def __init__(self, findings: Findings, model: Model) -> None:
        assert findings.dataset is not None
        super().__init__(findings, model._inputs, findings.dataset.own)
        self.model: Model = model
        """To save, or to apply at a later date: `model.predict(tables, as_of=...)`."""


@takes(ForecastCall)
def forecast(call: ForecastCall) -> Forecast:
    """Forecast an outcome for each row of a table, from the history of the tables linked to it.

    The examples are made from past dates, at which the outcome is known. The estimate is a
    backtest on the latest of them. Nothing from `as_of` on is read.
    """
    if call.outcome is None:
        raise InputError(f"A forecast needs {option('outcome')}, such as 'COUNT(orders.*) = 0'.")
    model, findings = searched(part(WholeCall, call))
    warn(findings.warnings)
    return Forecast(findings, model)
