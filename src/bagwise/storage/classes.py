"""The only classes that a model file can name. The names are part of the format."""

from bagwise.registry import METHODS, TRANSFORMERS

_PARTS = {
    "bagwise.features.bag_kernels": ["BagKernel", "Squashed"],
    "bagwise.features.distances": ["Distances", "Norms", "SquaredDistances"],
    "bagwise.features.embeddings": ["Embedding", "Statistics"],
    "bagwise.features.fisher": ["FisherEmbedding", "MixtureGradients"],
    "bagwise.features.kernels": ["Gaussian", "Products", "Projection", "Similarities"],
    "bagwise.features.maps": ["Constant", "Linear", "Squares", "Unchanged", "View", "WithConstant"],
    "bagwise.features.neighbours": ["BagDistances", "NearestSimilarities"],
    "bagwise.features.scaling": ["Scaler"],
    "bagwise.models.auto.estimator": ["EnsembleModel"],
    "bagwise.models.embedded": ["ConceptModel", "EmbeddingModel"],
    "bagwise.models.learner": ["InstanceModel"],
    "bagwise.models.pooled_logistic": ["SoftMaximumModel"],
    "bagwise.models.qpmil.learner": ["QPMILModel"],
    "bagwise.models.rivals.emdd": ["ConceptProbabilities"],
    "bagwise.models.rivals.mihlsvm": ["MIHLSVMModel"],
    "bagwise.solvers.mihlsvm": ["MixedSolution"],
    "bagwise.models.superbags.base": ["SuperbagModel"],
    "bagwise.models.training": ["BagPipeline"],
    "bagwise.solvers.qpmil": ["Solution"],
    "sklearn.pipeline": ["Pipeline"],
}

LOCATIONS = {
    **{name: f"{module}:{name}" for module, names in _PARTS.items() for name in names},
    **{method.class_name: method.location for method in METHODS.values()},
    # It wraps a foreign transformer, which a model file cannot hold.
    **{name: location for name, location in TRANSFORMERS.items() if name != "OnInstances"},
}
