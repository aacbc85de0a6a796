"""Jobs about links, by the product and by the usual closed forms.

Those are GF-CF (Shen et al. 2021) to recommend, resource allocation (Zhou et al. 2009) for missing
links, and a source's own recent targets, then the popular ones, for the next links.
"""

from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.utils.extmath import randomized_svd

import graphgoblin as gg
from graphgoblin.api.links import reading
from graphgoblin.benchmarks.jobs.folder import JobFolder
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix
from graphgoblin.io.values import as_ids, places_in
from graphgoblin.io.writing import column
from graphgoblin.links.space import PairSpace, inverse, normalised
from graphgoblin.options import LinksCall
from graphgoblin.runtime.threads import blocks

CLOSED_FORM = "closed-form"
TOP = 20


def score_links(job: JobFolder, method: str, seed: int, answers: pl.DataFrame) -> tuple[float, Any]:
    """The job's metric, in the mean over its dates, and the method's estimate of it."""
    if method not in ("auto", CLOSED_FORM):
        raise InputError(f"Only auto and {CLOSED_FORM} predict links.")
    answers = answers.with_columns(as_ids(answers[end]) for end in ("source", "target"))
    values, estimates = [], []
    for truth in answers.partition_by("as_of") if "as_of" in answers else [answers]:
        call: dict[str, Any] = link_call(job) | {"seed": seed}
        call |= {"as_of": truth["as_of"][0]} if "as_of" in truth else {}
        call |= {"pairs": truth.select("source", "target")} if "linked" in truth else {}
        if method == "auto":
            links = gg.predict_links(**call)
            found = links.to_frame(library="polars")
            estimates.append(links.metrics[job.metric].value)
        else:
            found = closed_form(LinksCall(**call))
        is_ranking = "linked" in truth
        values.append(
            roc_auc_score(truth["linked"], found["score"]) if is_ranking else recall(found, truth)
        )
    return fmean(values), fmean(estimates) if estimates else None


def link_call(job: JobFolder) -> dict[str, Any]:
    tables = job.path / "tables"
    graph = gg.Tables(tables, job.keys, job.times) if job.keys else tables / "edges.parquet"
    nodes = tables / "nodes.parquet"
    return {"graph": graph, "nodes": nodes if nodes.exists() else None, **job.options}


def recall(lists: pl.DataFrame, truth: pl.DataFrame) -> float:
    """The share of a source's true targets that its list holds, in the mean over those with any."""
    ends = pl.col("source", "target").cast(pl.String)
    joined = truth.select(ends).join(lists.select(ends, hit=1), ["source", "target"], "left")
    return fmean(joined.group_by("source").agg(pl.col("hit").fill_null(0).mean())["hit"])


def closed_form(call: LinksCall, *, page_rank: bool = False) -> pl.DataFrame:
    """Lists, or scores for the call's pairs. Within one table, PageRank may be asked for."""
    with reading(call, None) as (found, question):
        space, tables = question.space({}, call.seed), [found.table(0), found.table(1)]
        if call.pairs is not None:
            starts, ends = map(places_in, (each.ids for each in tables), call.pairs.to_numpy().T)
            shared = space.links()[starts].multiply(space.links()[ends])
            return pl.DataFrame({"score": shared @ inverse(space.degrees())})
        sources, best = np.arange(space.shape[0]), []
        scorer = _page_rank if page_rank else _usual
        for part in blocks(len(sources), 1000):
            scores = scorer(space, sources[part])
            scores[space.taken[sources[part]].nonzero()] = -np.inf
            best.append(np.argpartition(scores, -TOP, axis=1)[:, -TOP:].flatten())
    ids = tables[0].ids[sources.repeat(TOP)], tables[1].ids[np.concatenate(best)]
    return pl.DataFrame({"source": column(ids[0]), "target": column(ids[1])})


def _usual(space: PairSpace, sources: Indices) -> Matrix:
    own = space.links()[sources]
    if space.ages is not None:
        popular = space.degrees(0.25, back=True)
        return space.links(4.0)[sources].toarray() + 0.1 * popular / popular.max()
    if space.one_table:
        return (own @ normalised(space.links(), 1, 0)).toarray()

    def filters() -> tuple[sparse.csr_array, Matrix]:
        step = normalised(space.links())
        return (step.T @ step).tocsr(), randomized_svd(step, 256, n_iter=4, random_state=0)[2]

    (together, low), roots = space.cached("filters", filters), space.roots(back=True)
    return (own @ together).toarray() + (own @ (low / roots).T) @ (0.3 * low * roots)


def _page_rank(space: PairSpace, sources: Indices) -> Matrix:
    step = normalised(space.links(), 0, 1)
    walk = np.zeros((space.shape[0], len(sources)), np.float32)
    walk[sources, np.arange(len(sources))] = 1
    visits = np.zeros_like(walk)
    for _ in range(20):
        walk = step @ walk * np.float32(0.85)
        visits += walk
    return visits.T
