"""Features of the kinds that real graphs have, as views of each node's hidden traits."""

import numpy as np
from numpy.random import Generator
from scipy import sparse, special

from graphgoblin.graph import Features, Graph, Indices, Matrix, Sparse
from graphgoblin.operators import walk
from graphgoblin.synthetic.draws import log_uniform, one_of


def class_features(
    graph: Graph, classes: Indices, groups: Indices, signal: float, pull: float, random: Generator
) -> Features:
    """Words, an embedding or a table; now and then some nodes' rows are missing, and zero.

    A node's traits sum its class's, its group's, its own, and `pull` times its neighbours'.
    With a `signal` of 1, the features alone tell the class about as well as Cora's do.
    """
    size, count = len(classes), classes.max() + 1
    width = int(random.integers(16, 40)) + count
    view = one_of({_words: 0.72, _embedding: 0.2, table: 0.08}, random)
    # More classes need more room for the same accuracy, and a few words show little of the traits.
    gain = {_words: 7, _embedding: 1.4, table: 2.4}[view] * np.sqrt((1 + np.log(count)) / width)
    # Classes come in families and stand out unequally, so some pairs are far harder than others.
    families = random.standard_normal((count, width))[random.integers(count, size=count)]
    centres = random.standard_normal((count, width)) * random.lognormal(0, 0.2, (count, 1))
    centres += random.uniform(0, 0.8) * families
    # Some nodes are less typical of their class, and lean towards another.
    leaning = random.beta(0.5, random.uniform(1.5, 5), (size, 1))
    blend = (1 - leaning) * centres[classes] + leaning * centres[random.permutation(classes)]
    traits = signal * gain * blend + random.standard_normal((size, width))
    traits += random.uniform(0.2, 0.9) * random.standard_normal((groups.max() + 1, width))[groups]
    traits += pull * walk(1).apply(graph, traits)
    present = random.random(size) >= one_of({0: 0.87, 0.1: 0.07, 0.5: 0.06}, random)
    return sparse.diags_array(present, dtype=np.float32) @ view(traits / traits.std(), random)


def _words(traits: Matrix, random: Generator) -> Sparse:
    """A bag of words from a mixture of topics over a Zipf vocabulary: 0/1, counts or TF-IDF."""
    size, width = traits.shape
    vocabulary = int(log_uniform(250, 1000, random))
    zipf = (np.arange(vocabulary) + 5.0) ** -random.uniform(0.6, 1.1)
    keywords = random.gamma(log_uniform(0.02, 0.12, random), size=(width, vocabulary))
    topics = zipf * (keywords / keywords.mean() + random.uniform(0.1, 1))
    topics /= topics.sum(axis=1, keepdims=True)
    mixtures = special.softmax(random.uniform(1.8, 3) * traits, axis=1)
    lengths = log_uniform(15, 120, random) * random.lognormal(0, random.uniform(0.2, 0.8), size)
    # Draw how often each node uses each topic, then a word for each use.
    uses = random.poisson(np.minimum(lengths, 400)[:, None] * mixtures).T
    nodes = np.repeat(np.tile(np.arange(size), width), uses.ravel())
    drawn = np.concatenate(
        [
            random.choice(vocabulary, count, p=topic)
            for topic, count in zip(topics, uses.sum(axis=1), strict=True)
        ]
    )
    counts = sparse.csr_array((np.ones(len(nodes), np.float32), (nodes, drawn)), (size, vocabulary))
    match one_of({"present": 0.7, "counts": 0.15, "tf-idf": 0.15}, random):
        case "present":
            counts.data[:] = 1
        case "tf-idf":
            counts.data *= np.log((size + 1) / np.bincount(counts.indices)[counts.indices])
    return counts


def _embedding(traits: Matrix, random: Generator) -> Matrix:
    """Dense columns off the origin, with a decaying spectrum, as from a language model."""
    size, width = traits.shape
    columns = int(log_uniform(24, 300, random))
    decay = np.arange(1, width + 1) ** -random.uniform(0, 0.6)
    mixing = decay[:, None] * random.standard_normal((width, columns)) / np.linalg.norm(decay)
    vectors = np.tanh(traits @ mixing + random.normal(0, 0.5, columns))
    vectors += log_uniform(0.1, 1, random) * random.standard_normal((size, columns))
    return vectors.astype(np.float32)


def table(traits: Matrix, random: Generator) -> Matrix:
    """Some of the traits as unscaled columns: plain, skewed, or yes and no."""
    values = traits[:, : random.integers(4, 30)]
    columns = values.shape[1]
    forms = [values, np.exp(values), values > random.normal(0, 0.7, columns)]
    shaped = np.choose(random.choice(3, columns, p=[0.5, 0.25, 0.25]), forms)
    return (shaped * random.lognormal(0, 1.5, columns)).astype(np.float32)
