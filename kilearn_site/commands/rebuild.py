from functools import partial

import click

from kilearn_site.commands.progress import progress_bar
from kilearn_site.commands.setup import with_store


@click.command()
@with_store()
def rebuild() -> None:
    """Recompute buckets and statistics from the stored events.

    Run it after an upgrade that changes the rules, or after changing KILEARN_HALF_LIFE_DAYS. What
    people decided is kept, and the server may keep running.
    """
    from learning.clock_jumps import correct_future_times
    from learning.rebuild import rebuild_statistics

    with progress_bar() as show:
        rebuild_statistics(partial(show, "Events"))
    correct_future_times()
    click.echo("Rebuilt the statistics.")
