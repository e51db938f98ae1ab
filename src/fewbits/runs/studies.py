"""What the commands that study transfer share: their config keys."""

from dataclasses import replace

from pydantic import Field

from fewbits.errors import InputError
from fewbits.mdp import soft_solve
from fewbits.runs.tasks import Tasks, TaskSets
from fewbits.transfer.ground import Ground
from fewbits.transfer.table import Rule


class StudyKeys(TaskSets):
    """The tasks, their experts, and how transfer between them is judged.

    Attributes:
        soft_expert: If given, experts are soft-optimal at this beta, in place of optimal.
        ground: The ground metric of W1.
        rule: The rule of success.
    """

    soft_expert: float | None = Field(None, gt=0)
    ground: Ground = "value"
    rule: Rule = "score"

    def tasks(self) -> Tasks:
        """Build the tasks, with the experts asked for."""
        tasks = self.collect()
        if self.soft_expert is None:
            return tasks
        if tasks.experts is not None:
            raise InputError("a task file holds its own expert; leave out soft_expert")
        sources, targets = (
            [soft_solve(task, self.soft_expert).policy for task in side]
            for side in (tasks.sources, tasks.targets)
        )
        return replace(tasks, experts=(sources, targets))
