"""The steps that bring what an older model file holds up to date.

A step takes the fields of one old record and returns what stands in its place, usually a record
with the next tag. The record's parts are up to date already. Steps handle plain data only and
import no stored class, so a step that is written stays right however the classes change:

    @step("view.own/1")
    def _own_names_its_table(old: Fields) -> Record:
        return Record("view.own/2", old | {"table": None})
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from graphgoblin.runtime.digests import digests, sides

Fields = dict[str, Any]
"""Each is None, a flag, a number, text, an array, a record, or a tuple or dict of those."""


@dataclass(frozen=True, eq=False)
class Record:
    """A stored object as plain data."""

    tag: str
    fields: Fields


Upgrade = Callable[[Fields], Any]
STEPS: dict[str, Upgrade] = {}


def step(tag: str) -> Callable[[Upgrade], Upgrade]:
    return lambda upgrade: STEPS.setdefault(tag, upgrade)


def upgraded(name: str, fields: Fields) -> Any:
    """What a file calls `name`, after every step that applies to it."""
    value: Any = Record(VERSION_1_TAGS.get(name, name), fields)
    while isinstance(value, Record) and value.tag in STEPS:
        value = STEPS[value.tag](value.fields)
    return value


@step("encoding/1")
def _encoding_describes_a_database(old: Fields) -> Record:
    """It had the target's columns itself, any other tables apart, and no word of a plain graph."""
    layout: Fields = old["related"].fields if old["related"] else {"target": "node"}
    target, relations = layout["target"], layout.get("relations", ())
    schema = {name: layout[name] for name in layout if name not in ("types", "relations")}
    schema |= {"coordinates": old["coordinates"], "near_is_graph": old.get("near_is_graph", False)}

    def has_own_edges(table: Fields) -> bool:
        inward = [key.fields["parent"] == target for key in table["keys"]]
        return all(inward) if table["is_link"] else table["name"] == target and any(inward)

    tables = [has_own_edges(table.fields) for table in layout.get("tables", ())]
    has_graph = schema["near_is_graph"] or (any(tables) if tables else layout.get("side") is None)
    if has_graph and not any(r.fields["source"] == r.fields["target"] == target for r in relations):
        plain = {"name": "edges", "kind": None, "source": target, "target": target}
        plain |= {"directed": True, "encoders": (), "weightings": ()}
        relations = (*relations, Record("layout.relation/1", plain))
    own = Record("layout.type/1", {"name": target, "encoders": old["columns"]})
    kept = "task", "classes", "positive", "against_rest", "only_positives", "label"
    new = {"schema": Record("schema/1", schema), "tables": (own, *layout.get("types", ()))}
    return Record("encoding/2", {name: old[name] for name in kept} | new | {"relations": relations})


@step("ensemble/1")
def _ensemble_knows_what_helps(old: Fields) -> Record:
    return Record("ensemble/2", old | {"gains": None})


@step("link.warp/1")
def _warp_may_have_a_floor(old: Fields) -> Record:
    return Record("link.warp/2", old | {"least": None})


@step("assessment/1")
def _assessment_may_withhold_its_estimates(old: Fields) -> Record:
    return Record("assessment/2", old | {"withheld": None})


@step("fingerprint/1")
def _fingerprint_holds_no_ids_or_rows(old: Fields) -> Record:
    bits = None if old["rows"] is None else sides(old["rows"], old["nodes"])
    new = {"digests": digests(map(str, old["ids"])), "sides": bits}
    return Record("fingerprint/2", new | {"edges": old["edges"], "nodes": old["nodes"]})


@step("view.path/1")
def _path_holds_no_ids(old: Fields) -> Record:
    identities = tuple(digests(old.get("identities", ())).tolist())
    return Record("view.path/2", old | {"identities": identities})


@step("model/1")
def _model_can_be_compared_with_new_data(old: Fields) -> Record:
    """Nothing was kept to compare with."""
    return Record("model/2", dict.fromkeys(["without_labels", "profiles", "remembered"]) | old)


@step("encoder.embedding/1")
def _embedding_has_a_prompt(old: Fields) -> Record:
    return Record("encoder.embedding/2", old | {"prompt": ""})


@step("target.ranking/1")
def _ranking_faces_the_new_nodes(old: Fields) -> Record:
    return Record("target.ranking/2", old | {"bounds": None, "outlook": None})


@step("target.positives/1")
def _positives_face_the_new_nodes(old: Fields) -> Record:
    return Record("target.positives/2", old | {"bounds": None, "outlook": None})


# Files of version 1 name classes in place of tags.
VERSION_1_TAGS = {
    "AdjacencyRows": "view.adjacency_rows/1",
    "Assessment": "assessment/1",
    "Categories": "encoder.categories/1",
    "Chebyshev": "basis.chebyshev/1",
    "Classes": "target.classes/1",
    "ColumnEncoder": "encoder.column/1",
    "Combiner": "combiner/1",
    "Components": "sketch.components/1",
    "CosineKernel": "lift.cosine/1",
    "Degrees": "view.degrees/1",
    "EarlierRound": "view.earlier_round/1",
    "Embedding": "encoder.embedding/1",
    "Encoding": "encoding/1",
    "Ensemble": "ensemble/1",
    "Expert": "expert/1",
    "Extremes": "view.extremes/1",
    "FarBands": "view.far_bands/1",
    "Filtered": "view.filtered/1",
    "Fingerprint": "fingerprint/1",
    "Fitted": "model/1",
    "Flag": "encoder.flag/1",
    "Forest": "head.forest/1",
    "FullRank": "view.full_rank/1",
    "Gaps": "encoder.gaps/1",
    "Hop": "hop/1",
    "Joined": "view.joined/1",
    "Key": "key/1",
    "Kriged": "view.kriged/1",
    "KrigedHead": "head.kriged/1",
    "LabelBands": "view.label_bands/1",
    "LaplacianKernel": "lift.laplacian/1",
    "Layout": "layout/1",
    "Leading": "head.leading/1",
    "Lifted": "head.lifted/1",
    "Linear": "head.linear/1",
    "Logistic": "link.logistic/1",
    "Measure": "encoder.measure/1",
    "Mixture": "mixture/1",
    "Model": "predictor/1",
    "Nearest": "view.nearest/1",
    "Numbers": "target.numbers/1",
    "Operator": "operator/1",
    "Own": "view.own/1",
    "PathFeatures": "view.path/1",
    "PathLabels": "view.path_labels/1",
    "Position": "view.position/1",
    "Positives": "target.positives/1",
    "Powers": "basis.powers/1",
    "Predictions": "predictions/1",
    "Propagated": "view.propagated/1",
    "RandomReluFeatures": "lift.random_relu/1",
    "Ranking": "target.ranking/1",
    "Reading": "reading/1",
    "RelationLayout": "layout.relation/1",
    "Role": "view.role/1",
    "Scaler": "scaler/1",
    "Shells": "basis.shells/1",
    "Sketch": "sketch/1",
    "Softmax": "link.softmax/1",
    "Spreads": "spreads/1",
    "Standardised": "sketch.standardised/1",
    "Step": "step/1",
    "TableLayout": "layout.table/1",
    "Tags": "target.tags/1",
    "TfIdf": "sketch.tfidf/1",
    "Tokens": "encoder.tokens/1",
    "TypeLayout": "layout.type/1",
    "Vectors": "encoder.vectors/1",
    "Warp": "link.warp/1",
    "Weighting": "weighting/1",
    "Words": "encoder.words/1",
}
