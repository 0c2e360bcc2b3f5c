"""Game builder plugins, and conversion to and from AALpy, networkx, PRISM, DOT and GraphML."""

import re
from fractions import Fraction
from itertools import pairwise

import networkx as nx
import pydot
import pytest
from aalpy.automata import Mdp
from aalpy.learning_algs import run_Alergia

import pm4py_casenotion as cn
from tests.journeys.logs import SAMPLE_OPTIONS, make_game, make_log

SPECIAL_LABELS = ['say "hi"\\', "a\nb\r; endmodule", "]]></data>&amp;\x01", "\\N é 日本 // x"]


def build_directly_follows_graph(journeys, *, decision_activity: str = "confirm ID"):
    """Return a graph with one state for each activity."""
    graph = nx.DiGraph()
    graph.add_node("begin", kind="start")
    for steps, _ in journeys:
        for step in steps:
            owner = "provider" if step.activity == decision_activity else "chance"
            graph.add_node(step.activity, kind=step.kind, owner=owner)
        graph.add_edges_from(pairwise(["begin", *(step.activity for step in steps)]))
    return graph


@pytest.fixture(scope="module")
def special_label_game():
    log = make_log(
        ([*SPECIAL_LABELS, "won"], 1),
        ([*SPECIAL_LABELS[:2], "lost"], 1),
        ([SPECIAL_LABELS[0], "lost"], 1),
    )
    return make_game(log, SPECIAL_LABELS[2], do_nothing=True)


def test_plugin_builder_supports_all_game_results(plug_in, sample_journeys, sample_game, tmp_path):
    plug_in("game_builders", cn.Variant("follows", build_directly_follows_graph))
    game = cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, variant="follows")
    assert len(game.graph) == 18
    assert game.queries()["value"].tolist() == pytest.approx(
        sample_game.queries()["value"].tolist()
    )
    assert game.gas_by_steps().to_numpy() == pytest.approx(sample_game.gas_by_steps().to_numpy())
    assert game.trade_offs().to_numpy() == pytest.approx(sample_game.trade_offs().to_numpy())
    assert game.bottlenecks.index[0] == "request ID check"
    assert any("choose 'offer a call'" in sentence for sentence in game.findings())
    cn.write_model(game, tmp_path / "game.zip")
    gas = cn.insert_game(sample_journeys, tmp_path / "game.zip")["casenotion:gas"]
    assert gas.equals(cn.insert_game(sample_journeys, sample_game)["casenotion:gas"])
    choiceless_game = cn.discover_game(
        sample_journeys, **SAMPLE_OPTIONS, variant="follows", decision_activity="none"
    )
    assert choiceless_game.success_probability == pytest.approx(
        choiceless_game.observed_success_rate
    )


def test_plugin_builder_can_return_aalpy_mdp(plug_in, sample_journeys, sample_game):
    plug_in(
        "game_builders",
        cn.Variant("mdp", lambda journeys: run_Alergia(journeys.io_traces(), "mdp")),
    )
    game = cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, variant="mdp")
    assert game.edges["weight"].equals(sample_game.edges["weight"])


@pytest.mark.parametrize(
    ("corrupt_graph", "message"),
    [
        (lambda graph: graph.nodes["begin"].clear(), "Exactly one state must have kind='start'"),
        (lambda graph: graph.nodes["cancel"].update(owner="bank"), "an owner other than"),
        (
            lambda graph: graph.edges["begin", "sign up"].update(probability=0.5),
            "do not sum to 1: 'begin'",
        ),
        (
            lambda graph: graph.edges["begin", "sign up"].update(probability="1"),
            "probability.*must be a number, got str",
        ),
        (lambda graph: graph.add_edge("begin", "dead end"), "no allowed outgoing edge.*'dead end'"),
        (lambda graph: graph.add_edge("positive", "begin"), "outgoing edges: 'positive'"),
    ],
)
def test_invalid_plugin_graph_error_names_variant(plug_in, sample_journeys, corrupt_graph, message):
    def build_invalid_graph(journeys):
        graph = build_directly_follows_graph(journeys)
        corrupt_graph(graph)
        return graph

    plug_in("game_builders", cn.Variant("faulty", build_invalid_graph))
    with pytest.raises(
        cn.CaseNotionError, match=f"variant='faulty' returned an invalid game.*{message}"
    ):
        cn.discover_game(sample_journeys, **SAMPLE_OPTIONS, variant="faulty")


def test_game_round_trips_through_aalpy_and_networkx(sample_game, special_label_game):
    for game in sample_game, special_label_game:
        game_without_log = cn.JourneyGame.from_aalpy(game.to_aalpy())
        assert game_without_log.success_probability == pytest.approx(game.success_probability)
        game_with_log = cn.JourneyGame.from_aalpy(game.to_aalpy(all_choices=True), like=game)
        for imported_game in game_with_log, cn.JourneyGame.from_graph(game.graph):
            assert imported_game.queries()["value"][1:].tolist() == pytest.approx(
                game.queries()["value"][1:].tolist()
            )
            assert imported_game.states["label"].equals(game.states["label"])


