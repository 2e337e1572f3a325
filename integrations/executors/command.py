"""Restarts a service by running a program."""

from integrations import process, variables
from integrations.executors.outcome import Outcome
from integrations.restart import Restart

MAX_OUTPUT = 8 * 1024  # of each stream


def execute(restart: Restart) -> Outcome:
    assert restart.command
    finished = process.run(
        restart.command,
        timeout_s=restart.timeout_s,
        cwd=restart.cwd,
        env=variables.fill(restart.env),
        max_output=MAX_OUTPUT,
    )
    output = variables.hide(finished.output, restart.env)
    if finished.timed_out:
        summary = f"The command was stopped after {restart.timeout_s:g} s. It may have restarted the service."
        return Outcome("unknown", summary, output)
    return Outcome("done" if finished.exit_code == 0 else "failed", f"The command {finished.ending}.", output)


def check(restart: Restart) -> str:
    assert restart.command
    program = process.locate(restart.command[0], cwd=restart.cwd, env=variables.fill(restart.env))
    return f"{program} is executable. It was not run."
