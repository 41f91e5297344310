"""The commands."""

import gc
import os

# One job uses one core; scale by workers. The libraries read these once, as they load.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

# At the default of 700, collecting takes a large share of the time that imports need.
gc.set_threshold(50_000)
