"""Rewrite the manifest of format 1 as one of format 2. Only this module knows the old names."""

from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]

_TAGS = {
    "BagDistances": "bag distances",
    "BagKernel": "bag kernel",
    "ConceptModel": "concept model",
    "ConceptProbabilities": "concept probabilities",
    "Constant": "constant",
    "Distances": "distances",
    "Embedding": "embedding",
    "EmbeddingModel": "embedding model",
    "EnsembleModel": "ensemble model",
    "FisherEmbedding": "fisher embedding",
    "Gaussian": "gaussian",
    "InstanceModel": "instance model",
    "Linear": "linear",
    "MIHLSVMModel": "mihlsvm model",
    "MixtureGradients": "mixture gradients",
    "NearestSimilarities": "nearest similarities",
    "Norms": "norms",
    "Products": "products",
    "Projection": "projection",
    "QPMILModel": "qpmil model",
    "Scaler": "scaler",
    "Similarities": "similarities",
    "SoftMaximumModel": "soft maximum model",
    "SquaredDistances": "squared distances",
    "Squares": "squares",
    "Squashed": "squashed embedding",
    "Statistics": "statistics",
    "SuperbagModel": "superbag model",
    "Unchanged": "identity",
    "View": "pooled map",
    "WithConstant": "with constant",
}
_KEYS = {"views": "pooled_maps"}
_PIPELINES = {"Pipeline": "scikit-learn", "BagPipeline": "bagwise"}
_TASKS = {"binary": "two classes", "multiclass": "many classes", "multilabel": "many labels"}
_SUPERBAG_DIAGNOSTICS = ("labels", "sizes", "n_rounds", "stop_reason", "rank")
_ROLES = ("bag", "label", "group", "instance id", "instance label", "x coordinate", "y coordinate")
_FILE = "(file name)"


def from_format_1(manifest: Node) -> Node:
    """Arrays keep their numbers. A schema stays among the model's fitted attributes."""
    return manifest | {"schema": None, "model": _migrated(manifest["model"])}


def _migrated(node: Any) -> Any:
    match node:
        case {"class": name, "number": number, "given": given, "learned": learned}:
            given, learned = (dict(_migrated(each["dict"])) for each in (given, learned))
            return {"number": number, **_object(name, given, learned)}
        case dict():
            return {key: _migrated(item) for key, item in node.items()}
        case list():
            return [_migrated(item) for item in node]
    return node


def _object(name: str, given: Node, learned: Node) -> Node:
    if name in ("Solution", "MixedSolution"):
        return _plain(given)
    if name in _TAGS:
        return _part(_TAGS[name], **_fields(name, given))
    if (roles := learned.pop("columns_", None)) is not None:
        learned["schema_"] = _schema(dict(roles["dict"]))
    if name in _PIPELINES:
        steps = given["steps"] if isinstance(given["steps"], list) else given["steps"]["tuple"]
        pairs = [step if isinstance(step, list) else step["tuple"] for step in steps]
        return {"pipeline": _PIPELINES[name], "steps": dict(pairs), "fitted": learned}
    if name == "FillAndEncode":
        learned["ignores_case_"] = True
    if "models_" in learned:
        task = _part(_TASKS[learned.pop("label_kind_")], classes=learned["classes_"])
        learned["predictor_"] = _part("predictor", task=task, models=learned.pop("models_"))
    return {"estimator": name, "parameters": given, "fitted": learned}


def _fields(name: str, given: Node) -> Node:
    if "solution" in given:
        given["diagnostics"] = given.pop("solution")
    if name == "QPMILModel":
        given["threshold"] = dict(given["diagnostics"]["dict"])["threshold"]
    if name == "SuperbagModel":
        given["diagnostics"] = _plain({key: given.pop(key) for key in _SUPERBAG_DIAGNOSTICS})
    return {_KEYS.get(field, field): value for field, value in given.items()}


def _schema(roles: dict[str, str]) -> Node:
    """From `columns_`, which mapped a role to a name.

    Its entry "last" was the number of columns of a table without a header, where that mattered.
    """
    columns = [
        (name, role)
        for role in _ROLES
        if roles.get(role, _FILE) != _FILE
        for name in (roles[role].split(", ") if role == "label" else [roles[role]])
    ]
    positions = [str(number + 1) for number in range(int(roles.get("last", 0)))]
    columns += [(name, "unused") for name in positions if name not in dict(columns)]
    parts = [_part("column", name=name, role=role) for name, role in columns]
    return _part("schema", columns={"tuple": parts}, has_header=not positions)


def _part(tag: str, /, **fields: Any) -> Node:
    return {"part": tag, "fields": fields}


def _plain(values: Node) -> Node:
    return {"dict": [list(pair) for pair in values.items()]}
