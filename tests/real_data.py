"""Where the public data sets are looked for. Their terms keep them out of the repository."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("FACTORSCOPE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