def test_from_aalpy_requires_owners_for_nonstandard_mdp():
    mdp = Mdp.from_state_setup(
        {
            "s": ("hello", {"a": [("w", 0.3), ("l", 0.7)], "b": [("w", 0.6), ("l", 0.4)]}),
            "w": ("positive", {"a": [("w", 1)]}),
            "l": ("negative", {}),
        }
    )
    with pytest.raises(cn.CaseNotionError, match="several actions, but no player"):
        cn.JourneyGame.from_aalpy(mdp)
    games = [cn.JourneyGame.from_aalpy(mdp, owners={"s": owner}) for owner in ("provider", "user")]
    assert [game.success_probability for game in games] == pytest.approx([0.6, 0.3])


def parse_prism_model(text):
    """Parse an exported model into a game, asserting that each line is valid PRISM syntax."""
    graph, owner, reward_sign = nx.MultiDiGraph(), {}, None
    for line in filter(None, (line.partition("//")[0].strip() for line in text.split("\n"))):
        if match := re.fullmatch(r"player (\w+) (.*) endplayer", line):
            owner |= dict.fromkeys(re.findall(r"\[(\w+)]", match[2]), match[1])
        elif match := re.fullmatch(r"\[(\w+)] s=(\d+) -> (.*\));", line):
            distribution = re.findall(r"(?:([\d/]+) : )?\(s'=(\d+)\)", match[3])
            assert sum(Fraction(probability or 1) for probability, _ in distribution) == 1
            graph.add_node(match[2], owner=owner[match[1]])
            for probability, target in distribution:
                graph.add_edge(
                    match[2], target, action=match[1], probability=Fraction(probability or 1)
                )
        elif match := re.fullmatch(r'label "(positive|negative)" = s=(\d+);', line):
            graph.add_node(match[2], kind=match[1])
        elif match := re.fullmatch(r'rewards "(\w+)"', line):
            reward_sign = {"pos": 1, "neg": -1}.get(match[1])
        elif (match := re.fullmatch(r"s=(\d+) : (\d+);", line)) and reward_sign:
            next(iter(graph.out_edges(match[1], data=True)))[2]["weight"] = reward_sign * int(
                match[2]
            )
        else:
            assert re.match(r'smg$|module |end\w+$|s : |s=\d+ : 1;|\[stay]|label "done"', line)
    graph.nodes["0"]["kind"] = "start"
    return cn.JourneyGame.from_graph(graph)


def test_prism_export_preserves_query_values(sample_game, special_label_game, tmp_path):
    game_without_counts = cn.JourneyGame.from_aalpy(special_label_game.to_aalpy())
    for game in sample_game, special_label_game:
        game.export(tmp_path / "game.prism")
        parsed_game = parse_prism_model((tmp_path / "game.prism").read_text("ascii"))
        assert parsed_game.queries()["value"][1:5].tolist() == pytest.approx(
            game.queries()["value"][1:5].tolist()
        )
    assert '<<provider>> Pmax=? [ F "positive" ]' in (tmp_path / "game.props").read_text()
    parsed_without_counts = parse_prism_model(
        game_without_counts.to_prism()[0].replace("true : 0;", "")
    )
    assert parsed_without_counts.success_probability == pytest.approx(
        special_label_game.success_probability
    )
    model, properties = special_label_game.to_prism(max_steps=9, gas_range=(-30, 50))
    assert "gas : [-31..50] init 0;" in model
    assert '"Q8"' in properties


def test_prism_bounds_are_limited_to_exported_counters(special_label_game):
    properties = special_label_game.to_prism(max_steps=5, gas_range=(-30, 50))[1]
    assert "low>=max(lowest_gas, -30) & moves<=min(max_steps, 5) ];" in properties


def test_prism_export_replaces_only_unedited_properties(special_label_game, tmp_path):
    paths = [tmp_path / "game.prism", tmp_path / "game.props"]
    for options in {}, {"max_steps": 5, "gas_range": (-3, 3)}, {}:
        assert special_label_game.export(paths[0], **options) == paths
    paths[0].unlink()
    edited_text = paths[1].read_text() + "// own query\n"
    paths[1].write_text(edited_text)
    with pytest.raises(cn.CaseNotionError, match=r"would also replace .*game\.props"):
        special_label_game.export(paths[0])
    assert paths[1].read_text() == edited_text
    assert not paths[0].exists()


def test_dot_export_escapes_labels(special_label_game):
    (graph,) = pydot.graph_from_dot_data(special_label_game.to_dot())
    assert len(graph.get_edges()) == len(special_label_game.edges)
    labels = {node.get_label() for node in graph.get_nodes()} - {None}
    assert len(labels) == len(special_label_game.states)
    assert any(label.startswith('"say \\"hi\\"\\\\\\n') for label in labels)


def test_graphml_export_round_trips(special_label_game, tmp_path):
    special_label_game.export(tmp_path / "game.graphml")
    graph = nx.read_graphml(tmp_path / "game.graphml")
    labels = special_label_game.states["label"].str.replace("\x01", "\ufffd")
    assert dict(graph.nodes(data="label")) == labels.to_dict()
    probability_sums = (
        nx.to_pandas_edgelist(graph).groupby(["source", "action"])["probability"].sum()
    )
    assert probability_sums.to_numpy() == pytest.approx(1)
