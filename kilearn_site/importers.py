"""Every importer. The first that recognises a path takes it."""

import learning.importers
import learning.memory.importers
import learning.memory.lessons.transfer
import learning.transcripts.importers
import skills.importers
from kilearn_site.storage.exporting import LAYOUT_CHECK

IMPORTERS = [
    LAYOUT_CHECK,  # It may refuse the whole import, so it comes before anything is stored.
    *skills.importers.IMPORTERS,  # Early, so that a skill's folder is not picked apart.
    *learning.transcripts.importers.IMPORTERS,
    *learning.memory.importers.IMPORTERS,
    *learning.importers.IMPORTERS,
    *learning.memory.lessons.transfer.IMPORTERS,  # After their events.
]
