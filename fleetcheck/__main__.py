import sys

# `python -m` searches the current directory first, and an agent may write there. Some modules are
# imported only once the harness runs.
if not sys.flags.safe_path:
    del sys.path[0]

from .cli import script

script()
