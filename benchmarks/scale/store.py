"""The steps that need Django. They get a process of their own, so that the timing one stays small.

python -m benchmarks.scale.store fill SIZE | describe
"""

import json
import sys

from benchmarks.scale.sizes import SIZES
from kilearn_site.commands.common import start_django

if __name__ == "__main__":
    start_django()
    if sys.argv[1] == "fill":
        from benchmarks.scale.filling import fill

        fill(SIZES[sys.argv[2]])
    else:
        from benchmarks.scale.sampling import describe_store

        print(json.dumps(describe_store()))
