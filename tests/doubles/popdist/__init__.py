"""A double of PopDist, as under `poprun --num-instances 2 --num-replicas 4`.

Its source is closed, so this has only the calls that Graphcore's tests and examples make.
"""

INSTANCES = 2
LOCAL_REPLICAS = 2
