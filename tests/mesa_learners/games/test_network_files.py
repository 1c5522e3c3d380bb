import networkx as nx
import pytest

from mesa_learners.games.defining import network_files
from mesa_learners.games.defining.network_files import read_network


@pytest.fixture
def read(tmp_path):
    def read(content, name="network.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_network(path)

    return read


def graphml(body):
    return f'<graphml><graph edgedefault="undirected">{body}</graph></graphml>'


@pytest.mark.parametrize(
    "text",
    [
        "10 2\n2 1\n1 7\n",
        "# Nodes: 4, Edges: 3\n# FromNodeId\tToNodeId\n10\t2\n2\t1\n1\t7",
        "% sym\n10  2 0.5\n2 1 3 # strong, old\n1 7 1e-3\n",
        "10 2 {'weight': 1, 'kind': 'a; b'}\n2 1 {'a': 1, 'b': 2}\n1 7 {}\n",
        "10,2\r2,1\r1.0,7\r7, 1\r",
        "10;2;0,5\n2;1;1,5\n1;7;2\n",
        '\ufeff"Source","Target"\r\n"10","2"\r\n,\r\n\r\n2,1\r\n1,7\r\n',
        "Links from me to you;;\n\nWeight;TO;from\n5;2;10\n5;1;2\n5;7;1\n",
        "#,node_1,node_2\n0,10,2\n1,2,1\n2,1,7\n",
        'Source,Target,Type,Label\n10,2,Undirected,"two\nlines"\n2,1,Undirected,\n1,7,,\n',
        "from to\n10 2\n2 1\n1 7\n",
        "1.0e+01 2.0e+00\n2 1\n1 7\n",
    ],
)
def test_the_way_of_saving_does_not_change_the_network(read, text):
    graph = read(text)
    assert list(graph) == [1, 2, 7, 10]
    assert sorted(graph.edges) == [(1, 2), (1, 7), (2, 10)]
    assert not graph.is_directed()


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ('Target,Source\n"Lee, Ann",Zoë\n3,Zoë\n', ["Zoë", "Lee, Ann", "3"]),
        ("from,to\nZoë,b\nb,Zoe\u0308\n", ["Zoë", "b"]),
        ("b a\na c\n", ["b", "a", "c"]),
        ("node1,node2\nnode2,node3\n", ["node1", "node2", "node3"]),
        ("a b {}\nc d {}\n", ["a", "b", "c", "d"]),
    ],
)
def test_names_are_in_order_of_first_appearance(read, text, nodes):
    assert list(read(text)) == nodes


def test_an_undirected_row_among_directed_ones_goes_both_ways(read):
    graph = read("Type,Target,Source\nDirected,2,1\nundirected,3,2\n")
    assert sorted(graph.edges) == [(1, 2), (2, 3), (3, 2)]


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_graphml_keeps_declared_order_and_isolated_nodes(tmp_path, kind):
    saved = kind()
    saved.add_nodes_from([5, 9, 1])
    saved.add_edges_from([(5, 1), (5, 1)])
    nx.write_graphml(saved, tmp_path / "network.xml")
    graph = read_network(tmp_path / "network.xml")
    assert list(graph) == [5, 9, 1]
    assert list(graph.edges) == [(5, 1)]
    assert graph.is_directed() == saved.is_directed()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("Source,Target\n", "no edges"),
        ("Id,Label\n1,Ann\n2,Bob\n", "node table"),
        ("1,Ann,30\n2,Bob,41\n", "node table"),
        ("0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        (",a,b\na,0,2\nb,2,0\n", "adjacency matrix"),
        ("0,1,2\n0,1,1\n1,0,0\n1,0,0\n", "adjacency matrix"),
        ("%%MatrixMarket matrix\n3 3 1\n1 2\n", "adjacency matrix"),
        ("Person,Friend\nAnn,Bob\nBob,Cy\n", "line 1 may be a header"),
        ("# note\nleft right\n1 2\n", "line 2 may be a header"),
        ("go,from\nfrom,to\nto,be\n", "line 1 may be a title"),
        ("Source,Target\n1,2\n\n3,\n", "line 4 has only one end"),
        ("1 2\n2 3\n4\n", "line 3 has only one end"),
        ("Source,Target\nid,id\n1,2\n2,3\n3,4\n", "line 2 has text"),
        ("1 2\n2 3\n3 4\nTotal 3\n", "line 4 has text"),
        ("Source,Target\n1,2\n2,NA\n", "line 3 has 'NA'"),
        ("Source;Target\n1;2\n2;1.000\n", "line 3 has '1.000'"),
        ("Source,Target\nLee, Ann,Bob\n", "line 2 has more cells"),
        ("Source,Target\n1,2\nSource,Target\n", "line 3 repeats"),
        ("Source,Target\n#cats,#dogs\n", "line 2 may be a comment"),
        ("Source,Target\n1,2\n#REF!,3\n", "line 3 may be a comment"),
        ('Source,Target\n1,"2\n2,3\n', "line 2 is damaged"),
        ("Ann Lee Bob\nBob Ann Lee\n", "line 1 has more than two ends"),
        ("Source,Target,Type\n1,2,Directed\n2,3,Both\n", "line 3 has the type 'both'"),
        (b"a,b\nb,Zo\xeb\n", "line 2 is not UTF-8"),
        (b"1 2\n\0\0", "damaged"),
        ("<graphml>\n<graph>", "damaged.*line 2"),
        (graphml(""), "no nodes"),
        (graphml('<node id="a"/><edge source="a" target="b"/>'), "'b' is undeclared"),
        (graphml('<node id="a"/><node id="a"/>'), "'a' is declared twice"),
        (graphml('<node id="a"/></graph><graph>'), "more than one graph"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(ValueError, match=rf"network\.csv: .*{cause}"):
        read(content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: No such file"):
        read_network(tmp_path / "absent.csv")


def test_the_size_limit_is_exact(read, monkeypatch):
    monkeypatch.setattr(network_files, "MAX_FILE_BYTES", 4)
    assert list(read("1 2\n")) == [1, 2]
    with pytest.raises(ValueError, match="larger than the limit"):
        read("1 22\n")
