"""Definition and generation of the stored-model fixtures.

``python tests/model_files/fixtures.py`` writes ``v<N>/`` and ``v<N>_tables/`` for the current
format version N, replacing earlier output. Never run it for a released version. Its tables are
recorded by the release that wrote the models, so this module imports public names only.
"""

import hashlib
import json
import math
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import pm4py_casenotion as cn

FIXTURE_DIRECTORY = Path(__file__).parent
GAME_OPTIONS = {"success": "subscribe", "failure": "cancel", "actors": "actor"}
WORD2VEC_OPTIONS = {"variant": "word2vec", "ensemble": 2, "vector_size": 8}
# Model name: sample name, discovery verb, insertion verb, discovery options.
MODELS = {
    "cases": ("clicks", cn.discover_case_notion, cn.segment, {}),
    "cases_word2vec": ("clicks", cn.discover_case_notion, cn.segment, WORD2VEC_OPTIONS),
    "patterns": ("course", cn.discover_patterns, cn.insert_patterns, {}),
    "patterns_paper": ("course", cn.discover_patterns, cn.insert_patterns, {"variant": "paper"}),
    "clusters": ("invoices", cn.discover_clusters, cn.insert_clusters, {}),
    "game": ("journeys", cn.discover_game, cn.insert_game, GAME_OPTIONS),
}
LOG_EVENT_COUNT = 200


def get_members(model, names):
    """Return the attributes of ``model`` in ``names``. A name ending in ``()`` is called."""
    return {
        name: getattr(model, name.removesuffix("()"))() if "(" in name else getattr(model, name)
        for name in names.split()
    }


def collect_case_tables(model, log_path):
    learned_table = "embeddings" if model.variant == "word2vec" else "evidence"
    return get_members(
        model,
        f"""{learned_table} variant random_state activity_key notes sizes summary() reasons()
        start_activities() end_activities() top_variants() uncertain_cuts()""",
    )


def collect_pattern_tables(model, log_path):
    tables = get_members(
        model,
        """variant random_state notes chance_ratio classes eigenvalues explained_variance groups
        loadings markers motif_counts motif_curve n_motifs names objective outcomes patterns
        scores stability trend users window window_table findings()""",
    )
    pattern = model.scores.columns[0]
    return tables | {
        "motifs": model.motifs(pattern),
        "causal_net": model.causal_net(pattern),
        "classify": model.classify(model.scores),
        "relate": model.relate(model.scores[pattern].rank().rename("grade")),
        "score": model.score(log_path),
        "sessions": model.sessions(log_path, model.motif_counts.sum().idxmax()),
    }


def collect_cluster_tables(model, log_path):
    tables = get_members(
        model,
        """variant random_state notes attributes clusters edges labels network outlier_details
        outliers profiles representatives scaled silhouettes table centralities() measures()
        findings()""",
    )
    cluster, attribute = model.clusters.index[0], model.table.columns[0]
    return tables | {
        "attribute_outliers": model.attribute_outliers(attribute, 0.5),
        "compare": model.compare(model.table.index[0]),
        "members": model.members(cluster),
        "typical": model.typical(cluster),
        "nearest_objects": model.nearest_objects(cluster),
        "nearest_pattern": model.nearest_pattern(log_path),
        "within": model.within(cluster).labels,
        "stability": model.stability(2),
        "decompose": model.decompose().tree,
    }


def collect_game_tables(model, log_path):
    tables = get_members(
        model,
        """advice bottlenecks edges graph states guaranteed_gas_gain guaranteed_gas_loss
        unavoidable_gas_loss largest_totals observed_success_rate open_journeys
        success_probability provider_strategy user_strategy eagerness() gas_by_steps() queries()
        ranking() reduce() sankey() sweep() findings()""",
    )
    return tables | {
        "bounded_success": model.bounded_success(10),
        "trade_offs": model.trade_offs(10),
        "bootstrap": model.bootstrap(20, random_state=0).ranking,
        "compare": model.compare(model, resamples=10).table,
    }


TABLE_COLLECTORS = {
    "clicks": collect_case_tables,
    "course": collect_pattern_tables,
    "invoices": collect_cluster_tables,
    "journeys": collect_game_tables,
}


