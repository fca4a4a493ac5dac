from django.db import connections
from django.db.migrations.executor import MigrationExecutor

from kilearn_core.errors import Conflict


def pending_migrations(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    graph = executor.loader.graph
    known = {*graph.nodes, *(key for each in graph.nodes.values() for key in each.replaces)}
    if not known.issuperset(executor.loader.applied_migrations):
        raise Conflict("This store was written by a newer kilearn. Upgrade kilearn to open it.")
    return bool(executor.migration_plan(graph.leaf_nodes()))
