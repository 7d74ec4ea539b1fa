"""Trains the model that tells main content from boilerplate, and writes it to the project.

    python bench/corpus/train.py --data ../shared/data

The held-out sites are never used. With --validate it prints scores from
cross-validation on the other sites and writes nothing: use that to try a change.
"""

import argparse
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pages
import scores

from examples import FOLDS, PROJECT, Describer, Example, Floats, prepare

MODEL = PROJECT / "internal/web/boilerplate/model.bin"

DEPTH = 6  # treeDepth in model.go
SAMPLE = 140_000  # blocks
TREES = 320  # a multiple of four
PARAMETERS = {
    "objective": "cross_entropy",
    "learning_rate": 0.1,
    "max_depth": DEPTH,
    "num_leaves": 48,
    "min_data_in_leaf": 60,
    "lambda_l2": 50,
    "feature_fraction": 0.15,
    "extra_trees": True,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit(examples: Sequence[Example]) -> lightgbm.Booster:
    """Trains on a sample of the blocks, in which a heavier one is more likely."""
    weights = np.concatenate([e.weights for e in examples])
    chances = np.minimum(weights * SAMPLE / weights.sum(), 1)
    chosen = np.random.default_rng(0).random(len(weights)) < chances
    ends = np.cumsum([len(e.texts) for e in examples])
    features = np.concatenate([e.features[mask] for e, mask in zip(examples, np.split(chosen, ends[:-1]), strict=True)])
    labels = np.concatenate([e.labels for e in examples])[chosen]
    weights = weights[chosen] / chances[chosen]
    return lightgbm.train(PARAMETERS, lightgbm.Dataset(features, labels, weight=weights / weights.mean()), TREES)


def cross_predict(examples: Sequence[Example]) -> Iterator[tuple[Example, Floats]]:
    """Scores each page with a forest that has not seen its site."""
    for fold in range(FOLDS):
        forest = fit([e for e in examples if e.fold != fold])
        part = [e for e in examples if e.fold == fold]
        predicted = np.asarray(forest.predict(np.concatenate([e.features for e in part]), num_threads=1), np.float32)
        yield from zip(part, np.split(predicted, np.cumsum([len(e.texts) for e in part])[:-1]), strict=True)


def encode(tree: dict[str, Any]) -> bytes:
    """Writes a tree as the Go type of that name."""
    size = 1 << DEPTH
    features, thresholds, leaves = [0] * size, [0.0] * size, [0.0] * size

    def place(node: dict[str, Any], n: int) -> None:
        if n >= size:
            leaves[n - size] = node["leaf_value"]
            return
        features[n], thresholds[n] = node.get("split_feature", 0), node.get("threshold", 0)
        place(node.get("left_child", node), 2 * n)
        place(node.get("right_child", node), 2 * n + 1)

    place(tree["tree_structure"], 1)
    return struct.pack(f"<{size}B{size}f{size}f", *features, *thresholds, *leaves)


def write(forest: lightgbm.Booster) -> None:
    header = struct.pack("<2H", forest.num_feature(), forest.num_trees())
    MODEL.write_bytes(header + b"".join(encode(tree) for tree in forest.dump_model()["tree_info"]))


def validate(examples: Sequence[Example]) -> None:
    results = {}
    for example, predicted in cross_predict(examples):
        if not example.is_original:
            continue
        kept = [text for text, score in zip(example.texts, predicted, strict=True) if score > 0.45]
        results[example.page.name] = scores.page_score(example.page, "\n".join(kept))
    for name, belongs in scores.GROUPS.items():
        group = [e.page for e in examples if e.is_original and belongs(e.page)]
        print(f"{name}: {scores.group_score(group, results):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with wcxb.tar.xz and magic-html.tar.xz")
    parser.add_argument("--validate", action="store_true")
    args = parser.parse_args()

    labelled = [page for page in pages.load(args.data) if not page.held_out]
    with tempfile.TemporaryDirectory() as folder:
        examples = prepare(Describer(), labelled, Path(folder))
    if args.validate:
        validate(examples)
    else:
        write(fit(examples))


if __name__ == "__main__":
    main()
