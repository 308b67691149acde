"""What a piece of work's model calls came to."""

from dataclasses import dataclass

from greenroom.formats.words import counted
from greenroom.llm.calls import AttemptResult
from greenroom.llm.prices import dollars


@dataclass
class Spending:
    """What the calls so far came to. None is unknown, which is not zero."""

    calls: int = 0
    tokens: int | None = 0
    cost: float | None = 0.0
    unanswered: int = 0
    """Calls that are under way, or that Stop cut off. They may be billed, but for how much nobody was told."""

    @property
    def cost_in_words(self) -> str:
        return f"{dollars(self.cost)} or more" if self.unanswered and self.cost is not None else dollars(self.cost)

    def begin(self) -> None:
        self.calls += 1
        self.unanswered += 1

    def count(self, result: AttemptResult) -> None:
        self.unanswered -= 1
        if reply := result.paid_for:
            used = reply.usage.input_tokens + reply.usage.output_tokens if reply.usage else None
            self.tokens = None if self.tokens is None or used is None else self.tokens + used
            self.cost = None if self.cost is None or reply.cost is None else self.cost + reply.cost


def spent_in_words(calls: int, tokens: int | None, cost: float | None) -> list[str]:
    return [
        counted(calls, "model call"),
        "tokens unknown" if tokens is None else counted(tokens, "token"),
        "cost unknown" if cost is None else dollars(cost),
    ]
