"""`SessionOptions` and the settings nested in it, with PopART's names, types and defaults."""
# ruff: noqa: RUF012 - `Settings` copies each default into the instance.

import os
from typing import Any, Dict, List, Optional, Set

from cyclecheck.host import enums
from cyclecheck.host.api.settings import Settings, alias, write_through

__all__ = [
    "AccumulateOuterFragmentSettings",
    "AutodiffSettings",
    "AutomaticLossScalingSettings",
    "BatchSerializationSettings",
    "CommGroup",
    "ExecutionPhaseSettings",
    "ExperimentalSettings",
    "ReplicatedCollectivesSettings",
    "SessionOptions",
    "TensorLocation",
    "TensorLocationSettings",
]


class CommGroup(Settings):
    type: enums.CommGroupType = enums.CommGroupType.All
    replicaGroupSize: int = 0


class TensorLocation(Settings):
    storage: enums.TensorStorage = enums.TensorStorage.OnChip
    loadTileSet: enums.TileSet = enums.TileSet.Compute
    storageTileSet: enums.TileSet = enums.TileSet.Compute
    replicatedTensorSharding: enums.ReplicatedTensorSharding = enums.ReplicatedTensorSharding.Off
    shardingDomain: CommGroup = CommGroup()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) > 1 and isinstance(args[1], enums.ReplicatedTensorSharding):
            args = (args[0], enums.TileSet.Compute, enums.TileSet.Compute, *args[1:])
        super().__init__(*args, **kwargs)


class TensorLocationSettings(Settings):
    location: TensorLocation = TensorLocation()
    minElementsForOffChip: int = 2
    minElementsForReplicatedTensorSharding: int = 8192

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and isinstance(args[0], enums.TensorStorage):
            args = (TensorLocation(args[0]), *args[1:])
        elif "storage" in kwargs:
            kwargs["location"] = TensorLocation(kwargs.pop("storage"))
        super().__init__(*args, **kwargs)


class AutomaticLossScalingSettings(Settings):
    enabled: bool = False
    toTrackTensors: Optional[List[str]] = None
    binEdgeLocation: float = 0.125
    thresholdUpperCountProportion: float = 1e-07
    updatePeriod: int = 1
    gradientTensorTrackingMethod: enums.GradientTensorTrackingMethod = (
        enums.GradientTensorTrackingMethod.AllNonViewChangingGradientTensors
    )


class ReplicatedCollectivesSettings(Settings):
    prepareScheduleForMergingCollectives: bool = False
    mergeAllReduceCollectives: bool = False
    mergeReduceScatterCollectives: bool = False
    mergeAllGatherCollectives: bool = False


class BatchSerializationSettings(Settings):
    factor: int = 0
    concatOnVirtualGraphChange: bool = True
    concatOnExecutionPhaseChange: bool = True
    concatOnPipelineStageChange: bool = True
    transformContext: enums.BatchSerializationTransformContext = (
        enums.BatchSerializationTransformContext.Fwd
    )
    method: enums.BatchSerializationMethod = enums.BatchSerializationMethod.UnrollDynamic
    batchSchedule: enums.BatchSerializationBatchSchedule = (
        enums.BatchSerializationBatchSchedule.Isomorphic
    )


class AutodiffSettings(Settings):
    stitchStrategy: enums.AutodiffStitchStrategy = (
        enums.AutodiffStitchStrategy.RecomputeAllNonInputs
    )


class ExecutionPhaseSettings(Settings):
    phases: int = 0
    stages: int = 2
    weightIOSchedule: enums.ExecutionPhaseIOSchedule = enums.ExecutionPhaseIOSchedule.Preload
    activationIOSchedule: enums.ExecutionPhaseIOSchedule = enums.ExecutionPhaseIOSchedule.Preload
    optimizerStateIOSchedule: enums.ExecutionPhaseIOSchedule = (
        enums.ExecutionPhaseIOSchedule.OnDemand
    )
    accumulatorIOSchedule: enums.ExecutionPhaseIOSchedule = enums.ExecutionPhaseIOSchedule.Preload
    schedule: enums.ExecutionPhaseSchedule = enums.ExecutionPhaseSchedule.Interleaving


