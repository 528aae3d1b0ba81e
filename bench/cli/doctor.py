"""`bench doctor`: what this machine has, and what to do about what it lacks."""

import sys

import click


@click.command()
def doctor() -> None:
    """Check the packages, compiler, cache, weights and devices. Paste the output into a bug report."""
    from bench.doctor.examination import examine

    failed = 0
    for finding in examine():
        click.echo(f"{finding.verdict:<8}{finding.subject}: {finding.text}")
        if finding.remedy:
            click.echo(f"{'':<8}{finding.remedy}")
        failed += finding.verdict == "FAILED"
    click.echo(f"Failed: {failed}" if failed else "All that is needed works.")
    sys.exit(1 if failed else 0)
