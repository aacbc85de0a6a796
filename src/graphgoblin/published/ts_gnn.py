"""TS-GNN (Finkelshtein et al.): a pretrained network that suits any features and classes."""

import numpy as np
from scipy.special import softmax

from graphgoblin.graph import Features, Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference, Settings
from graphgoblin.operators import high_pass, walk
from graphgoblin.published.conclusion import conclude, sole_expert
from graphgoblin.published.conversions import Conversions
from graphgoblin.published.folds import deal_folds, held_out_scores
from graphgoblin.published.least_squares import raw_features
from graphgoblin.published.mixture import labelled_rows
from graphgoblin.runtime.extra import require_torch
from graphgoblin.runtime.progress import report
from graphgoblin.weights import storage

NETWORKS = {"ts-mean": "TS-Mean", "ts-gat": "TS-GAT"}


def ts_gnn(method: str, task: Task, settings: Settings) -> Inference:
    require_torch(f"The method '{method}'")
    import torch

    from graphgoblin.published.networks.hop import two_hops
    from graphgoblin.published.networks.triple_symmetry import TripleSymmetry

    with torch.device("meta"):  # Drawing initial values would disturb the caller's generator.
        network = TripleSymmetry(attentive=method == "ts-gat")
    tensors = storage.tensors_for(method, settings.weights)
    network.load_state_dict({k: torch.tensor(v) for k, v in tensors.items()}, assign=True)
    features, views = feature_views(task)

    def scores(kept: Vector, nodes: Indices) -> Matrix:
        maps = Conversions.fit([view[kept] for view in views], task.target.matrix[kept])
        with torch.no_grad():
            logits = network(two_hops(task.graph.links(), nodes), features, shown(task, kept), maps)
        return softmax(logits.double().numpy(), axis=1)

    report("applying the network to every node")
    everywhere = scores(np.ones(len(task.labelled), bool), np.arange(task.graph.size))
    report("applying it to held-out labels")
    folds = deal_folds(task, np.random.default_rng(settings.seed))
    held_out = held_out_scores(task, folds, [scores(~fold, task.labelled[fold]) for fold in folds])
    experts = sole_expert(NETWORKS[method], task, settings.seed)
    return conclude(task, settings, np.vstack([everywhere, held_out]), experts)


def feature_views(task: Task) -> tuple[Features, list[Matrix]]:
    """X with rows of unit length, and the labelled rows of X, P X and (I − P) X."""
    from sklearn.preprocessing import normalize

    features = normalize(raw_features(task))
    return features, labelled_rows(task, features, [walk(0), walk(1), high_pass(1)])


def shown(task: Task, kept: Vector) -> Matrix:
    """Y, shape (nodes, classes): one-hot on the labels that `kept` selects, and 0 elsewhere."""
    labels = np.zeros((task.graph.size, task.target.width), np.float32)
    labels[task.labelled[kept]] = task.target.matrix[kept]
    return labels
