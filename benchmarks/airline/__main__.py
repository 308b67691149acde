import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import airline
from benchmarks.airline.proof import PUBLISHED_PASS_K, prove
from benchmarks.measuring import MET, MISSED, report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.airline", description=airline.__doc__)
    parser.add_argument("data", type=Path, help="the folder with tasks.jsonl and conversations.jsonl")
    if not ((data := parser.parse_args().data) / "conversations.jsonl").is_file():
        parser.error(f"{data} has no conversations.jsonl.")
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        proof = prove(data, Path(folder))
    report("Results that are the published reward", proof.conversations - len(proof.wrong_rewards), at_least=200)
    for task, trial in proof.wrong_rewards:
        print(f"  not task {task}, trial {trial}")
    for k, published in PUBLISHED_PASS_K.items():
        verdict = MET if round(proof.pass_k[k], 3) == published else MISSED
        print(f"{f'pass^{k}':<72} {proof.pass_k[k]:>10.3f} {'':<8} target: {published:.3f}, {verdict}")
    found, wanted = set(proof.passes_doing_nothing), set(proof.asks_for_nothing)
    report("Tasks that an agent passes by doing nothing, found by the audit", len(found & wanted), at_least=19)
    report("Other tasks that the audit names", len(found - wanted), at_most=0)
    report(f"Tool responses as recorded, byte for byte, of {proof.responses:,}", proof.same_responses)
    report("The same but for `state`, which the recordings call `province`", proof.same_but_for_province)
    report("Time, with the import and the audit", time.perf_counter() - started, "s")


main()
