"""`graphgoblin demo`."""

from typing import Any

from graphgoblin.report.terminal import showing_progress

_HOPS = 5


def demo() -> None:
    """Label two graphs that need different operators. No download."""
    import networkx as nx

    from graphgoblin.synthetic import hop_sign

    karate = nx.karate_club_graph()
    _show(
        "A karate club that split in two (Zachary 1977): which side did each member take?",
        karate,
        [club for _, club in karate.nodes(data="club")],
        ignore=["club"],
    )
    example = hop_sign(_HOPS)
    _show(
        f"A generated task: a node's class is the sign of the sum of the values {_HOPS} hops away.",
        example.graph.adjacency,
        example.classes.tolist(),
        features=example.features,
    )
    print("The call was the same. The labels alone told it how far to look.")


def _show(title: str, graph: Any, truth: list[Any], **options: Any) -> None:
    """Predict from every third label, and score the others."""
    from graphgoblin.api import predict
    from graphgoblin.report.summary import expert_lines, input_sentence

    with showing_progress():
        result = predict(graph, dict(list(enumerate(truth))[::3]), **options)
    right = (result.labels == [truth[node] for node in result.nodes])[~result.known]
    summary = result.summary()
    print(title, input_sentence(summary), "", *expert_lines(summary), "", sep="\n")
    print(
        f"Estimated accuracy: {result.estimated_accuracy:.0%}. "
        f"Hidden labels right: {right.sum()} of {len(right)} ({right.mean():.0%}).",
        end="\n\n\n",
        flush=True,
    )
