"""The lines that ``doctor`` prints."""

import subprocess
import sys
from collections.abc import Iterable
from typing import Literal, NamedTuple

import click

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


class Finding(NamedTuple):
    """The result of one check. A note matters only to some uses."""

    level: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str = ""


def show(findings: Iterable[Finding]) -> bool:
    """Print each finding as it is made, and return whether any is a failure."""
    failed = False
    for finding in findings:
        level = click.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
        click.echo(f"{level}  {finding.subject:10} {finding.text}")
        if finding.remedy:
            click.echo(f"{'':17}{finding.remedy[0].upper()}{finding.remedy[1:]}")
        failed |= finding.level == "FAIL"
    return failed


def probe(code: str) -> subprocess.CompletedProcess[str]:
    """Run `code` apart, because a library that was built for another NumPy may crash."""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