class AccumulateOuterFragmentSettings(Settings):
    schedule: enums.AccumulateOuterFragmentSchedule = enums.AccumulateOuterFragmentSchedule.Serial
    excludedVirtualGraphs: List[int] = []


class ExperimentalSettings(Settings):
    _customTransformApplierSettings: Dict[str, List[str]] = {}
    createHostTransferableTensorWithOffset: bool = False

    customTransformApplierSettings = write_through("_customTransformApplierSettings")


class SessionOptions(Settings):
    logDir: str = ""
    exportPoplarComputationGraph: bool = False
    exportPoplarVertexGraph: bool = False
    syntheticDataMode: enums.SyntheticDataMode = enums.SyntheticDataMode.Off
    instrumentWithHardwareCycleCounter: bool = False
    hardwareInstrumentations: Set[enums.Instrumentation] = {enums.Instrumentation.Outer}
    disableGradAccumulationTensorStreams: bool = False
    disableOptimizerStateTensorStreams: bool = False
    enableOutlining: bool = True
    enableOutliningCopyCostPruning: bool = True
    outlineThreshold: float = 1.0
    outlineSequenceBreakCost: float = 10000.0
    accumulationFactor: int = 1
    enableGradientAccumulation: bool = False
    accumulationAndReplicationReductionType: enums.ReductionType = enums.ReductionType.Sum
    meanAccumulationAndReplicationReductionStrategy: enums.MeanReductionStrategy = (
        enums.MeanReductionStrategy.Post
    )
    enableNonStableSoftmax: bool = False
    enablePipelining: bool = False
    subgraphCopyingStrategy: enums.SubgraphCopyingStrategy = (
        enums.SubgraphCopyingStrategy.OnEnterAndExit
    )
    autoRecomputation: enums.RecomputationType = enums.RecomputationType.NoRecompute
    mergeVarUpdate: enums.MergeVarUpdateType = enums.MergeVarUpdateType.Off
    mergeVarUpdateMemThreshold: int = 1000000
    rearrangeAnchorsOnHost: bool = True
    rearrangeStreamsOnHost: bool = False
    executionPhaseSettings: ExecutionPhaseSettings = ExecutionPhaseSettings()
    explicitRecomputation: bool = False
    experimentalSettings: ExperimentalSettings = ExperimentalSettings()
    batchSerializationSettings: BatchSerializationSettings = BatchSerializationSettings()
    aliasZeroCopy: bool = False
    enablePrefetchDatastreams: bool = True
    defaultBufferingDepth: int = 1
    bufferingDepthMap: Dict[str, int] = {}
    virtualGraphMode: enums.VirtualGraphMode = enums.VirtualGraphMode.Off
    virtualGraphSplitRatios: List[float] = []
    enableReplicatedGraphs: bool = False
    replicatedGraphCount: int = 1
    compileEngine: bool = True
    _engineOptions: Dict[str, str] = {}
    _convolutionOptions: Dict[str, str] = {}
    _lstmOptions: Dict[str, str] = {}
    _matmulOptions: Dict[str, str] = {}
    _reportOptions: Dict[str, str] = {}
    _gclOptions: Dict[str, str] = {}
    dotOpNames: bool = False
    separateCallOpPdfs: bool = True
    finalDotOp: int = 10000
    firstDotOp: int = 0
    constantWeights: bool = True
    cachePath: str = "session_cache"
    enableEngineCaching: bool = False
    enableVariablesCaching: bool = True
    enableFloatingPointChecks: bool = False
    enableStochasticRounding: bool = False
    _enableRngStateManagement: bool = False
    enableFullyConnectedPass: bool = True
    partialsTypeMatMuls: str = ""
    enableStableNorm: bool = False
    groupNormStridedChannelGrouping: bool = False
    customCodelets: List[str] = []
    updatableNamedBuffers: List[str] = []
    customCodeletCompileFlags: str = ""
    kahnTieBreaker: str = "greedy"
    timeLimitScheduler: float = 1000000000.0
    swapLimitScheduler: int = 1000000000
    transitiveClosureOptimizationThreshold: int = 100000
    decomposeGradSum: bool = False
    serializedPoprithmsShiftGraphsDir: str = ""
    enableDistributedReplicatedGraphs: bool = False
    globalReplicationFactor: int = 1
    globalReplicaOffset: int = 0
    groupHostSync: bool = False
    strictOpVersions: bool = True
    opxAliasChecking: bool = False
    opxModifyChecking: bool = False
    activationTensorLocationSettings: TensorLocationSettings = TensorLocationSettings()
    weightTensorLocationSettings: TensorLocationSettings = TensorLocationSettings()
    optimizerStateTensorLocationSettings: TensorLocationSettings = TensorLocationSettings()
    accumulatorTensorLocationSettings: TensorLocationSettings = TensorLocationSettings()
    _tensorLocationSettingsOverride: Dict[str, TensorLocation] = {}
    accumulateOuterFragmentSettings: AccumulateOuterFragmentSettings = (
        AccumulateOuterFragmentSettings()
    )
    enableLoadAndOffloadRNGState: bool = False
    automaticLossScalingSettings: AutomaticLossScalingSettings = AutomaticLossScalingSettings()
    replicatedCollectivesSettings: ReplicatedCollectivesSettings = ReplicatedCollectivesSettings()
    useHostCopyOps: bool = False
    enableEfficientOverlapIOTopoCons: bool = False
    enableSupportedDataTypeCasting: bool = True
    enableExplicitMainLoops: bool = False
    enableMergeExchange: bool = True
    ensureFp32LossScaleTensor: bool = False
    delayVarUpdates: bool = True
    scheduleNonWeightUpdateGradientConsumersEarly: bool = False
    dotChecks: Set[str] = set()
    enableInplaceAmbiguityChecking: bool = False
    createImplicitPipeliningFwdOnlyProgram: bool = False
    throwIfLog2ScaleTensorNotInRange: bool = True
    enableConstantFoldingOfMultipleConsumers: bool = True
    useLoopCandidateCreator: bool = False
    stashAllTensorsInferencePipeline: bool = False
    numIOTiles: int = 0

    serializedPoprithmsAnnealGraphsDir = alias("serializedPoprithmsShiftGraphsDir")
    defaultPrefetchBufferingDepth = alias("defaultBufferingDepth")
    prefetchBufferingDepthMap = alias("bufferingDepthMap")
    engineOptions = write_through("_engineOptions")
    convolutionOptions = write_through("_convolutionOptions")
    lstmOptions = write_through("_lstmOptions")
    matmulOptions = write_through("_matmulOptions")
    reportOptions = write_through("_reportOptions")
    gclOptions = write_through("_gclOptions")
    tensorLocationSettingsOverride = write_through("_tensorLocationSettingsOverride")

    def __init__(self) -> None:
        super().__init__()
        for variable in ("POPART_CACHE_DIR", "POPXL_CACHE_DIR"):
            if variable in os.environ:
                self.enableEngineCaching = True
                self.cachePath = os.environ[variable]

    def enableExplicitIR(self, enable: bool) -> None:
        self.useHostCopyOps = self.enableExplicitMainLoops = self.explicitRecomputation = enable

    def getGlobalReplicationFactor(self) -> int:
        if self.enableDistributedReplicatedGraphs:
            return self.globalReplicationFactor
        return self.replicatedGraphCount if self.enableReplicatedGraphs else 1
