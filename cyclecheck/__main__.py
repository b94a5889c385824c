"""`python -m cyclecheck`."""

import sys

from cyclecheck.cli.main import main

sys.exit(main())
