"""The commands."""

import os

# One job uses one core; scale by workers. The libraries read these once, as they load.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"
