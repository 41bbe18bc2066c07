"""The only classes that a model file can name. The names are part of the format."""

from bagwise.registry import ESTIMATORS, TRANSFORMERS

_PARTS = {
    "bagwise.features.bag_kernels": ["BagKernel", "Squashed"],
    "bagwise.features.distances": ["Distances", "Norms", "SquaredDistances"],
    "bagwise.features.embeddings": ["Embedding", "Statistics"],
    "bagwise.features.fisher": ["FisherEmbedding", "MixtureGradients"],
    "bagwise.features.kernels": ["Gaussian", "Products", "Projection", "Similarities"],
    "bagwise.features.maps": ["Constant", "Linear", "Squares", "Unchanged", "View", "WithConstant"],
    "bagwise.features.neighbours": ["BagDistances", "NearestSimilarities"],
    "bagwise.features.scaling": ["Scaler"],
    "bagwise.models.auto.ensemble": ["EnsembleModel"],
    "bagwise.models.embedded": ["ConceptModel", "EmbeddingModel"],
    "bagwise.models.learner": ["InstanceModel"],
    "bagwise.models.pooled": ["SoftMaximumModel"],
    "bagwise.models.qpmil.learner": ["QPMILModel"],
    "bagwise.models.baselines.emdd": ["ConceptProbabilities"],
    "bagwise.models.baselines.mihlsvm": ["MIHLSVMModel"],
    "bagwise.solvers.mihlsvm": ["MixedSolution"],
    "bagwise.models.superbags.base": ["SuperbagModel"],
    "bagwise.models.predictor": ["Predictor"],
    "bagwise.models.covariates": ["Adjustment", "CovariateCoding"],
    "bagwise.targets.continuous": ["Errors", "Thresholds"],
    "bagwise.targets.survival": ["BaselineHazard"],
    "bagwise.tasks": [
        "ManyClasses",
        "ManyLabels",
        "Ordinal",
        "Regression",
        "Survival",
        "TwoClasses",
    ],
    "bagwise.models.training": ["BagPipeline"],
    "bagwise.solvers.qpmil": ["Solution"],
    "sklearn.pipeline": ["Pipeline"],
}

LOCATIONS = {
    **{name: f"{module}:{name}" for module, names in _PARTS.items() for name in names},
    **ESTIMATORS,
    # It wraps a foreign transformer, which a model file cannot hold.
    **{name: location for name, location in TRANSFORMERS.items() if name != "OnInstances"},
}