def flatten_value(value):
    """Yield the scalars in ``value`` in a deterministic order."""
    if isinstance(value, nx.Graph):
        yield from flatten_value([list(value.nodes(data=True)), list(value.edges(data=True))])
    elif isinstance(value, Mapping):
        yield from flatten_value(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, set | frozenset):
        yield from flatten_value(sorted(value, key=str))
    elif isinstance(value, pd.Series | pd.Index | np.ndarray):
        yield from flatten_value(value.tolist())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from flatten_value(item)
    else:
        yield value


def compute_fingerprint(value):
    """Return the scalar count, a digest of all but the floats, and two sums of the floats.

    Floats differ in their last bits between platforms, so they are not hashed. The second sum
    weights them by index, which detects reordering.
    """
    texts, floats = [], []
    for scalar in flatten_value(value):
        if isinstance(scalar, float | np.floating) and math.isfinite(scalar):
            floats.append(float(scalar))
            texts.append("<float>")
        else:
            texts.append(str(scalar))
    digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:10]
    weights = 2 + np.sin(np.arange(len(floats)))
    sums = [sum(floats), weights @ floats] if floats else []
    return [len(texts), digest, *(float(f"{total:.9g}") for total in sums)]


def compute_table_fingerprints(model_path):
    """Return the fingerprint of every column of every public table of a stored model."""
    sample_name = MODELS[model_path.stem][0]
    log_path = model_path.with_name(f"{sample_name}.csv")
    columns = {}
    for name, table in TABLE_COLLECTORS[sample_name](cn.read_model(model_path), log_path).items():
        if isinstance(table, pd.DataFrame | pd.Series):
            columns[f"{name}.index"] = [table.index.names, table.index]
        if isinstance(table, pd.DataFrame):
            columns[f"{name}.columns"] = table.columns
        if isinstance(table, pd.DataFrame) and table.shape[1] <= 20:
            columns |= {f"{name}[{label}]": column for label, column in table.items()}
        else:
            columns[name] = table.to_numpy(object) if isinstance(table, pd.DataFrame) else table
    return {name: compute_fingerprint(column) for name, column in columns.items()}


def compute_inserted_columns(model_path):
    """Return the columns that a stored model inserts into the log in its directory."""
    sample_name, _, insert, _ = MODELS[model_path.stem]
    log = insert(model_path.with_name(f"{sample_name}.csv"), model_path).sort_index()
    inserted = log.filter(regex="^casenotion:|^case:concept:name$")
    return {name: column.tolist() for name, column in inserted.items()}


def write_tables(version):
    """Write the table fingerprints of the models of format ``version``, one per line."""
    output_directory = FIXTURE_DIRECTORY / f"v{version}_tables"
    output_directory.mkdir(exist_ok=True)
    for name in MODELS:
        fingerprints = compute_table_fingerprints(FIXTURE_DIRECTORY / f"v{version}/{name}.zip")
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fingerprints.items()]
        (output_directory / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def write_models(output_directory):
    """Write each model, a log that it was not fitted on, and the columns that it inserts."""
    for name, (sample_name, discover, _, options) in MODELS.items():
        model_path = output_directory / f"{name}.zip"
        cn.write_model(discover(cn.sample_log(sample_name), **options), model_path)
        log = cn.sample_log(sample_name, random_state=1)
        stream_ids = log.filter(regex="^(user|case|case:concept:name)$").iloc[:, 0]
        log = log.iloc[stream_ids.argsort(kind="stable")[:LOG_EVENT_COUNT]]
        cn.write_log(log, output_directory / f"{sample_name}.csv")
        inserted_json = json.dumps(compute_inserted_columns(model_path))
        model_path.with_suffix(".json").write_text(inserted_json + "\n", "utf-8")


def read_manifest(model_path):
    with zipfile.ZipFile(model_path) as archive:
        return json.loads(archive.read("manifest.json"))


def generate_fixtures():
    with tempfile.TemporaryDirectory() as staging_directory:
        write_models(Path(staging_directory))
        version = read_manifest(Path(staging_directory, "game.zip"))["format_version"]
        (output_directory := FIXTURE_DIRECTORY / f"v{version}").mkdir(exist_ok=True)
        for path in Path(staging_directory).iterdir():
            shutil.copyfile(path, output_directory / path.name)
    write_tables(version)


if __name__ == "__main__":
    generate_fixtures()
