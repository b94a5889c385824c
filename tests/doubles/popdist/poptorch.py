import poptorch

from popdist import INSTANCES, LOCAL_REPLICAS


class Options(poptorch.Options):
    def __init__(self, ipus_per_replica=None):
        super().__init__()
        super().replicationFactor(LOCAL_REPLICAS)
        self.Distributed.configureProcessId(0, INSTANCES)
        self._ipus_per_replica = ipus_per_replica

    def replicationFactor(self, replication_factor):
        raise RuntimeError("Cannot call `replicationFactor` with popdist.poptorch.Options")

    def useIpuId(self, ipu_id):
        raise RuntimeError("Cannot call `useIpuId` with popdist.poptorch.Options")
