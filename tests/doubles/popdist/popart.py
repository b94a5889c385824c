from cyclecheck import host
from popdist import INSTANCES, LOCAL_REPLICAS


def configureSessionOptions(opts):
    opts.enableReplicatedGraphs = opts.enableDistributedReplicatedGraphs = True
    opts.replicatedGraphCount = LOCAL_REPLICAS
    opts.globalReplicationFactor = INSTANCES * LOCAL_REPLICAS


def getDevice(ipusPerReplica=1, *, connectionType=host.DeviceConnectionType.Always):
    return host.DeviceManager().acquireAvailableDevice(
        ipusPerReplica * LOCAL_REPLICAS, connectionType=connectionType
    )
