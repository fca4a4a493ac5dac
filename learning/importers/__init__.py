"""Events from other systems and from files, for `kilearn import`."""

from kilearn_core.transfer import Importer
from learning.importers import decisions, event_lines, learning_db, workflow_logs

IMPORTERS = [
    Importer(learning_db.recognises, learning_db.load),
    Importer(workflow_logs.recognises, workflow_logs.load),
    Importer(event_lines.recognises, event_lines.load),
    Importer(decisions.recognises, decisions.load),  # After their events.
]
