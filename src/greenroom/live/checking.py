"""From the rules that a visit tried to its outcome."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from greenroom.live.events import VisitEnded
from greenroom.live.holding import Visiting
from greenroom.live.model_calls import call_model
from greenroom.live.validators import Check, check_all
from greenroom.llm.calls import Reply, Request
from greenroom.playbook.scenarios import Verdict
from greenroom.playbook.validators import Validator


async def run_validators(
    visiting: Visiting, validators: Sequence[Validator], output: str, call: str = "judge"
) -> list[dict[str, Any]]:
    numbers = itertools.count(1)

    async def ask_judge(request: Request) -> Reply:
        model = request.model or visiting.frame.playbook.spec.model
        return await call_model(visiting, f"{call} {next(numbers)}", replace(request, model=model))

    return [asdict(check) for check in await check_all(validators, output, visiting.names, ask_judge)]


def failed(rule: str, reason: str) -> dict[str, Any]:
    return asdict(Check(rule, "block", passed=False, reason=reason))


def verdict_of(checks: Iterable[Mapping[str, Any]]) -> Verdict:
    severities = {check["severity"] for check in checks if not check["passed"]}
    return "block" if "block" in severities else "warn" if severities else "pass"


def judged(output: str, checks: list[dict[str, Any]], *, speaks: bool = False) -> VisitEnded:
    verdict, rules = verdict_of(checks), list(dict.fromkeys(check["name"] for check in checks if not check["passed"]))
    speaks = speaks and verdict != "block"
    return VisitEnded(verdict=verdict, failed_rules=rules, output=output, checks=checks, speaks=speaks)
