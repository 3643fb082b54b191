"""What handles, names, records, vectors and columns mean in compiled code. Importing this teaches Numba."""

from ecs.jit.values import addresses as addresses
from ecs.jit.values import changes as changes
from ecs.jit.values import columns as columns
from ecs.jit.values import constants as constants
from ecs.jit.values import mistakes as mistakes
from ecs.jit.values import records as records
from ecs.jit.values import scalars as scalars
from ecs.jit.values import transforms as transforms
from ecs.jit.values import vectors as vectors
