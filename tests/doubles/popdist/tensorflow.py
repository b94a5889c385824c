from popdist import INSTANCES


def set_ipu_config(config, ipus_per_replica=None, configure_device=True):
    config.select_ipus = [0]
    config.experimental.multi_replica_distribution.process_count = INSTANCES
    return config
