"""The steps that need Django. They get a process of their own, so that the timing one stays small.

python -m benchmarks.scale.database fill SIZE | describe
"""

import json
import sys

from benchmarks.scale.data import SIZES
from kilearn_site.commands.common import start_django

if __name__ == "__main__":
    start_django()
    if sys.argv[1] == "fill":
        from benchmarks.scale.filling import fill

        fill(SIZES[sys.argv[2]])
    else:
        from benchmarks.scale.sampling import describe_database

        print(json.dumps(describe_database()))
