"""The only classes that a model file can name. The names are part of the format."""

from bagwise.registry import METHODS, TRANSFORMERS

_PARTS = {
    "bagwise.features.distances": ["Distances"],
    "bagwise.features.kernels": ["Products", "Similarities"],
    "bagwise.features.maps": ["Constant", "Linear", "View", "WithConstant"],
    "bagwise.features.scaling": ["Scaler"],
    "bagwise.models.learner": ["InstanceModel"],
    "bagwise.models.qpmil": ["QPMILModel"],
    "bagwise.models.superbags.base": ["SuperbagModel"],
    "bagwise.models.training": ["BagPipeline"],
    "bagwise.solvers.qpmil": ["Solution"],
    "sklearn.pipeline": ["Pipeline"],
}

LOCATIONS = {
    **{name: f"{module}:{name}" for module, names in _PARTS.items() for name in names},
    **{method.class_name: method.location for method in METHODS.values()},
    **TRANSFORMERS,
}
